#include "timeline/track_index.h"

#include "base/map.h"
#include "proto/ticks.h"
#include "store/db/schema.h"

#define UPDATE_NS INT64_C(100000000)
/* By then the daemon has stored what a quiet program has recorded. */
#define COMMIT_NS INT64_C(2000000000)
/* A running process gets an outline this often; or more seldom, if a series has no new events. */
#define BUSY_STRETCH_NS INT64_C(250000000)
#define IDLE_STRETCH_NS INT64_C(10000000000)

struct followed_series {
    /* Under the mutex. */
    int64_t own_since; /* outlines from here on are the index's, and earlier ones the store's */
    int64_t time;      /* that it has been read up to */
    GArray *tracks;    /* of struct indexed_track; NULL until it has been read */

    int64_t last_chunk;        /* no later one has been read */
    struct outliner *outliner; /* or NULL */
};

struct followed_process {
    int64_t id;
    bool was_running;        /* so its outlines are many and small */
    struct catalog *catalog; /* NULL while there is nothing more to read */
    int64_t last_chunk, end; /* as they were when it was last read to the end */
    struct followed_series series[SLICE_SERIES];
};

struct track_index {
    GMutex mutex; /* for the rest; the updating thread reads `processes` without it */
    int64_t store_id;
    struct database *own;
    GHashTable *processes; /* of struct followed_process, by id */
};

static void stop_reading(struct followed_process *followed) {
    for (int number = 0; number < SLICE_SERIES; number++)
        g_clear_pointer(&followed->series[number].outliner, outliner_free);
    g_clear_pointer(&followed->catalog, catalog_free);
}

static void followed_free(void *data) {
    struct followed_process *followed = data;
    stop_reading(followed);
    for (int number = 0; number < SLICE_SERIES; number++)
        g_clear_pointer(&followed->series[number].tracks, g_array_unref);
    g_free(followed);
}

#define LOCK(index)                                                                                \
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(index)->mutex)

struct track_index *track_index_new(void) {
    struct track_index *index = g_new0(struct track_index, 1);
    g_mutex_init(&index->mutex);
    index->processes = map_new(followed_free);
    return index;
}

static void forget_all(struct track_index *index) {
    LOCK(index);
    g_hash_table_remove_all(index->processes);
    g_clear_pointer(&index->own, database_free);
}

void track_index_free(struct track_index *index) {
    if (!index)
        return;
    forget_all(index);
    g_hash_table_unref(index->processes);
    g_mutex_clear(&index->mutex);
    g_free(index);
}

static void publish(struct track_index *index, struct followed_series *followed,
                    const struct outliner *outliner) {
    GArray *tracks = g_array_new(FALSE, FALSE, sizeof(struct indexed_track));
    POINTERS_FOR_EACH(const struct slice_track, track, outliner->tracks->all) {
        const struct slice *frame =
            track->kind == SLICE_FRAMES ? slice_track_find(track, SLICE_AFTER_MARK) : NULL;
        struct indexed_track found = {track->kind, track->key, track->site,
                                      MAX(track->rows->len, 1), frame ? frame->start : -1};
        g_array_append_val(tracks, found);
    }
    LOCK(index);
    g_clear_pointer(&followed->tracks, g_array_unref);
    followed->tracks = tracks;
    followed->time = outliner->time;
}

/* Goes on from the index's last state, or else from the store's. An outline that reaches the
 * process's end needs none. */
static void resume(struct track_index *index, struct followed_series *followed,
                   struct process *process, const struct slice_series *series) {
    struct database *store = process->catalog->database;
    CLEANUP(slice_outline_clear) struct slice_outline last = {0};
    g_mutex_lock(&index->mutex);
    struct slice_outline_head head = slice_outlines_last_state(index->own, series);
    bool is_own = slice_outlines_read(index->own, series, &head, &last);
    g_mutex_unlock(&index->mutex);
    if (!is_own) {
        head = slice_outlines_before(store, series, INT64_MAX);
        if (head.end < process->end)
            head = slice_outlines_last_state(store, series);
        slice_outlines_read(store, series, &head, &last);
    }
    followed->outliner = outliner_new(process, *series, &last);
    followed->last_chunk = process->last_chunk;
    publish(index, followed, followed->outliner);
    LOCK(index);
    slice_outlines_delete_from(index->own, series->process, series->types, followed->time + 1);
    if (!is_own)
        followed->own_since = followed->time + 1;
}

/* Deletes the outlines that a chunk which came late would have changed. */
static void heed_late_chunks(struct track_index *index, struct followed_series *followed,
                             const struct process *process, const struct slice_series *series) {
    if (!followed->tracks || followed->last_chunk == process->last_chunk)
        return;
    int64_t late =
        slice_series_first_time_after(process->catalog->database, series, followed->last_chunk);
    followed->last_chunk = process->last_chunk;
    if (late > followed->time)
        return;
    g_clear_pointer(&followed->outliner, outliner_free);
    LOCK(index);
    slice_outlines_delete_from(index->own, series->process, series->types, late);
}

