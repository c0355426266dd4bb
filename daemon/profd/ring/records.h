/* records.h: turning a private copy of a ring's records into events. */
#pragma once

#include "ring/drain.h"

enum records_outcome { RECORDS_READ, RECORDS_WAIT_FOR_FIBER };

/* @words lie at the ring's position, within one block. Advances the position past what it reads,
 * and returns a records_outcome or -errno. */
int records_read(struct drain *drain, struct ring_cursor *ring, const uint64_t *words, size_t count,
                 struct error *err);
