/* shipping.h: look-ups for a reader that copies a store elsewhere, and resumes from a checkpoint.
 * A checkpoint is a chunk's id, since windows and chunks are both ordered by those.
 *
 * Retention may run meanwhile. Where two calls must agree, make them between
 * database_begin_reading() and database_end_reading(). */
#pragma once

#include "store/db/schema.h"
#include "store/read/catalog.h"
#include "store/read/chunks.h"

/* Copies of a store have the same id. */
int64_t shipping_store_id(struct database *database);
/* Counts the consecutive removed processes from the id @after + 1 on, up to @last. */
int64_t shipping_count_removed(struct database *database, int64_t after, int64_t last);
/* Whether some function is still stored under its address. */
bool shipping_has_unnamed_sites(struct database *database);
/* Returns how many zones the process dropped, and sets *@last_time to when it last did. */
int64_t shipping_count_lost_zones(const struct process *process, int64_t *last_time);

struct stored_window {
    int64_t id, after_chunk, last_chunk, start, end, level;
    enum kept kept;
};

/* Finds the first leaf window that has chunks after @chunk. Returns false if there is none. */
bool shipping_next_window(const struct process *process, int64_t chunk, struct stored_window *out);
/* Appends a window's saved site_stats and snapshot. Returns false if the row is gone or torn. */
bool shipping_read_window(struct database *database, int64_t id, struct bytes *site_stats,
                          struct bytes *snapshot);

struct stored_chunk {
    int64_t id, start, end;
};

/* Finds the first chunk among @ids. Returns false if there is none. */
bool shipping_next_chunk(const struct process *process, struct chunk_ids ids,
                         struct stored_chunk *out);
/* The same, but only of the chunks that overlap the process's selected range. */
bool shipping_next_chunk_in_range(const struct process *process, struct chunk_ids ids,
                                  struct stored_chunk *out);
/* Gives the times of the windows that end among @ids, overlap the process's selected range, and
 * have lost their events to retention. Returns false if there are none. */
bool shipping_find_trimmed(const struct process *process, struct chunk_ids ids, int64_t *start,
                           int64_t *end);
