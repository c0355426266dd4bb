#include "common.h"

#include <signal.h>

SAMPLING_SUITE(zones);

enum { STORED_FIBER_ENTER = 18 }; /* its bit in chunk.types */

static int64_t cpu_sum(yajl_val row) {
    return integer(row, "on_cpu_ns") + integer(row, "blocked_ns") + integer(row, "preempted_ns");
}

/* On a loaded machine a sleeper also waits for a CPU, so only the least that it blocks is known. */
Test(zones, one_that_sleeps_10_ms_and_spins_10_ms_shows_each) {
    run_ok(RECORD "-- zoned halves");
    yajl_val answer = ASK("query --sort blocked"), halves = row_named(answer, "halves");
    assert_between(integer(halves, "on_cpu_ns"), 95e6, 200e6);
    cr_assert_geq(integer(halves, "blocked_ns"), 95e6);
    cr_assert_lt(integer(row_named(answer, "sleep"), "on_cpu_ns"), 30e6);
    cr_assert_lt(integer(row_named(answer, "spin"), "blocked_ns"), 30e6);
    cr_assert_str_eq(string(row_at(answer, 2), "name"), "spin");
    for (size_t i = 0; i < 3; i++)
        assert_integer(row_at(answer, i), "total_ns", cpu_sum(row_at(answer, i)));
    cr_assert_str_eq(sql_cell("--db run.profd", "SELECT count(*) FROM zones WHERE duration_ns ="
                                                " on_cpu_ns + blocked_ns + preempted_ns"),
                     "30");
    cr_assert_str_eq(
        sql_cell("--db run.profd", "SELECT sum(blocked_ns) FROM zones WHERE name = 'halves'"),
        text("%lld", (long long)integer(halves, "blocked_ns")));
    const char *middle = sql_cell("--db run.profd", "SELECT CAST(avg(start_ns) AS INT) FROM zones");
    yajl_val late = row_named(ASK("query --by thread --since %sns", middle), "halves");
    assert_integer(late, "total_ns", cpu_sum(late));
}

Test(zones, where_picks_the_samples_inside_matching_calls) {
    run_ok(RECORD "-- zoned frame loose");
    yajl_val picked = ASK("samples --where level=1");
    assert_burnt(picked, "solve", 40);
    cr_assert_eq(samples_of(picked, "solve"), samples_of(ASK("samples --zone physics"), "solve"));
    cr_assert_eq(samples_of(picked, "paint") + samples_of(picked, "loose"), 0);
    cr_assert_eq(row_count(ASK("samples --where level=2")), 0);
}

Test(zones, sharing_a_cpu_shows_as_preempted) {
    run_ok("cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//'); " RECORD "-- taskset -c $cpu sh -c"
           " 'zoned @go frame frame >out & until grep -q awaiting out; do sleep 0.01; done;"
           " touch go; burner calls calls; wait'");
    yajl_val frame = row_named(ASK("query"), "frame");
    cr_assert_gt(integer(frame, "preempted_ns"), 40e6);
    cr_assert_gt(integer(frame, "preempted_ns"), integer(frame, "blocked_ns"));
}

Test(zones, each_sample_belongs_to_the_zone_that_was_open) {
    run_ok(RECORD "-- zoned loose frame");
    yajl_val physics = ASK("samples --zone physics"), frame = ASK("samples --zone frame");
    assert_burnt(physics, "solve", 40);
    cr_assert_eq(samples_of(physics, "paint") + samples_of(frame, "loose"), 0);
    yajl_val all = ASK("samples --thread game"), by_zone = ASK("samples --by zone");
    cr_assert_eq(samples_of(physics, "solve"), samples_of(all, "solve"));
    cr_assert_eq(samples_of(frame, "paint"), samples_of(all, "paint"));
    assert_integer(row_named(by_zone, "frame"), "total_samples", integer(frame, "samples"));
    cr_assert_geq(samples_of(by_zone, "(no zone)"), samples_of(all, "loose"));
    cr_assert_str_eq(sql_cell("--db run.profd", "SELECT group_concat(DISTINCT zone || thread)"
                                                " FROM samples WHERE name = 'paint'"),
                     "drawgame");
    yajl_val processes = ASK("processes");
    cr_assert_eq(row_count(processes), 1);
    assert_integer(row_at(processes, 0), "threads", 1);
}

Test(zones, a_fibers_zone_has_only_what_ran_on_it) {
    run_ok(RECORD "-- zoned fiber");
    yajl_val inside = ASK("samples --zone 'on fiber'"), zone = row_named(ASK("query"), "on fiber");
    assert_burnt(inside, "solve", 40);
    cr_assert_eq(samples_of(inside, "loose"), 0);
    assert_integer(zone, "running_ns", cpu_sum(zone));
}

Test(zones, a_late_range_learns_from_a_tracker_snapshot_which_fiber_is_running) {
    /* Under this cap, a window closes after little more than a megabyte. */
    run_ok("mkdir -p $XDG_CONFIG_HOME/profd &&"
           " printf '[store]\\nmax_size = 40M' >$XDG_CONFIG_HOME/profd/profd.conf");
    pid_t daemon = start_daemon();
    pid_t recorder = start("PROFD_ON_FULL=wait profctl record --sample -- zoned long-turn >out");
    wait_until("sqlite3 store.db 'SELECT 1 FROM tracker_snapshot' | grep 1 && grep awaiting out");
    run_ok("touch go");
    cr_assert_eq(finish(recorder, 0), 0);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    const char *late = sql_cell("--db store.db", "SELECT time_ns FROM messages");
    int64_t solving = samples_of(ask("samples --db store.db"), "solve");
    cr_assert_gt(solving, 0);
    /* The turn's start can then come only from the snapshot. */
    run_ok("sqlite3 store.db \"DELETE FROM extract; UPDATE chunk SET data = x'00'"
           " WHERE id = (SELECT min(id) FROM chunk WHERE types >> %d & 1)\"",
           STORED_FIBER_ENTER);
    yajl_val inside = ask("samples --db store.db --zone 'on fiber' --since %sns", late);
    assert_between(samples_of(inside, "solve"), solving - 1, solving);
    cr_assert_eq(samples_of(inside, "loose"), 0);
}

Test(zones, a_process_whose_first_zone_comes_late_is_still_one_process) {
    start_daemon();
    pid_t recorder = start("profctl record --sample -- zoned loose @go frame >out 2>err");
    wait_until("grep -q awaiting out");
    int64_t early = samples_of(ask("samples"), "loose");
    assert_between(early, 20, 80);
    run_ok("touch go");
    cr_assert_eq(finish(recorder, 0), 0);
    cr_assert_eq(row_count(ask("processes")), 1);
    cr_assert_eq(samples_of(ask("samples"), "loose"), early);
    assert_burnt(ask("samples --zone draw"), "paint", 40);
    assert_integer(row_named(ask("query"), "draw"), "count", 1);
}
