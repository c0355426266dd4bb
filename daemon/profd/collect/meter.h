/* meter.h: how much a producer has sent and lost since this daemon took it in, how fast it did so
 * lately, and how full its rings were. The collector's thread owns it. */
#pragma once

#include "ring/drain.h"
#include "trace/batch.h"

enum { METER_SECONDS = 10 };

struct meter_reading {
    int64_t time, zones, lost;
    int64_t ring_bytes; /* the most since the reading before */
};

struct meter {
    struct meter_reading latest;
    int64_t recorded_losses;
    struct meter_reading earlier[METER_SECONDS + 2]; /* newest first, a second apart at least */
};

struct meter_rates {
    double zones, lost; /* a second */
    int64_t ring_bytes;
};

void meter_start(struct meter *meter, int64_t pending_losses, int64_t now);
/* Call it when @batch is committed, before its space in the rings is given back. */
void meter_count(struct meter *meter, const struct batch *batch, const struct drain *drain,
                 int64_t pending_losses, int64_t now);
/* Events lost so far, with those that only the arena has counted yet. */
int64_t meter_lost(const struct meter *meter, int64_t pending_losses);
/* Over the last METER_SECONDS or so; ring_bytes is the peak. */
struct meter_rates meter_rates(const struct meter *meter, const struct drain *drain,
                               int64_t pending_losses, int64_t now);
