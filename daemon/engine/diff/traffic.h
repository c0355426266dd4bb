/* traffic.h: a range of time, or the processes with a label, read as a side of a comparison. Such
 * sides did unequal work, so they are compared by the call. Equal parts of a side's time stand for
 * repeats, and show how much its figures wander. */
#pragma once

#include "diff/side.h"

int traffic_read(struct side *side, struct database *database, const struct filter *filter,
                 struct error *err);
