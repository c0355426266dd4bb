/* What answers are worth after any part of a store has been taken out, or cut out. */
#include "stream.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/cursor.h"
#include "store/read/totals.h"
#include "store/retention/removal.h"
#include "store/retention/retention.h"
#include "store/write/excerpt.h"
#include "store/write/sampled_writer.h"

#include <criterion/criterion.h>
#include <glib/gstdio.h>

enum { RANGES = 24 };

struct answer {
    int64_t sums[STAT_SUMS], events;
    bool totals_are_whole, events_are_whole;
};

static struct answer answer_of(struct catalog *catalog) {
    struct answer answer = {0};
    struct totals totals = totals_read(catalog->processes->pdata[0], 0);
    MAP_FOR_EACH(const struct site_stats, stats, totals.summary->site_stats)
        for (int sum = 0; sum < STAT_SUMS; sum++)
            answer.sums[sum] += stats->sums[sum] * (stats->site + 1);
    summary_free(totals.summary);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BITS_ALL, 0);
    while (cursor_next(cursor))
        answer.events++;
    answer.totals_are_whole = !totals.reaches_past_range && !totals.forgotten.set;
    answer.events_are_whole = !catalog->status.trimmed.set;
    struct error err;
    cr_assert_eq(catalog_check(catalog, &err), 0, "%s", err.text);
    cr_assert_eq(g_hash_table_size(catalog->status.damage), 0);
    return answer;
}

static struct answer ask(struct stream *stream, const int64_t range[2]) {
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, range[0], range[1]);
    return answer_of(catalog);
}

static void commit(struct database *database) {
    struct error err;
    cr_assert_eq(database_commit(database, &err), 0, "%s", err.text);
}

/* The first is the whole run. */
static void choose_ranges(struct stream *stream, int64_t ranges[RANGES][2]) {
    for (int i = 0; i < RANGES; i++) {
        int64_t a = stream_random_time(stream), b = stream_random_time(stream);
        b = i % 2 ? b : a + (b - a) / 16;
        ranges[i][0] = i ? MIN(a, b) : 0;
        ranges[i][1] = i ? MAX(a, b) : TRACE_MAX_TIME;
    }
}

/* Takes from one window of those that @kind selects, if there is any. */
static void take_at_random(struct stream *stream, const char *kind,
                           void (*take)(struct database *database, int64_t window)) {
    database_begin_writing(stream->database);
    int64_t window = EXECUTE(stream->database, kind, INTEGER(g_rand_int(stream->random)));
    if (window)
        take(stream->database, window);
    commit(stream->database);
}

#define ANY_WINDOW(condition) "SELECT id FROM window WHERE " condition " ORDER BY id * ? % 1009"

Test(retention, an_answer_is_what_it_was_or_says_that_it_is_not) {
    int unchanged = 0, marked = 0;
    for (uint32_t seed = 1; seed <= 3; seed++) {
        CLEANUP(stream_free)
        struct stream *stream = stream_new((struct stream_shape){seed, 3000, 3, 8});
        int64_t ranges[RANGES][2];
        struct answer before[RANGES];
        choose_ranges(stream, ranges);
        for (int i = 0; i < RANGES; i++)
            before[i] = ask(stream, ranges[i]);
        for (int round = 0; round < 12; round++) {
            for (int i = 0; i < 1 + round * round / 2; i++) {
                take_at_random(stream, ANY_WINDOW("leaf AND kept = 2"), removal_drop_events);
                take_at_random(stream, ANY_WINDOW("NOT leaf AND kept = 1"), removal_coarsen);
            }
            bool forgets = seed > 1 && round > 2;
            if (forgets)
                take_at_random(stream, ANY_WINDOW("leaf AND kept > 0"), removal_forget);
            for (int i = 0; i < RANGES; i++) {
                struct answer after = ask(stream, ranges[i]);
                cr_assert(after.totals_are_whole || i > 0 || forgets);
                cr_assert(!after.totals_are_whole ||
                              memcmp(after.sums, before[i].sums, sizeof(after.sums)) == 0,
                          "seed %u, round %d, range %d", seed, round, i);
                cr_assert(!after.events_are_whole || after.events == before[i].events);
                cr_assert_geq(after.sums[STAT_TOTAL], 0, "seed %u, range %d", seed, i);
                unchanged += after.totals_are_whole;
                marked += !after.totals_are_whole;
            }
        }
        cr_assert(seed > 1 || EXECUTE(stream->database,
                                      "SELECT count(*) FROM window WHERE leaf AND level > 0"));
    }
    cr_assert(unchanged > 100 && marked > 100, "%d and %d", unchanged, marked);
}

#define COUNT_ROWS(table) rows += EXECUTE(stream->database, "SELECT count(*) FROM " #table);
#define NAME_TABLE(table) #table " "

