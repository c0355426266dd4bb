/* Scans of one catalog: what each gives, and what it costs. */
#include "stream.h"

#include "store/read/cursor.h"
#include "store/read/totals.h"

#include <criterion/criterion.h>

static int64_t count_items(struct catalog *catalog, const struct scan *scan) {
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, scan);
    int64_t count = 0;
    while (cursor_next(cursor))
        count++;
    return count;
}

static int64_t count_in_model(const struct model *model, const struct scan_range *range) {
    int64_t count = 0;
    for (int track = 0; track < MODEL_TRACKS; track++)
        ARRAY_FOR_EACH(const struct event, event, model->tracks[track].events)
            count += event->time >= range->since && event->time <= range->until;
    return count;
}

static int count_step(void *steps) {
    ++*(int64_t *)steps;
    return 0;
}

/* The cost is counted in steps of SQLite's virtual machine, which no load can change. Visiting a
 * row of an index takes at least three. */
Test(scan, a_moment_is_found_without_visiting_the_other_chunks_wherever_it_lies) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){801, 24000, 3, 1});
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
    int64_t chunks = EXECUTE(stream->database, "SELECT count(*) FROM chunk");
    cr_assert_gt(chunks, 2000);
    for (int tenths = 1; tenths < 10; tenths += 4) {
        int64_t time = EXECUTE(stream->database, "SELECT start_ns FROM chunk WHERE id = ?",
                               INTEGER(chunks * tenths / 10));
        struct scan_range range = {catalog->processes->pdata[0], time, time};
        int64_t steps = 0;
        sqlite3_progress_handler(stream->database->handle, 1, count_step, &steps);
        cr_expect_eq(count_items(catalog, &(struct scan){&range, 1, UINT32_MAX}),
                     count_in_model(&stream->model, &range));
        count_items(catalog, &(struct scan){&range, 1, EVENT_BIT(EVENT_END), CURSOR_OPEN_ZONES});
        sqlite3_progress_handler(stream->database->handle, 0, NULL, NULL);
        cr_expect_lt(steps, 3 * chunks, "%lld steps at %d tenths", (long long)steps, tenths);
    }
}

Test(scan, events_that_were_stored_many_windows_late_are_found) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){802, 3000, 3, 8});
    struct track *track = builder_start_track(stream->builder, MODEL_TRACKS, TRACK_THREAD, 1, 0);
    int64_t time = STREAM_START + 1;
    builder_add(stream->builder, track, &(struct event){time, EVENT_FRAME, .site = 1});
    for (int closes_window = 0; closes_window < 2; closes_window++) {
        CLEANUP(batch_free)
        struct batch *batch = builder_take_batch(stream->builder, closes_window);
        database_begin_writing(stream->database);
        writer_add_batch(stream->database, stream->process, batch, NULL);
        cr_assert_eq(database_commit(stream->database, &(struct error){0}), 0);
        CLEANUP(catalog_free)
        struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
        struct scan_range range = {catalog->processes->pdata[0], time, time};
        cr_expect_eq(count_items(catalog, &(struct scan){&range, 1, EVENT_BIT(EVENT_FRAME)}), 1);
    }
}

/* As when a sampler's chunks are moved to a process whose window has closed. */
Test(scan, a_samplers_events_are_found_though_their_window_does_not_cover_their_time) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){804, 300, 3, 8});
    struct track *track =
        builder_start_track(stream->builder, TRACK_FIRST_SAMPLED, TRACK_SAMPLED, 1, 0);
    int64_t time = STREAM_START + 1;
    builder_add(stream->builder, track, &(struct event){time, EVENT_SCHEDULE});
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(stream->builder, true);
    database_begin_writing(stream->database);
    writer_add_batch(stream->database, stream->process, batch, NULL);
    EXECUTE(stream->database, "UPDATE window SET start_ns = max(start_ns, ?)", INTEGER(time + 1));
    cr_assert_eq(database_commit(stream->database, &(struct error){0}), 0);
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
    struct scan_range range = {catalog->processes->pdata[0], time, time};
    cr_expect_eq(count_items(catalog, &(struct scan){&range, 1, EVENT_BIT(EVENT_SCHEDULE)}), 1);
}

