/* shipping.h: summaries and single zones, for a reader that copies a store elsewhere bit by bit.
 * Its checkpoint is a chunk's id, since windows and chunks are both ordered by those.
 *
 * Retention may run meanwhile. Each call sees the store at one moment, and says what was gone. No
 * transaction is open between calls, or while a visitor runs. Errors are left in the database. */
#pragma once

#include "store/db/schema.h"
#include "store/read/catalog.h"
#include "store/read/chunks.h"
#include "trace/summary.h"

/* Copies of a store have the same id. */
int64_t shipping_store_id(struct database *database);
/* Counts the consecutive removed processes from the id @after + 1 on, up to @last. */
int64_t shipping_count_removed(struct database *database, int64_t after, int64_t last);
/* Whether some function is still stored under its address. */
bool shipping_has_unnamed_sites(struct database *database);
/* Returns how many zones the process dropped, and sets *@last_time to when it last did. */
int64_t shipping_count_lost_zones(const struct process *process, int64_t *last_time);

/* An incomplete process has not: it may yet rejoin, and end its zones. */
bool shipping_has_ended(const struct process *process);

/* Retention may have deleted the process's last chunks. */
static inline int64_t shipping_newest_chunk(const struct process *process) {
    return MAX(process->last_chunk, process->summarised_chunk);
}

struct shipped_window {
    /* The caller sets these two. What is read is added to the summary, under track 0. */
    struct summary *summary;
    bool only_picked_threads;
    int64_t after, last; /* its chunks */
    int64_t start, end;
    int64_t
        level; /* above 0 if retention has merged it, so that it may start before a checkpoint */
    enum kept kept;
    bool is_damaged;
};

/* Reads the closed window that holds the events after @chunk, which is below the process's
 * summarised_chunk. If retention has left none, @window covers the gap, with KEPT_NOTHING. A site
 * whose zone was open at the window's end has a site_stats, even if that is empty. */
void shipping_read_closed_window(struct process *process, int64_t chunk,
                                 struct shipped_window *window);
/* Extends @window to the process's end, with the chunks after the last closed window. With
 * @counts_open_zones, it adds the zones that are still open, as far as they have run. */
void shipping_add_open_window(struct process *process, bool counts_open_zones,
                              struct shipped_window *window);

/* Zones that never ended have this plus their track as their chunk. */
#define CHUNK_OF_OPEN_ZONES (INT64_C(1) << 62)

/* A zone, or a span that ended. `chunk` and `number` identify it in its process, whatever the
 * filter is and however often it is read. */
struct shipped_zone {
    struct zone zone;
    bool is_span;  /* a zone that ended out of order is one too */
    uint64_t span; /* as in its EVENT_SPAN_BEGIN, or 0 */
    uint32_t track, number;
    int64_t chunk;
};

/* Gets every thread's and site's zones; those of one track in the order in which they ended. */
typedef void shipped_zone_visitor(void *data, const struct shipped_zone *zone);

struct shipped_chunk {
    int64_t id; /* the next checkpoint */
    bool found;
    int64_t start, end;
    struct time_range trimmed; /* where retention took single zones, between the two checkpoints */
};

/* Finds the first chunk after the range's `after_chunk`, and up to @last, in which a zone of the
 * range may end. */
struct shipped_chunk shipping_next_chunk(const struct scan_range *range, int64_t last);
/* Returns false if the chunk is damaged, or has been deleted since it was found. */
bool shipping_visit_zones(struct process *process, int64_t chunk, shipped_zone_visitor *visit,
                          void *data);
/* Those that are open at the process's end, innermost first. */
void shipping_visit_open_zones(struct process *process, shipped_zone_visitor *visit, void *data);

/* What can be missing, and a sentence on that for the log, which the caller frees. */
#define SHIPPING_FORGOTTEN "retention took summaries of"
#define SHIPPING_DAMAGED "damage to the store took zones of"
#define SHIPPING_TRIMMED "retention took single zones of"
#define SHIPPING_UNREADABLE "retention or damage to the store took single zones of"
char *shipping_describe_gap(const struct process *process, const char *what, int64_t start,
                            int64_t end);
