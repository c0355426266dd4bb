#include "timeline/missing_outlines.h"

#include "base/map.h"
#include "store/db/file_lock.h"
#include "store/outlines/outlines.h"

#include <errno.h>

struct job {
    struct outline_source source;
    struct database *writer; /* NULL if the store cannot be written */
};

static void close_writer(struct job *job) {
    g_clear_pointer(&job->writer, database_free);
}

/* NULL if the store cannot be written. A writer would upgrade a store of an earlier format, which
 * the profd that made it could then no longer open. */
static struct database *open_writer(const struct database *reader) {
    struct database *writer = NULL;
    if (!reader->outdated_schema && access(reader->path, W_OK) == 0)
        database_open_for_writing(&writer, reader->path, &(struct error){0});
    return writer;
}

static bool write_to_store(struct job *job, const struct outlined_window *window,
                           const struct stored_outline *stored) {
    if (!job->writer)
        return false;
    database_begin_writing(job->writer);
    /* The daemon may have put a copy in the file's place. */
    if (!database_has_moved(job->writer))
        outlines_put(job->writer, window, stored);
    if (database_commit(job->writer, &(struct error){0}) < 0 || database_has_moved(job->writer))
        close_writer(job);
    return job->writer;
}

static int make_outline(struct job *job, int64_t id, struct error *err) {
    struct database *reader = job->source.database;
    CLEANUP(stored_outline_clear) struct stored_outline stored = {0};
    database_begin_reading(reader);
    struct outlined_window window = outlines_find_window(&job->source, id);
    bool is_made = window.kept == KEPT_EVENTS && window.outline.level < 0 &&
                   outlines_make(&job->source, &window, &stored);
    database_end_reading(reader);
    TRY(database_check(reader, err));
    return !is_made || write_to_store(job, &window, &stored)
               ? 0
               : outlines_keep_spare(&job->source, &window, &stored, err);
}

int missing_outlines_make(const char *store_path, struct tile_cache *cache,
                          outline_progress *progress, void *data, struct error *err) {
    CLEANUP(database_free) struct database *reader = NULL;
    TRY(database_open_for_reading(&reader, store_path, err));
    g_autoptr(GArray) windows = outlines_list_missing(reader);
    TRY(database_check(reader, err));
    if (windows->len == 0)
        return 0;
    int64_t done = 0, total = 0;
    ARRAY_FOR_EACH(const struct unoutlined_window, window, windows)
        total += window->bytes;
    __attribute__((cleanup(close_writer))) struct job job = {{reader, tile_cache_spares(cache)},
                                                             open_writer(reader)};
    ARRAY_FOR_EACH(const struct unoutlined_window, window, windows) {
        if (!progress(data, done, total))
            return error_set(err, -EINTR, "interrupted");
        TRY(make_outline(&job, window->id, err));
        done += window->bytes;
    }
    return 0;
}

void missing_outlines_finish(const char *store_path, struct track_index *index) {
    struct database *reader = NULL;
    if (file_lock_is_held(store_path) ||
        database_open_for_reading(&reader, store_path, &(struct error){0}) < 0)
        return;
    CLEANUP(database_free) struct database *writer = open_writer(reader);
    int64_t store_id = reader->followed_store;
    database_free(reader);
    if (!writer)
        return;
    database_begin_writing(writer);
    track_index_store_outlines(index, writer, store_id);
    /* They only save time, so a failure is no matter. */
    database_commit(writer, &(struct error){0});
    database_make_portable(writer);
}
