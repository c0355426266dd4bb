/* chunks.h: fetching a selected process's chunks, and what was open between them. */
#pragma once

#include "store/read/scan.h"
#include "trace/chunk.h"

/* A process's chunks with ids above `after` and up to `last`. */
struct chunk_ids {
    int64_t after, last;
};

/* Returns ids that include every chunk which overlaps the range, rounded out to whole windows. Both
 * are 0 if no chunk overlaps it. The cost grows with the logarithm of the number of windows. */
struct chunk_ids chunks_seek(struct database *database, const struct scan_range *range);

/* What a cursor would have to decode for a range. */
struct chunk_count {
    int64_t chunks;
    uint64_t types;
};

struct chunk_count chunks_count(const struct scan_range *range);

struct chunk_times {
    int64_t id, start, end;
};

/* Those of the chunks in which a zone may end that overlaps the two times, as struct chunk_times.
 * The caller frees the array. */
GArray *chunks_list_zone_ends(struct database *database, int64_t process, struct chunk_ids ids,
                              int64_t since, int64_t until);

/* Returns whether to go on to the chunk before. */
typedef bool chunk_visitor(struct process *process, const struct chunk_times *chunk, void *data);
void chunks_visit_newest_first(struct process *process, chunk_visitor *visit, void *data);

/* Counts back from @until over the chunks that have any of @types, and returns the time at which
 * they add up to about @bytes. Returns 0 if all of them add up to less. */
int64_t chunks_recent_start(const struct process *process, int64_t until, uint64_t types,
                            int64_t bytes);

/* The time up to which the catalog's chunks with any of @types take about @bytes after @time, or
 * before it if @bytes is negative. */
int64_t chunks_reach(const struct catalog *catalog, uint64_t types, int64_t time, int64_t bytes);

/* Returns NULL if the chunk is gone, or is damaged, which is noted in @status. */
struct chunk_reader *chunks_open(struct scan_status *status, int64_t id, bool directory_only);
/* Whether an annotated zone or span may end in the chunk, whose extent has @types and @reach. It
 * decodes no events. */
bool chunks_may_end_annotated(struct scan_status *status, int64_t id, uint64_t types,
                              int64_t reach);
/* The chunk's extract if it has all of the chunk's events of @types, or else NULL. */
struct chunk_reader *chunks_open_extract(struct scan_status *status, const struct process *process,
                                         int64_t id, uint64_t types);

/* A row of the table tracker_snapshot. */
struct tracker_snapshot {
    int64_t time; /* -1 if there is none, and the scan must begin at the process's start */
    bool is_whole;
    struct chunk_reader *events; /* the caller's to free; NULL if nothing was open */
};

/* The last one before the range that has the trackers of all of @types. */
struct tracker_snapshot chunks_find_tracker_snapshot(struct database *database,
                                                     const struct scan_range *range,
                                                     uint64_t types);
/* The events of the first tracker snapshot after each gap that retention has left in the range, as
 * struct chunk_reader. The caller frees those and the array. */
GPtrArray *chunks_tracker_snapshots_after_gaps(struct database *database,
                                               const struct scan_range *range);

/* A snapshot of the zones open on the process's tracks after all events up to @time. */
GHashTable *chunks_read_snapshot(struct scan_status *status, struct process *process, int64_t time);
/* chunks_read_snapshot(), with the catalog's own status. */
GHashTable *chunks_snapshot_at(struct process *process, int64_t time);
/* The snapshot at the end of a leaf window. It is empty if @window is 0. */
GHashTable *chunks_snapshot_after(struct scan_status *status, int64_t window);