enum { THREADS = 2, SCANS_EACH = 12 };

struct worker {
    struct catalog *catalog;
    struct scan_status status;
    struct scan_range ranges[SCANS_EACH];
    struct result {
        int64_t events, picked, zone_time;
    } results[SCANS_EACH];
};

static struct result read_range(struct catalog *catalog, const struct scan_range *range,
                                struct scan_status *status) {
    struct result result = {0};
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_of_scan(
        catalog, &(struct scan){range, 1, EVENT_BITS_ALL, CURSOR_OPEN_ZONES, status});
    for (const struct item *item; (item = cursor_next(cursor));) {
        result.events += item->event.type != EVENT_END || item->zone.state != ZONE_OPEN;
        result.picked += process_picks_site(item->process, item->event.site);
    }
    CLEANUP(summary_free) struct summary *summary = totals_of_range(status, range, 0).summary;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        result.zone_time += stats->sums[STAT_TOTAL];
    return result;
}

static void *work(void *data) {
    struct worker *worker = data;
    for (int i = 0; i < SCANS_EACH; i++)
        worker->results[i] = read_range(worker->catalog, &worker->ranges[i], &worker->status);
    return NULL;
}

/* Each thread reads its own half of the run, and only the first half has a damaged chunk. */
Test(scan, threads_share_a_catalog_without_changing_it_and_each_has_its_own_status,
     .timeout = 120) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){803, 20000, 4, 100});
    struct database *database = stream->database;
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct error err;
    cr_assert_eq(
        catalog_new(&catalog, database, &(struct filter){.thread = "*", .name = "*"}, &err), 0);
    catalog_share(catalog);
    struct process *process = catalog->processes->pdata[0];
    int64_t damaged_end =
        EXECUTE(database, "UPDATE chunk SET data = x'00' WHERE id = 1 RETURNING end_ns");

    struct worker workers[THREADS];
    int64_t half = (process->end - damaged_end) / THREADS;
    for (int t = 0; t < THREADS; t++) {
        struct database *own;
        cr_assert_eq(database_open_for_reading(&own, database->path, &err), 0, "%s", err.text);
        workers[t] = (struct worker){catalog, scan_status_new(own)};
        for (int i = 0; i < SCANS_EACH; i++) {
            int64_t since = damaged_end + t * half + i * half / SCANS_EACH + (i > 0);
            workers[t].ranges[i] =
                (struct scan_range){process, since, damaged_end + (t + 1) * half};
        }
    }
    g_autofree void *catalog_before = g_memdup2(catalog, sizeof(*catalog));
    g_autofree void *process_before = g_memdup2(process, sizeof(*process));
    int64_t steps = 0;
    sqlite3_progress_handler(database->handle, 1, count_step, &steps);
    GThread *threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        threads[t] = g_thread_new("scan", work, &workers[t]);
    for (int t = 0; t < THREADS; t++)
        g_thread_join(threads[t]);
    sqlite3_progress_handler(database->handle, 0, NULL, NULL);
    cr_expect_eq(steps, 0, "a thread used the selection's own connection");
    cr_expect_arr_eq(catalog, catalog_before, sizeof(*catalog));
    cr_expect_arr_eq(process, process_before, sizeof(*process));
    cr_expect_eq(g_hash_table_size(catalog->status.damage), 0);

    for (int t = 0; t < THREADS; t++) {
        struct worker *worker = &workers[t];
        cr_expect_eq(database_check(worker->status.database, &err), 0, "%s", err.text);
        cr_expect_eq(g_hash_table_size(worker->status.damage), t == 0);
        for (int i = 0; i < SCANS_EACH; i++) {
            struct result alone = read_range(catalog, &worker->ranges[i], &catalog->status);
            cr_expect_arr_eq(&worker->results[i], &alone, sizeof(alone));
            if (t > 0 || i > 0)
                cr_expect_eq(alone.events, count_in_model(&stream->model, &worker->ranges[i]));
        }
        database_free(worker->status.database);
        scan_status_clear(&worker->status);
    }
}
