/* What each uid is charged, and what it costs to trim by that. */
#include "stream.h"

#include "base/map.h"
#include "store/retention/accounts.h"
#include "store/retention/removal.h"
#include "store/retention/retention.h"
#include "timeline/missing_outlines.h"

#include <criterion/criterion.h>

enum { NEIGHBOUR = 1000, FLOODER = 1001 };

static void commit(struct database *database) {
    struct error err;
    cr_assert_eq(database_commit(database, &err), 0, "%s", err.text);
}

static struct database *connect_again(const struct stream *stream) {
    struct database *database;
    struct error err;
    cr_assert_eq(database_open_for_writing(&database, stream->database->path, &err), 0);
    return database;
}

static void catch_up(struct database *database) {
    accounts_open(database);
    database_begin_writing(database);
    while (accounts_catch_up(database))
        continue;
    accounts_measure_imports(database);
    commit(database);
}

/* Each window is a batch with a new thread, a new name and a loss. A @run of 0 is an import's. */
static int64_t add_process(struct database *database, int64_t run, int64_t uid, int windows,
                           const char *state) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    database_begin_writing(database);
    int64_t process = writer_start_process(
        database,
        run ? writer_start_run(database, &(struct run_start){(uint64_t)run, "app", 1}) : 0,
        &(struct process_start){.uid = uid, .name = "app", .command = "app", .clock = ""});
    for (uint32_t i = 1; i <= (uint32_t)windows; i++) {
        g_autofree char *name = g_strnfill(i * 37 % 1500, 'n');
        uint32_t site =
            builder_site(builder, &(struct site_source){.key = i, .name = {name, strlen(name)}});
        int64_t time = i * INT64_C(1000);
        struct track *track = builder_start_track(builder, i, TRACK_FIBER, i, time);
        builder_name_track_as_site(builder, i, site);
        builder_add(builder, track, &(struct event){time, EVENT_BEGIN, .site = site});
        builder_add(builder, track, &(struct event){time + 1, EVENT_LOSS, .a = 1});
        builder_end_track(builder, track, time + 2);
        builder_name_run(builder, (struct text){name, strlen(name) % 50});
        CLEANUP(batch_free) struct batch *batch = builder_take_batch(builder, true);
        writer_add_batch(database, process, batch, &(struct process_progress){.state = state});
    }
    commit(database);
    return process;
}

static char *describe_accounts(struct database *database) {
    GString *text = g_string_new(NULL);
    g_autoptr(GArray) accounts = accounts_list(database);
    ARRAY_FOR_EACH(const struct account, account, accounts) {
        g_string_append_printf(text, "uid %ld: %ld %ld %ld %ld %ld %ld %ld; oldest",
                               (long)account->uid, (long)account->pinned, (long)account->unpinned,
                               (long)account->events, (long)account->running,
                               (long)account->running_names, (long)account->unsummarised,
                               (long)account->outlines);
        for (enum window_stage stage = STAGE_PARENT; stage <= STAGE_OUTLINE; stage++)
            g_string_append_printf(
                text, " %ld",
                (long)accounts_oldest_window(database, account->uid, HELD_NOT, stage).id);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

static void assert_same_as_measured_afresh(const struct stream *stream) {
    CLEANUP(database_free) struct database *other = connect_again(stream);
    catch_up(other);
    g_autofree char *kept = describe_accounts(stream->database);
    g_autofree char *measured = describe_accounts(other);
    cr_assert_str_eq(kept, measured);
}

static struct stream *new_store(void) {
    struct stream *stream = stream_new((struct stream_shape){1, 1000, 3, 8});
    catch_up(stream->database);
    return stream;
}

Test(accounts, they_follow_writing_pinning_trimming_and_a_transaction_that_fails) {
    CLEANUP(stream_free) struct stream *stream = new_store();
    struct database *database = stream->database;
    add_process(database, 2, NEIGHBOUR, 40, PROCESS_EXITED);
    add_process(database, 3, NEIGHBOUR, 20, PROCESS_EXITED);
    int64_t running = add_process(database, 4, FLOODER, 100, PROCESS_RUNNING);
    database_begin_writing(database);
    retention_pin(database, 3, true);
    writer_name_site(database, running, &(struct site){1, 0, 0, "main", "main", "main.c"});
    commit(database);
    assert_same_as_measured_afresh(stream);

    int64_t used = database_size(database).used, steps = 0;
    for (int tenths = 10; tenths >= 1; tenths--) {
        struct retention retention = {.max_bytes = used / 10 * tenths};
        database_begin_writing(database);
        while (retention_step(&retention, database, 1) == RETENTION_MORE && !database->failure)
            steps++;
        if (tenths % 3)
            commit(database);
        else
            EXECUTE(database, "ROLLBACK");
        assert_same_as_measured_afresh(stream);
    }
    cr_assert_gt(steps, 200);
}

Test(accounts, they_take_in_what_another_connection_wrote_or_deleted) {
    CLEANUP(stream_free) struct stream *stream = new_store();
    CLEANUP(database_free) struct database *other = connect_again(stream);
    int64_t import = add_process(other, 0, NEIGHBOUR, 20, PROCESS_EXITED);
    add_process(stream->database, 2, FLOODER, 3, PROCESS_RUNNING);
    cr_assert(accounts_are_behind(stream->database));
    catch_up(stream->database);
    cr_assert_not(accounts_are_behind(stream->database));
    assert_same_as_measured_afresh(stream);

    EXECUTE(other, "DELETE FROM track WHERE process = ?", INTEGER(import));
    EXECUTE(other, "UPDATE process SET run = 1 WHERE run = 0");
    cr_assert(accounts_are_behind(stream->database));
    catch_up(stream->database);
    assert_same_as_measured_afresh(stream);

    EXECUTE(other, "DELETE FROM window WHERE process = ?", INTEGER(import));
    cr_assert_eq(accounts_oldest_window(stream->database, NEIGHBOUR, HELD_NOT, STAGE_EVENTS).id, 0);
    assert_same_as_measured_afresh(stream);
}

static int64_t charged_outlines(struct database *database) {
    g_autoptr(GArray) accounts = accounts_list(database);
    cr_assert_eq(accounts->len, 1);
    return g_array_index(accounts, struct account, 0).outlines;
}

static bool go_on(void *data, int64_t done, int64_t total) {
    (void)data;
    return done <= total;
}

Test(accounts, outlines_are_charged_whoever_made_them_outlast_the_events_and_shrink_to_fit) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){2, 60000, 5, 1500, .is_busy = true});
    struct database *database = stream->database;
    EXECUTE(database, "DELETE FROM outline");
    /* As in a long recording, whose outlines are far larger than its summaries. */
    EXECUTE(database, "UPDATE window SET bytes = 50 * bytes, tallies = x'', tree = x''");
    catch_up(database);
    cr_assert_eq(charged_outlines(database), 0);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    cr_assert_eq(missing_outlines_make(database->path, cache, go_on, NULL, &(struct error){0}), 0);
    catch_up(database);
    cr_assert_gt(charged_outlines(database), 0);
    assert_same_as_measured_afresh(stream);

    const char *old_outlines = "SELECT count(*) FROM outline JOIN window USING (process, id)"
                               " WHERE kept = 1 AND length(data) >= 512";
    int64_t most_kept = 0, shrunk = 0;
    struct retention retention = {.max_bytes = 1};
    database_begin_writing(database);
    for (int step = 0; step < 1000 && EXECUTE(database, "SELECT sum(kept) FROM window"); step++) {
        int64_t windows = EXECUTE(database, "SELECT count(*) FROM window WHERE kept > 0");
        int64_t before = charged_outlines(database);
        retention.max_bytes = database_size(database).used;
        retention_step(&retention, database, 1);
        most_kept = MAX(most_kept, EXECUTE(database, old_outlines));
        shrunk += charged_outlines(database) < before &&
                  windows == EXECUTE(database, "SELECT count(*) FROM window WHERE kept > 0");
        if (step % 16 == 0) {
            commit(database);
            assert_same_as_measured_afresh(stream);
            database_begin_writing(database);
        }
    }
    commit(database);
    cr_assert(most_kept > 0 && shrunk > 0, "%ld and %ld", (long)most_kept, (long)shrunk);
    cr_assert_eq(EXECUTE(database, "SELECT count(*) FROM outline"), 0);
    cr_assert_eq(charged_outlines(database), 0);
}

