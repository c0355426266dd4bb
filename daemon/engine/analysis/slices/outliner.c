#include "analysis/slices/outliner.h"

#include "base/map.h"
#include "trace/outline.h"
#include "trace/value_outline.h"

/* Each blob of an outline may take about 1/CHUNK_SHARE of its chunks' bytes, unless it is small. */
enum { CHUNK_SHARE = 32, SMALL_BYTES = 2048 };
/* A state takes about this much for each thing. One with more things is too slow to restore. */
enum { THING_BYTES = 4, MAX_SAVED_THINGS = 1 << 16 };
/* Passing over this many bytes of zones takes about as long as reading one event. */
enum { BYTES_AN_EVENT = 8 };

int slice_kind_series(enum slice_kind kind) {
    return kind == SLICE_MEMORY                         ? SERIES_MEMORY
           : kind == SLICE_CPU || kind == SLICE_SAMPLES ? SERIES_SAMPLED
                                                        : SERIES_MAIN;
}

struct slice_series slice_series_of(int64_t process, int number) {
    struct slice_series series = {process, number};
    for (enum slice_kind kind = 0; kind < SLICE_KINDS; kind++)
        series.types |= slice_kind_series(kind) == number ? slice_kind_events(kind) : 0;
    return series;
}

int64_t slice_series_delay(const struct slice_series *series) {
    return series->number == SERIES_SAMPLED ? INT64_C(5000000000) : INT64_C(250000000);
}

static void add_slice(void *data, struct slice_track *track, uint32_t row,
                      const struct slice *slice) {
    struct outliner *outliner = data;
    struct box box = slice_box(track, slice);
    if (row < OUTLINE_MAX_ROWS)
        outline_add(outliner->boxes, slice_track_id(track->kind, track->key), row, &box);
}

static void add_value(void *data, struct slice_track *track, int64_t time, double value) {
    struct outliner *outliner = data;
    value_outline_add(outliner->values, slice_track_id(track->kind, track->key), time, value);
}

struct outliner *outliner_new(struct process *process, struct slice_series series,
                              const struct slice_outline *last) {
    struct outliner *outliner = g_new(struct outliner, 1);
    struct slice_sink sink = {add_slice, add_value, outliner};
    *outliner = (struct outliner){process,        series,   slice_tracks_new(sink),
                                  last->head.end, SIZE_MAX, .stretch_bytes = SLICE_OUTLINE_BYTES};
    struct reader state = reader_of(last->state.data, last->state.length);
    if (!slice_tracks_load(outliner->tracks, reader_of(last->tracks.data, last->tracks.length))) {
        slice_tracks_free(outliner->tracks);
        outliner->tracks = slice_tracks_new(sink);
        outliner->time = -1;
        state = reader_of(NULL, 0);
    }
    outliner->tracker =
        slice_tracker_new(process, outliner->tracks, series.types, outliner->time, state);
    return outliner;
}

void outliner_free(struct outliner *outliner) {
    if (!outliner)
        return;
    slice_tracker_free(outliner->tracker);
    slice_tracks_free(outliner->tracks);
    g_free(outliner);
}

struct slice_stretch outliner_measure(const struct outliner *outliner, int64_t until) {
    return slice_series_measure(outliner->process->catalog->database, &outliner->series,
                                outliner->time + 1, until, outliner->stretch_bytes);
}

/* Whether retention has forgotten the track's thread or fiber. */
static bool is_forgotten(void *process, const struct slice_track *track) {
    return track->kind > SLICE_SPANS && !map_get(process_tracks(process), track->key);
}

static void save_state_if_due(struct outliner *outliner, struct slice_outline *outline) {
    size_t things = slice_tracker_count(outliner->tracker);
    int64_t room = MAX(outliner->bytes_since_state / CHUNK_SHARE, SMALL_BYTES);
    outline->head.has_state = things <= MAX_SAVED_THINGS && (int64_t)things * THING_BYTES <= room &&
                              slice_tracker_save(outliner->tracker, &outline->state);
    if (outline->head.has_state)
        outliner->bytes_since_state = 0;
}

bool outliner_step(struct outliner *outliner, struct slice_stretch stretch,
                   struct slice_outline *outline) {
    CLEANUP(outline_free) struct outline *boxes = outliner->boxes = outline_new_limited();
    CLEANUP(value_outline_free)
    struct value_outline *values = outliner->values = value_outline_new();
    const struct scan_status *status = &outliner->process->catalog->status;
    int64_t events = slice_tracker_advance(outliner->tracker, stretch.end, outliner->max_things);
    if (events < 0 || status->database->failure || scan_is_interrupted(status))
        return false;
    size_t budget = (size_t)MAX(stretch.bytes / CHUNK_SHARE, SMALL_BYTES);
    int level = outline_save(boxes, budget, OUTLINE_MAX_LEVEL, &outline->boxes);
    value_outline_save(values, budget, &outline->values);
    slice_tracks_remove_if(outliner->tracks, is_forgotten, outliner->process);
    slice_tracks_save(outliner->tracks, &outline->tracks);
    outline->last_chunk = outliner->process->last_chunk;
    outline->head = (struct slice_outline_head){.start = outliner->time + 1,
                                                .end = stretch.end,
                                                .level = MAX(level, values->level),
                                                .cost = events + stretch.bytes / BYTES_AN_EVENT};
    outliner->time = stretch.end;
    outliner->bytes_since_state += stretch.bytes;
    outliner->stretch_bytes =
        MAX((int64_t)outline->tracks.length * CHUNK_SHARE, SLICE_OUTLINE_BYTES);
    save_state_if_due(outliner, outline);
    return true;
}
