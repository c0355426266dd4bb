/* Scans of one selection: what each gives, and what it costs. */
#include "stream.h"

#include "store/cursor.h"

#include <criterion/criterion.h>

static int64_t count_items(struct selection *selection, const struct scan *scan) {
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(selection, scan);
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
    CLEANUP(selection_free) struct selection *selection = stream_select(stream, 0, TRACE_MAX_TIME);
    int64_t chunks = EXECUTE(stream->database, "SELECT count(*) FROM chunk");
    cr_assert_gt(chunks, 2000);
    for (int tenths = 1; tenths < 10; tenths += 4) {
        int64_t time = EXECUTE(stream->database, "SELECT start_ns FROM chunk WHERE id = ?",
                               INTEGER(chunks * tenths / 10));
        struct scan_range range = {selection->processes->pdata[0], time, time};
        int64_t steps = 0;
        sqlite3_progress_handler(stream->database->handle, 1, count_step, &steps);
        cr_expect_eq(count_items(selection, &(struct scan){&range, 1, UINT32_MAX}),
                     count_in_model(&stream->model, &range));
        count_items(selection, &(struct scan){&range, 1, EVENT_BIT(EVENT_END), CURSOR_OPEN_ZONES});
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
        CLEANUP(selection_free)
        struct selection *selection = stream_select(stream, 0, TRACE_MAX_TIME);
        struct scan_range range = {selection->processes->pdata[0], time, time};
        cr_expect_eq(count_items(selection, &(struct scan){&range, 1, EVENT_BIT(EVENT_FRAME)}), 1);
    }
}