/* The time up to which the series's events are likely all to be stored. */
static int64_t settled_time(const struct process *process, const struct slice_series *series) {
    if (!g_str_equal(process->state, PROCESS_RUNNING))
        return process->end;
    int64_t delay = slice_series_delay(series);
    return CLAMP((int64_t)clock_ns(CLOCK_MONOTONIC) - COMMIT_NS - delay, process->end - delay,
                 process->end);
}

/* Returns false if it stopped for lack of time, or at an error. */
static bool follow_series(struct track_index *index, struct followed_series *followed,
                          struct process *process, struct slice_series series, int64_t deadline) {
    heed_late_chunks(index, followed, process, &series);
    if (!followed->outliner)
        resume(index, followed, process, &series);
    struct outliner *outliner = followed->outliner;
    int64_t until = settled_time(process, &series), before = outliner->time;
    bool is_running = g_str_equal(process->state, PROCESS_RUNNING), has_caught_up = true;
    while (has_caught_up && outliner->time < until &&
           (until == process->end || until - outliner->time >= BUSY_STRETCH_NS)) {
        struct slice_stretch stretch = outliner_measure(outliner, until);
        if (is_running && until < process->end && !stretch.bytes &&
            until - outliner->time < IDLE_STRETCH_NS)
            break;
        CLEANUP(slice_outline_clear) struct slice_outline outline = {0};
        if (!outliner_step(outliner, stretch, &outline))
            return false;
        has_caught_up = !stretch.is_full || (int64_t)clock_ns(CLOCK_MONOTONIC) < deadline;
        LOCK(index);
        slice_outlines_add(index->own, &series, &outline);
    }
    if (outliner->time != before)
        publish(index, followed, outliner);
    return has_caught_up;
}

/* Returns as follow_series() does, or -errno. */
static int follow_process(struct track_index *index, struct followed_process *followed,
                          struct database *store, int64_t id, int64_t deadline, struct error *err) {
    if (followed->catalog) {
        followed->catalog->database = followed->catalog->status.database = store;
        TRY(catalog_advance(followed->catalog, INT64_MAX, err));
    } else {
        TRY(catalog_new(&followed->catalog, store, &(struct filter){.only_process = id}, err));
    }
    if (followed->catalog->processes->len == 0) {
        stop_reading(followed);
        return true;
    }
    struct process *process = followed->catalog->processes->pdata[0];
    followed->id = id;
    followed->was_running |= g_str_equal(process->state, PROCESS_RUNNING);
    bool has_caught_up = true;
    for (int number = 0; number < SLICE_SERIES; number++)
        has_caught_up &= follow_series(index, &followed->series[number], process,
                                       slice_series_of(id, number), deadline);
    TRY(database_check(store, err));
    bool is_at_end = true;
    for (int number = 0; number < SLICE_SERIES; number++)
        is_at_end &= followed->series[number].time >= process->end;
    if (!is_at_end)
        return has_caught_up;
    followed->last_chunk = process->last_chunk;
    followed->end = process->end;
    if (!g_str_equal(process->state, PROCESS_RUNNING))
        stop_reading(followed);
    return true;
}

static int start_on_store(struct track_index *index, int64_t store_id, struct error *err) {
    if (index->store_id != store_id)
        forget_all(index);
    LOCK(index);
    index->store_id = store_id;
    return index->own ? 0 : database_open_temporary(&index->own, err);
}

static int64_t time_read(const struct followed_process *followed, const struct process *process) {
    int64_t time = process->end;
    for (int number = 0; number < SLICE_SERIES; number++)
        time = MIN(time, followed->series[number].time);
    return MAX(time - process->start, 0);
}

static int update(struct track_index *index, const struct catalog *shown,
                  struct track_index_progress *progress, struct error *err) {
    TRY(start_on_store(index, shown->database->followed_store, err));
    int64_t deadline = (int64_t)clock_ns(CLOCK_MONOTONIC) + UPDATE_NS;
    POINTERS_FOR_EACH(const struct process, process, shown->processes) {
        g_mutex_lock(&index->mutex);
        struct followed_process *followed =
            map_ensure(index->processes, (uint64_t)process->id, sizeof(*followed));
        g_mutex_unlock(&index->mutex);
        bool is_running = g_str_equal(process->state, PROCESS_RUNNING);
        int has_caught_up = followed->last_chunk >= process->last_chunk &&
                            followed->end >= process->end && (is_running || !followed->catalog);
        if (!has_caught_up && (int64_t)clock_ns(CLOCK_MONOTONIC) < deadline)
            TRY(has_caught_up =
                    follow_process(index, followed, shown->database, process->id, deadline, err));
        int64_t total = MAX(process->end - process->start, 0) / 1000 + 1;
        progress->total += total;
        progress->done += has_caught_up ? total : time_read(followed, process) / 1000;
    }
    LOCK(index);
    return database_check(index->own, err);
}

