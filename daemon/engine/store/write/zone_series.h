/* zone_series.h: histograms of all the calls that a store has ever taken in, for monitoring. A
 * series is one zone's name in one program, through all of its restarts. Nothing lowers a series,
 * and it outlasts retention. Their number is bounded, and the calls that find no room are
 * counted in a series named SITE_FOLDED_NAME. */
#pragma once

#include "store/db/database.h"
#include "trace/summary.h"

enum { ZONE_SERIES_BOUNDS = 24 };

struct zone_series {
    int64_t uid; /* -1 in the series for all that found no room in their programs */
    char *program, *service, *zone;
    unsigned __int128 sum_ns;                /* a busy server fills 64 bits in weeks */
    uint64_t counts[ZONE_SERIES_BOUNDS + 1]; /* not cumulative; the last has no bound */
};

/* The longest duration in a bucket, in ns. It is where a bucket of the summaries' histograms ends,
 * so that counts are exact, and at most 1.6% above 1, 2 or 5 times a power of ten. */
int64_t zone_series_bound(int bucket);
/* Adds a window that is being stored. Call it inside the write transaction. */
void zone_series_add(struct database *database, int64_t process, const struct summary *window);
/* Every series, in order, with the calls that no window covers yet. The caller frees the array. */
GPtrArray *zone_series_read(struct database *database);
/* For `rm`: deletes the series whose names only condemned processes have. Call it inside the
 * transaction that condemns them. */
void zone_series_remove_condemned(struct database *database);
