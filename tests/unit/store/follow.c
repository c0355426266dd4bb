/* Removal hides a process at once, and deletes its rows later, in steps. A follower must learn of
 * the loss in between too. */
#include "stream.h"

#include "store/read/cursor.h"
#include "store/read/follow.h"
#include "store/retention/removal.h"

#include <criterion/criterion.h>

static const struct stream_shape shape = {31, 500, 3, 40};

static void commit(struct database *database) {
    struct error err;
    cr_assert_eq(database_commit(database, &err), 0, "%s", err.text);
}

static int64_t start_process(struct database *database) {
    database_begin_writing(database);
    int64_t run = writer_start_run(database, &(struct run_start){.token = 99, .command = "late"});
    int64_t process = writer_start_process(
        database, run, &(struct process_start){.name = "late", .command = "late", .clock = ""});
    commit(database);
    return process;
}

static bool step_misses_processes(struct follow *follow) {
    struct error err;
    cr_assert_geq(follow_step(follow, &err), 0, "%s", err.text);
    return follow->missed_processes;
}

Test(follow, a_process_that_is_being_removed_was_missed_whether_or_not_its_start_was_seen) {
    for (int sees_start = 0; sees_start < 2; sees_start++) {
        CLEANUP(stream_free) struct stream *stream = stream_new(shape);
        CLEANUP(catalog_free) struct catalog *catalog = NULL;
        struct error err;
        cr_assert_eq(
            catalog_new(&catalog, stream->database, &(struct filter){.all_runs = true}, &err), 0);
        struct follow follow = follow_start(catalog, true);
        int64_t process = start_process(stream->database);
        if (sees_start)
            cr_assert_not(step_misses_processes(&follow));
        database_begin_writing(stream->database);
        removal_condemn_process(stream->database, process);
        commit(stream->database);
        cr_expect(step_misses_processes(&follow), "sees_start is %d", sees_start);
    }
}

Test(follow, a_cursor_says_that_the_events_of_a_process_being_removed_are_gone) {
    CLEANUP(stream_free) struct stream *stream = stream_new(shape);
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
    database_begin_writing(stream->database);
    removal_condemn_process(stream->database, stream->process);
    cr_assert_not(removal_step(stream->database, stream->process));
    commit(stream->database);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BITS_ALL, 0);
    while (cursor_next(cursor)) {
    }
    cr_assert(catalog->status.trimmed.set);
}
