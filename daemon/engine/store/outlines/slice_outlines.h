/* slice_outlines.h: the table slice_outline, which has the coarse drawing of every track other than
 * those of zones. analysis/slices/outliner.h makes its rows. They only save time and outlast the
 * events: any of them may be missing.
 *
 * Pairing needs all threads' events in time order. So a row covers a stretch of time, and not a
 * range of chunks as a window does. The rows of one series and tier follow each other without a
 * gap, and each row of a tier above 0 merges eight of the tier below. */
#pragma once

#include "store/db/database.h"

enum { SLICE_OUTLINE_TIERS = 10 };

struct slice_series {
    int64_t process;
    int number;
    uint64_t types; /* of the events that it is made from */
};

struct slice_outline_head {
    int64_t id;         /* 0 for none */
    int64_t start, end; /* both belong to it */
    int tier;
    int level;    /* the higher of those of its boxes and its values */
    int64_t cost; /* of reading its events, counted in events */
    bool has_state;
};

struct slice_outline {
    struct slice_outline_head head;
    int64_t last_chunk;  /* no later one was read for it */
    struct bytes tracks; /* as they stood at its end; see analysis/slices/slice_tracks.h */
    struct bytes boxes;  /* of the slices that ended in it; see trace/outline.h */
    struct bytes values; /* see trace/value_outline.h */
    struct bytes state;  /* of the trackers at its end, if head.has_state */
};

void slice_outline_clear(struct slice_outline *outline);

static inline void slice_outline_clear_cleanup(struct slice_outline *outline) {
    slice_outline_clear(outline);
}

/* The rows of @tier that overlap the times, as struct slice_outline_head in time order. The caller
 * frees the array. */
GArray *slice_outlines_list(struct database *database, const struct slice_series *series, int tier,
                            int64_t since, int64_t until);
/* The lowest row of those that end last before @time. */
struct slice_outline_head slice_outlines_before(struct database *database,
                                                const struct slice_series *series, int64_t time);
/* The last row that has a state. */
struct slice_outline_head slice_outlines_last_state(struct database *database,
                                                    const struct slice_series *series);
/* Returns false, and leaves @outline empty, if the row is gone or torn. */
bool slice_outlines_read(struct database *database, const struct slice_series *series,
                         const struct slice_outline_head *head, struct slice_outline *outline);

/* Adds a row of tier 0 in place of all that end in or after it, and merges what it completes. */
void slice_outlines_add(struct database *database, const struct slice_series *series,
                        const struct slice_outline *outline);
/* Deletes the rows that events of @types from @time on would have changed. */
void slice_outlines_delete_from(struct database *database, int64_t process, uint64_t types,
                                int64_t time);
/* For retention, which has left one summary of these times. Deletes the rows below each merged row
 * that ends then, is no longer, and has no events left. */
void slice_outlines_coarsen(struct database *database, int64_t process, int64_t since,
                            int64_t until);
/* For retention, which has left nothing of these times. */
void slice_outlines_forget(struct database *database, int64_t process, int64_t since,
                           int64_t until);

/* The rest is about the chunks that a series is made from. */

/* About how many bytes of chunks a row of tier 0 stands for. */
enum { SLICE_OUTLINE_BYTES = 128 << 10 };

struct slice_series_times {
    int64_t start, end; /* of the process; 0 if it is gone, or is still being imported */
    bool is_running;
};

struct slice_series_times slice_series_times(struct database *database, int64_t process);

struct slice_stretch {
    int64_t end, bytes;
    bool is_full; /* else it ends at the time that was asked for */
};

/* The stretch from @since on that has about @bytes of the series's chunks, up to @until at most. */
struct slice_stretch slice_series_measure(struct database *database,
                                          const struct slice_series *series, int64_t since,
                                          int64_t until, int64_t bytes);
/* The earliest time in the series's chunks after @last_chunk, or INT64_MAX. It is -1 if the process
 * has been removed. */
int64_t slice_series_first_time_after(struct database *database, const struct slice_series *series,
                                      int64_t last_chunk);
/* Whether retention has deleted some of the process's events between the times. */
bool slice_series_is_trimmed(struct database *database, const struct slice_series *series,
                             int64_t since, int64_t until);
/* The end of the last chunk with a zone that ended out of order after @time, and began by it. */
int64_t slice_series_last_late_end(struct database *database, const struct slice_series *series,
                                   int64_t time);