Test(accounts, a_running_process_keeps_no_thread_or_loss_of_its_own_where_its_windows_have_gone) {
    CLEANUP(stream_free) struct stream *stream = new_store();
    struct database *database = stream->database;
    int64_t process = add_process(database, 2, FLOODER, 50, PROCESS_RUNNING);
    database_begin_writing(database);
    /* The last first, so that nothing follows any of them but a tombstone. */
    for (int64_t window; (window = EXECUTE(database,
                                           "SELECT id FROM window WHERE process = ? AND leaf"
                                           " AND kept > 0 ORDER BY after_chunk DESC",
                                           INTEGER(process)));)
        removal_forget(database, window);
    commit(database);
#define OF_PROCESS(what) EXECUTE(database, "SELECT " what " WHERE process = ?", INTEGER(process))
    cr_assert_eq(OF_PROCESS("count(*) FROM track"), 0);
    cr_assert_eq(OF_PROCESS("count(*) FROM window"), 1);
    cr_assert_eq(OF_PROCESS("count(*) FROM loss"), 1);
    cr_assert_eq(OF_PROCESS("sum(count) FROM loss"), 50);
}

static int count_instruction(void *count) {
    ++*(int64_t *)count;
    return 0;
}

/* In SQLite's instructions, for the flooder's oldest summaries with their threads and losses. */
static int64_t cost_of_trimming(int older_windows, int later_windows) {
    CLEANUP(stream_free) struct stream *stream = new_store();
    struct database *database = stream->database;
    add_process(database, 2, NEIGHBOUR, older_windows, PROCESS_EXITED);
    add_process(database, 3, FLOODER, 20 + later_windows, PROCESS_RUNNING);
    int64_t count = 0;
    database_begin_writing(database);
    sqlite3_progress_handler(database->handle, 1, count_instruction, &count);
    for (int i = 0; i < 20; i++) {
        removal_drop_events(database,
                            accounts_oldest_window(database, FLOODER, HELD_NOT, STAGE_EVENTS).id);
        removal_forget(database,
                       accounts_oldest_window(database, FLOODER, HELD_NOT, STAGE_SUMMARY).id);
    }
    sqlite3_progress_handler(database->handle, 0, NULL, NULL);
    commit(database);
    return count;
}

Test(accounts, trimming_costs_no_more_for_all_that_it_leaves) {
    int64_t small = cost_of_trimming(10, 50), large = cost_of_trimming(1000, 1000);
    cr_assert_lt(large, small * 3 / 2, "%ld and %ld", (long)small, (long)large);
}
