/* producer_stats.h: how much a producer has sent and lost since this daemon admitted it, its recent
 * rates, and how full its rings were. The collector's thread owns the stats. */
#pragma once

#include "ring/ring_reader.h"
#include "trace/batch.h"

enum { PRODUCER_STATS_SECONDS = 10 };

struct producer_stats_reading {
    int64_t time, zones, lost;
    int64_t ring_bytes; /* the peak since the previous reading */
};

struct producer_stats {
    struct producer_stats_reading latest;
    int64_t recorded_losses;
    struct producer_stats_reading
        earlier[PRODUCER_STATS_SECONDS + 2]; /* newest first, a second apart at least */
};

struct producer_stats_rates {
    double zones, lost; /* per second */
    int64_t ring_bytes;
};

void producer_stats_start(struct producer_stats *producer_stats, int64_t pending_losses,
                          int64_t now);
/* Call it when @batch is committed, before its space in the rings is given back. */
void producer_stats_count(struct producer_stats *producer_stats, const struct batch *batch,
                          const struct ring_reader *ring_reader, int64_t pending_losses,
                          int64_t now);
/* Events lost so far, with those that only the arena has counted yet. */
int64_t producer_stats_lost(const struct producer_stats *producer_stats, int64_t pending_losses);
/* Over the last PRODUCER_STATS_SECONDS or so; ring_bytes is the peak. */
struct producer_stats_rates producer_stats_rates(const struct producer_stats *producer_stats,
                                                 const struct ring_reader *ring_reader,
                                                 int64_t pending_losses, int64_t now);
