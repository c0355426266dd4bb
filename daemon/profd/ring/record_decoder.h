/* record_decoder.h: turning a private copy of a ring's records into events. */
#pragma once

#include "ring/ring_reader.h"

/* A record may have to wait for one in another ring: a fiber's leave, or a span's note. */
enum record_decoder_outcome { RECORD_DECODER_READ, RECORD_DECODER_WAIT };

/* @words lie at the ring's position, within one block. Advances the position past what it reads,
 * and returns a record_decoder_outcome or -errno. */
int record_decoder_read(struct ring_reader *ring_reader, struct ring_cursor *ring,
                        const uint64_t *words, size_t count, struct error *err);