Test(retention, age_takes_a_process_to_its_last_row_unless_it_is_pinned) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){7, 3000, 3, 8});
    struct database *database = stream->database;
    EXECUTE(database, "UPDATE process SET state = '" PROCESS_EXITED "'");
    EXECUTE(database, "UPDATE run SET end_ns = 1");
    int64_t chunks = EXECUTE(database, "SELECT count(*) FROM chunk"), rows = 0;
    for (int pinned = 1; pinned >= 0; pinned--) {
        cr_assert_eq(EXECUTE(database, "SELECT count(*) FROM chunk"), chunks);
        struct retention retention = {.max_age_ns = 1};
        database_begin_writing(database);
        retention_pin(database, 1, pinned);
        while (retention_step(&retention, database, g_get_real_time() * 1000 + 1000))
            cr_assert_eq(database->failure, 0, "%s", database->error.text);
        commit(database);
    }
    TABLES_OF_PROCESSES(COUNT_ROWS)
    COUNT_ROWS(process)
    COUNT_ROWS(run)
    cr_assert_eq(rows, 0);
    cr_assert_eq(EXECUTE(database, "SELECT max(abs(bytes)) FROM usage"), 0);
    QUERY(tables, database,
          "SELECT m.name || ' ' FROM sqlite_master m, pragma_table_info(m.name) c"
          " WHERE m.type = 'table' AND c.name = 'process'");
    while (rows_next(&tables))
        cr_assert_not_null(strstr(TABLES_OF_PROCESSES(NAME_TABLE), rows_text(&tables, 0)),
                           "TABLES_OF_PROCESSES lacks %s", rows_text(&tables, 0));
}

Test(retention, an_excerpt_adds_up_to_what_its_range_did) {
    for (uint32_t seed = 11; seed <= 14; seed++) {
        CLEANUP(stream_free)
        struct stream *stream = stream_new((struct stream_shape){seed, 2000, 3, 40});
        int64_t ranges[RANGES][2];
        choose_ranges(stream, ranges);
        g_autofree char *path = g_build_filename(stream->folder, "excerpt.db", NULL);
        for (int i = 0; i < RANGES / 2; i++, g_unlink(path)) {
            struct error err;
            CLEANUP(catalog_free)
            struct catalog *range = stream_select(stream, ranges[i][0], ranges[i][1]);
            struct answer expected = answer_of(range);
            CLEANUP(database_free) struct database *target = NULL;
            cr_assert_eq(database_open_for_writing(&target, path, &err), 0, "%s", err.text);
            EXECUTE(target, "PRAGMA journal_mode = OFF");
            cr_assert_eq(excerpt_write(range, target, NULL, &err), 0, "%s", err.text);
            CLEANUP(catalog_free) struct catalog *whole = NULL;
            cr_assert_eq(
                catalog_new(&whole, target, &(struct filter){.since = {.set = true}}, &err), 0);
            struct answer got = answer_of(whole);
            for (int sum = 0; sum < STAT_SUMS; sum++)
                cr_assert_eq(got.sums[sum], expected.sums[sum],
                             "seed %u, range %d, sum %d: %ld %ld", seed, i, sum,
                             (long)got.sums[sum], (long)expected.sums[sum]);
        }
    }
}

static void add_tracker_snapshot(struct stream *stream, int64_t time) {
    EXECUTE(stream->database, "INSERT INTO tracker_snapshot VALUES (NULL, ?, ?, 0, 0, 1, x'')",
            INTEGER(stream->process), INTEGER(time));
    cr_assert_eq(EXECUTE(stream->database, "SELECT count(*) FROM tracker_snapshot"), 1);
}

Test(retention, a_tracker_snapshot_that_is_stored_after_its_window_has_gone_goes_with_the_next) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){31, 3000, 3, 40});
    struct database *database = stream->database;
    const char *oldest = "SELECT id FROM window WHERE leaf AND kept > 0 ORDER BY after_chunk";
    database_begin_writing(database);
    removal_forget(database, EXECUTE(database, oldest));
    add_tracker_snapshot(stream, STREAM_START);
    removal_forget(database, EXECUTE(database, oldest));
    commit(database);
    cr_assert_eq(EXECUTE(database, "SELECT count(*) FROM tracker_snapshot"), 0);
}

Test(retention, a_sampled_process_that_is_merged_into_another_leaves_no_tracker_snapshot) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){32, 100, 3, 40});
    struct database *database = stream->database;
    database_begin_writing(database);
    add_tracker_snapshot(stream, STREAM_START);
    int64_t other = writer_start_process(
        database, 1, &(struct process_start){.name = "app", .command = "app", .clock = ""});
    cr_assert(sampled_writer_merge(database, stream->process, other, STREAM_START));
    commit(database);
    cr_assert_eq(EXECUTE(database, "SELECT count(*) FROM tracker_snapshot"), 0);
}