int track_index_update(struct track_index *index, const struct catalog *shown,
                       struct track_index_progress *progress, struct error *err) {
    *progress = (struct track_index_progress){0};
    int result = shown ? update(index, shown, progress, err) : 0;
    if (!shown || result < 0)
        forget_all(index);
    return result;
}

/* The outlines of a series that are worth storing, as struct slice_outline_head: those of a process
 * that had ended, if they reach its end, and took more than a moment to make. */
static GArray *list_made(struct track_index *index, const struct followed_process *followed,
                         const struct slice_series *series) {
    GArray *heads = slice_outlines_list(index->own, series, 0, 0, INT64_MAX);
    return followed->was_running || followed->catalog || heads->len < 2 ? g_array_set_size(heads, 0)
                                                                        : heads;
}

bool track_index_has_made_outlines(struct track_index *index) {
    MAP_FOR_EACH(const struct followed_process, followed, index->processes)
        for (int number = 0; number < SLICE_SERIES; number++) {
            struct slice_series series = slice_series_of(followed->id, number);
            g_autoptr(GArray) heads = list_made(index, followed, &series);
            if (heads->len)
                return true;
        }
    return false;
}

/* A daemon may have had the store since, and added chunks or outlines, or removed the process. */
static bool still_fit(struct database *store, const struct followed_process *followed,
                      const struct slice_series *series) {
    struct slice_outline_head last = slice_outlines_last_state(store, series);
    return (last.id ? last.end + 1 : 0) == followed->series[series->number].own_since &&
           slice_series_first_time_after(store, series, followed->last_chunk) == INT64_MAX;
}

void track_index_store_outlines(struct track_index *index, struct database *writer,
                                int64_t store_id) {
    MAP_FOR_EACH(const struct followed_process, followed, index->processes)
        for (int number = 0; number < SLICE_SERIES && store_id == index->store_id; number++) {
            struct slice_series series = slice_series_of(followed->id, number);
            g_autoptr(GArray) heads = list_made(index, followed, &series);
            if (!heads->len || !still_fit(writer, followed, &series))
                continue;
            ARRAY_FOR_EACH(const struct slice_outline_head, head, heads) {
                CLEANUP(slice_outline_clear) struct slice_outline outline = {0};
                if (!slice_outlines_read(index->own, &series, head, &outline))
                    break;
                slice_outlines_add(writer, &series, &outline);
            }
        }
}

/* Under the mutex. NULL if the index has not read it. */
static const struct followed_series *find_series(const struct track_index *index,
                                                 const struct process *process, int number) {
    const struct followed_process *followed = map_get(index->processes, (uint64_t)process->id);
    return followed && followed->series[number].tracks &&
                   index->store_id == process->catalog->database->followed_store
               ? &followed->series[number]
               : NULL;
}

bool track_index_tracks(struct track_index *index, const struct process *process, int series,
                        GArray *tracks) {
    LOCK(index);
    const struct followed_series *followed = find_series(index, process, series);
    if (followed)
        g_array_append_vals(tracks, followed->tracks->data, followed->tracks->len);
    return followed && followed->time >= process->end;
}

/* Under the mutex. */
static int64_t own_since(const struct track_index *index, const struct process *process,
                         const struct slice_series *series) {
    const struct followed_series *followed = find_series(index, process, series->number);
    return followed ? followed->own_since : INT64_MAX;
}

GArray *track_index_list_outlines(struct track_index *index, const struct process *process,
                                  const struct slice_series *series, int tier, int64_t since,
                                  int64_t until) {
    GArray *heads = slice_outlines_list(process->catalog->database, series, tier, since, until);
    LOCK(index);
    int64_t border = own_since(index, process, series);
    while (heads->len &&
           g_array_index(heads, struct slice_outline_head, heads->len - 1).end >= border)
        g_array_set_size(heads, heads->len - 1);
    if (until < border)
        return heads;
    g_autoptr(GArray) own = slice_outlines_list(index->own, series, tier, since, until);
    return g_array_append_vals(heads, own->data, own->len);
}

struct slice_outline_head track_index_outline_before(struct track_index *index,
                                                     const struct process *process,
                                                     const struct slice_series *series,
                                                     int64_t time) {
    g_mutex_lock(&index->mutex);
    int64_t border = own_since(index, process, series);
    struct slice_outline_head head = {0};
    if (time > border)
        head = slice_outlines_before(index->own, series, time);
    g_mutex_unlock(&index->mutex);
    return head.id ? head
                   : slice_outlines_before(process->catalog->database, series, MIN(time, border));
}

bool track_index_read_outline(struct track_index *index, const struct process *process,
                              const struct slice_series *series,
                              const struct slice_outline_head *head,
                              struct slice_outline *outline) {
    g_mutex_lock(&index->mutex);
    bool is_own = head->start >= own_since(index, process, series);
    bool found = is_own && slice_outlines_read(index->own, series, head, outline);
    g_mutex_unlock(&index->mutex);
    return is_own ? found : slice_outlines_read(process->catalog->database, series, head, outline);
}
