/* Tracker snapshots, which let a scan start near its range. */
#include "harness.h"

SYSTEM_SUITE(snapshots);

#define LATE " --db store.db --since 3.8ms"

Test(snapshots, they_change_no_answer_and_no_export) {
    run_ok("/usr/bin/python3 -B $SOURCE/tests/system/analysis/snapshots.py 1 2 3");
}

static void spoil_first_chunk(const char *store) {
    run_ok("sqlite3 %s \"UPDATE chunk SET data = x'00' WHERE id = 1\"", store);
}

static bool meets_damage(const char *command) {
    return strstr(run("profctl %s 2>&1", command).out, "damaged");
}

Test(snapshots, a_late_range_does_not_read_the_start_of_the_run) {
    static const char *const readers[] = {"frames",
                                          "locks",
                                          "memory",
                                          "flows",
                                          "fibers",
                                          "sql 'SELECT count(*) FROM spans'",
                                          "export --format perfetto -o trace"};
    run_ok("random-store store.db 1");
    spoil_first_chunk("store.db");
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        cr_assert(meets_damage(text("%s --db store.db", readers[i])), "%s", readers[i]);
        cr_assert_not(meets_damage(text("%s" LATE, readers[i])), "%s", readers[i]);
    }
}

Test(snapshots, a_tracker_with_too_much_open_is_left_out_and_still_gives_the_right_answer) {
    const char *levels = "profctl export --format chrome" LATE " | grep '\"ph\":\"C\"' | md5sum";
    run_ok("random-store store.db 1 70000");
    cr_assert_str_eq(
        run_ok("sqlite3 store.db 'SELECT count(DISTINCT types) FROM tracker_snapshot'"), "2");
    const char *with_them = run_ok("%s", levels);
    run_ok("sqlite3 store.db 'DELETE FROM tracker_snapshot'");
    cr_assert_str_eq(run_ok("%s", levels), with_them);
}

Test(snapshots, a_damaged_one_gives_way_to_an_earlier_one) {
    const char *question = "profctl locks --format csv" LATE " | cut -d, -f1-8 | sort";
    run_ok("random-store store.db 2");
    const char *before = run_ok("%s", question);
    run_ok("sqlite3 store.db \"UPDATE tracker_snapshot SET data = x'00' WHERE id %% 4\"");
    cr_assert_str_eq(run_ok("%s", question), before);
}

Test(snapshots, frames_keep_their_numbers_when_retention_takes_the_start) {
    const char *numbers = "profctl frames --by frame --db store.db --format json %s | jq -c"
                          " '[.rows[] | select(.start_ns > 3.8e6) | [.start_ns, .number]] | sort'";
    run_ok("random-store store.db 3");
    const char *before = run_ok(numbers, "");
    cr_assert_gt(strlen(before), 20);
    run_ok("for window in $(sqlite3 store.db 'SELECT id FROM window WHERE leaf LIMIT 20'); do"
           " coarsen store.db $window; done");
    cr_assert_str_eq(run_ok(numbers, ""), before);
    cr_assert_str_eq(run_ok(numbers, "--since 3.8ms"), before);
    cr_assert(boolean(ask("frames" LATE), "exact"));
}

#define FRAME_TIMES                                                                                \
    "profctl frames --by frame --db store.db --format json %s | jq -c '[.exact,"                   \
    " (.rows | map([.start_ns, .start_ns + .duration_ns] | select(%s)) | sort)]'"

/* Returns where the gap ends, as a time in the run. */
static const char *drop_windows(int first, int last) {
    const char *windows =
        text("FROM window WHERE leaf AND last_chunk BETWEEN %d AND %d", first, last);
    run_ok("for window in $(sqlite3 store.db 'SELECT id %s'); do coarsen store.db $window; done",
           windows);
    return run_ok("sqlite3 store.db 'SELECT max(end_ns) - 1000000000 %s'", windows);
}

Test(snapshots, a_frame_that_began_before_a_gap_is_in_an_exact_answer_after_it) {
    run_ok("random-store store.db 3 && cp store.db whole.db");
    const char *gap_end = drop_windows(40, 40), *late = text("--since $((%s + 1))ns", gap_end);
    const char *after = run_ok(FRAME_TIMES, late, "true");
    run_ok("cp whole.db store.db");
    cr_assert_str_eq(after, run_ok(FRAME_TIMES, late, "true"));
}

/* Retention may take a window while the indexer reads it. */
static const char *store_snapshots_after_retention(void) {
    run_ok("random-store store.db 3 && cp store.db whole.db");
    const char *gap_end = drop_windows(30, 50);
    run_ok("sqlite3 store.db \"ATTACH 'whole.db' AS whole; DELETE FROM tracker_snapshot;"
           " INSERT INTO tracker_snapshot SELECT * FROM whole.tracker_snapshot"
           " WHERE last_chunk <= 40\"");
    return gap_end;
}

Test(snapshots, one_inside_a_gap_starts_no_frame_that_ends_after_it) {
    const char *gap_end = store_snapshots_after_retention();
    const char *crosses = text(".[0] < %s and .[1] > %s", gap_end, gap_end);
    cr_assert_str_eq(run_ok(FRAME_TIMES, "", crosses), "[false,[]]");
    cr_assert_str_eq(run_ok(FRAME_TIMES, text("--since %sns", gap_end), crosses), "[false,[]]");
}

Test(snapshots, none_outlasts_the_events_of_a_process_that_has_ended) {
    run_ok("random-store store.db 3 && coarsen store.db");
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT count(*) FROM tracker_snapshot'"), "0");
}

Test(snapshots, a_tracker_that_meets_too_many_call_paths_is_left_out) {
    run_ok("random-store store.db 1 0 1500");
    cr_assert_str_eq(
        run_ok("sqlite3 store.db 'SELECT count(DISTINCT types) FROM tracker_snapshot'"), "2");
}

Test(snapshots, a_copy_and_an_import_get_theirs) {
    const char *count = "sqlite3 %s 'SELECT count(*) > 0 FROM tracker_snapshot'";
    run_ok("random-store store.db 4 && sqlite3 store.db 'DELETE FROM tracker_snapshot' &&"
           " profctl export --format profd --db store.db -o copy.db");
    cr_assert_str_eq(run_ok(count, "copy.db"), "1");
    /* Random values take room, and a snapshot is due after a megabyte. */
    run_ok(
        "/usr/bin/python3 -c \"import json, random; print(json.dumps([dict(ph='C', name='a', pid=1,"
        " ts=i, args=dict(v=random.random())) for i in range(200000)]))\" >trace.json &&"
        " profctl import trace.json -o imported.db");
    cr_assert_str_eq(run_ok(count, "imported.db"), "1");
}
