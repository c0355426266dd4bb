/* scan.h: what to read from a catalog: which processes, over what time, and which events. */
#pragma once

#include "store/read/catalog.h"

struct scan_range {
    struct process *process;
    int64_t since, until; /* absolute times; both belong to the range */
    int64_t after_chunk;  /* only later chunks are read */
};

struct scan {
    const struct scan_range *ranges; /* at most one for each process */
    size_t n_ranges;
    uint64_t types;             /* a set of EVENT_BIT(); chunks without any of them are not read */
    unsigned flags;             /* enum cursor_flags */
    struct scan_status *status; /* NULL for the catalog's own */
    /* For a scan of one range: what its trackers had open just before it, laid out as a tracker
     * snapshot is. It stands in for CURSOR_WITH_STATE. */
    struct reader state;
    /* For a scan of one range: chunks with nothing inside these are not read. It may be NULL. */
    const struct scopes *within;
};

/* The first two members of a struct scan, from a GArray of struct scan_range. */
#define SCAN_RANGES(array) (const struct scan_range *)(array)->data, (array)->len

static inline void scan_ranges_extend_to_start(GArray *ranges) {
    ARRAY_FOR_EACH(struct scan_range, range, ranges)
        range->since = 0;
}

/* A range for each process, over the time that the filter picks. The caller frees the array. */
static inline GArray *scan_ranges_of(const struct catalog *catalog) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        struct scan_range range = {process, process->since, process->until};
        g_array_append_val(ranges, range);
    }
    return ranges;
}
