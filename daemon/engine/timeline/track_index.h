/* track_index.h: what a viewer knows of a store's tracks, beyond what the store holds. It follows
 * each process on from its last stored outlines (analysis/slices/outliner.h), and keeps those that
 * it makes in a temporary file. So it knows every track, and reading it never writes the store.
 *
 * One thread at a time may update it, while any others read it. Each uses its own connection to the
 * store, and the index keeps none open. */
#pragma once

#include "analysis/slices/outliner.h"

struct track_index;

struct track_index *track_index_new(void);
void track_index_free(struct track_index *index);
DEFINE_CLEANUP(struct track_index *, track_index_free)

/* In microseconds of the processes' time. */
struct track_index_progress {
    int64_t done, total;
};

/* Reads on in the processes of @shown for about a tenth of a second at most. It has caught up if
 * `done` is `total`. It forgets everything if @shown is NULL, or is of another store. */
int track_index_update(struct track_index *index, const struct catalog *shown,
                       struct track_index_progress *progress, struct error *err);

/* Whether it has made outlines that are worth adding to the store. */
bool track_index_has_made_outlines(struct track_index *index);
/* Adds those through @writer, in its write transaction, if it is the same store and they still fit.
 * No thread may be updating the index. */
void track_index_store_outlines(struct track_index *index, struct database *writer,
                                int64_t store_id);

struct indexed_track {
    enum slice_kind kind;
    uint32_t key, site, rows;
    int64_t last_mark; /* of a track of frames; or -1 */
};

/* Appends the tracks that it has found so far, as struct indexed_track. Returns whether the series
 * has been read to the process's end. */
bool track_index_tracks(struct track_index *index, const struct process *process, int series,
                        GArray *tracks);

/* These are the functions of slice_outlines.h, for the store's outlines and the index's together.
 */
GArray *track_index_list_outlines(struct track_index *index, const struct process *process,
                                  const struct slice_series *series, int tier, int64_t since,
                                  int64_t until);
struct slice_outline_head track_index_outline_before(struct track_index *index,
                                                     const struct process *process,
                                                     const struct slice_series *series,
                                                     int64_t time);
bool track_index_read_outline(struct track_index *index, const struct process *process,
                              const struct slice_series *series,
                              const struct slice_outline_head *head, struct slice_outline *outline);
