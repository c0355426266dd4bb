/* slice_tracks.h: a process's timeline tracks other than those of zones, as they stand at one
 * moment: the slices that are open in each, and its last value. A slice takes the lowest free row
 * when it begins, so it has the same row in every tile. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"

/* These numbers are stored. A track's key is a track id, except where noted. */
enum slice_kind {
    SLICE_FRAMES, /* these three: a hash of the name */
    SLICE_PLOT,
    SLICE_MEMORY,
    SLICE_SPANS, /* 0 */
    SLICE_FIBER_RUNS,
    SLICE_LOCKS,
    SLICE_EVENTS,
    SLICE_CPU,
    SLICE_SAMPLES,
    SLICE_KINDS,
};

struct slice {
    int64_t start, end;
    uint64_t id; /* tells it from the track's other open slices */
    uint32_t site, color;
    uint8_t detail;
    bool is_open;
    bool is_abandoned; /* another slice with its id began before it had ended */
};

struct slice_track {
    enum slice_kind kind;
    uint32_t key;
    uint32_t site; /* names it, if its key is a hash */
    GArray *rows;  /* of struct slice: the last of each row */
    bool has_value;
    double value;
    void *data; /* the sink's own; NULL at first */

    guint n_open, first_free; /* no row before first_free is free */
    GHashTable *rows_by_id;   /* once it has many rows */
};

struct slice_sink {
    /* Slices come in order of their ends. */
    void (*add_slice)(void *data, struct slice_track *track, uint32_t row,
                      const struct slice *slice);
    void (*add_value)(void *data, struct slice_track *track, int64_t time, double value);
    void *data;
};

struct slice_tracks {
    GPtrArray *all; /* in order of first use */
    GHashTable *by_key;
    struct slice_sink sink;
};

struct slice_tracks *slice_tracks_new(struct slice_sink sink);
void slice_tracks_free(struct slice_tracks *tracks);
DEFINE_CLEANUP(struct slice_tracks *, slice_tracks_free)
/* Adds the track if it is new. */
struct slice_track *slice_tracks_get(struct slice_tracks *tracks, enum slice_kind kind,
                                     uint32_t key);
void slice_tracks_remove_if(struct slice_tracks *tracks,
                            bool (*is_unwanted)(void *data, const struct slice_track *track),
                            void *data);

/* The open slice with @id, or NULL. It is good until the track's next slice begins. */
struct slice *slice_track_find(const struct slice_track *track, uint64_t id);
/* In the lowest free row from @first_row on. */
struct slice *slice_begin(struct slice_tracks *tracks, struct slice_track *track,
                          uint32_t first_row, struct slice slice);
/* Frees the slice's row, and gives the slice to the sink. */
void slice_end(struct slice_tracks *tracks, struct slice_track *track, struct slice *slice,
               int64_t time);
/* Only frees its row. */
void slice_cancel(struct slice_track *track, struct slice *slice);
/* For a slice whose begin was not seen. It takes the lowest row that has been free since its start.
 */
void slice_add_whole(struct slice_tracks *tracks, struct slice_track *track, struct slice slice);
void slice_add_instant(struct slice_tracks *tracks, struct slice_track *track, struct slice slice);
void slice_set_value(struct slice_tracks *tracks, struct slice_track *track, int64_t time,
                     double value);

void slice_tracks_save(const struct slice_tracks *tracks, struct bytes *blob);
/* Into tracks that are still empty. Returns false if @blob is damaged. */
bool slice_tracks_load(struct slice_tracks *tracks, struct reader blob);
