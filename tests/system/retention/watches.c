/* The flight recorder. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(watches);

/* Far above any pause that a loaded machine puts into a round. */
#define DEADLINE "2s"
#define SLOW "slow=2100"

Test(watches,
     one_slow_frame_among_thousands_leaves_one_kept_window_after_retention_has_turned_over) {
    /* Each run fits its ring, so no frame waits for the daemon. */
    start_configured_daemon("[store]\nmax_size = 40M");
    run_ok("profctl watch --frames --over " DEADLINE " --keep 2ms");
    pid_t neighbour = start("fill-store say=neighbour wait=go");
    wait_until("profctl processes | grep fill-store");
    run_ok("profctl record -- fill-store rounds=4000 say=before " SLOW
           " say=after rounds=6000; touch go");
    finish(neighbour, 0);
    run_ok("for run in 3 4; do profctl record -- fill-store rounds=22000; done");
    yajl_val misses = ask("misses");
    cr_assert_eq(row_count(misses), 1, "%s", notes(misses));
    assert_integer(row_at(misses, 0), "run", 2);
    cr_assert_str_eq(string(row_at(misses, 0), "events"), "kept");
    assert_contains(notes(misses), "1 of 53,998 frames named frame ran over");

    /* All that is left of the run is the windows that the kept time touches. */
    cr_assert_eq(number_in_run(2, "SELECT count(*) FROM zones WHERE name = 'stall'"), 1);
    assert_between(number_in_run(2, "SELECT count(*) FROM zones WHERE name = 'round'"), 1, 9000);
    cr_assert_str_eq(run_ok("sqlite3 -cmd '.timeout 9000' store.db 'SELECT DISTINCT kept,"
                            " end_ns >= keep_start_ns AND w.start_ns <= keep_end_ns FROM window w"
                            " JOIN miss USING (process) WHERE leaf ORDER BY 1'"),
                     "1|0\n2|1");
    cr_assert_eq(number_in_run(1, "SELECT count(*) FROM messages"), 1);

    yajl_val moment = ask("query --miss 1");
    cr_assert(boolean(moment, "exact"), "%s", notes(moment));
    cr_assert_str_eq(string(row_at(moment, 0), "name"), "stall");
    run_ok("profctl export --miss 1 --format profd -o miss.profd");
    cr_assert_eq(row_count(ask("runs --db miss.profd")), 2);
    cr_assert_eq(row_count(ask("misses --db miss.profd")), 1);
    cr_assert_str_eq(string(row_at(ask("query --db miss.profd"), 0), "name"), "stall");
    cr_assert_str_eq(string(row_at(ask("explain --miss 1"), 0), "name"), "stall");
}

Test(watches, every_miss_is_counted_and_few_are_listed_or_kept) {
    start_daemon();
    run_ok("profctl record -- fill-store late=5000");
    run_ok("profctl watch --zone 'sl?t' --over 500us --every 5s");
    run_ok("profctl watch --zone slot --over 99us --every 1h");
    run_ok("profctl watch --zone slot --over 0 --process other");
    run_ok("profctl record -- fill-store late=120000");
    yajl_val watches = ask("watch");
    assert_integer(row_at(watches, 0), "count", 120000);
    assert_integer(row_at(watches, 0), "misses", 120);
    assert_integer(row_at(watches, 0), "max_ns", 1000000);
    assert_integer(row_at(watches, 1), "misses", 120000);
    assert_integer(row_at(watches, 2), "count", 0);
    cr_assert_str_eq(run_ok("profctl misses --format json | jq -c '.rows | group_by(.watch) |"
                            " map([length, (map(select(.events == \"kept\")) | length)])'"),
                     "[[120,3],[100,1]]");
    assert_contains(notes(ask("misses")), "100 of those are listed");
}

Test(watches, a_watch_and_its_counts_outlive_the_daemon) {
    pid_t daemon = start_daemon();
    run_ok("profctl watch --zone slot --over 500us");
    pid_t program = start("env PROFD_ON_FULL=wait PROFD_MEMORY=256K fill-store late=3000 wait=go"
                          " late=200000 wait=end");
    wait_until("profctl misses | grep '3 of 3,000'");
    finish(daemon, SIGKILL);
    start_daemon();
    run_ok("touch go");
    wait_until("profctl misses | grep '203 of 203,000'");
    run_ok("touch end");
    finish(program, 0);
    run_ok("profctl watch --remove 1 && profctl record -- fill-store late=1000");
    cr_assert_eq(row_count(ask("watch")), 0);
    cr_assert_eq(row_count(ask("misses --run 2")), 0);
    cr_assert_gt(row_count(ask("misses --run 1")), 100);
}

Test(watches, the_configuration_sets_watches_and_a_reload_replaces_them) {
    pid_t daemon = start_configured_daemon("[watch radio]\nzone = slot\nover = 500 us");
    run_ok("profctl record -- fill-store late=2000");
    yajl_val watch = row_at(ask("watch"), 0);
    assert_integer(watch, "misses", 2);
    cr_assert_str_eq(string(watch, "source"), "configuration");
    assert_contains(run("profctl watch --remove 1").err, "configuration file");
    run_ok("sed -i 's/500 us/5ms/' $XDG_CONFIG_HOME/profd/profd.conf");
    kill(daemon, SIGHUP);
    wait_until("profctl watch | grep '5.00 ms'");
    cr_assert_eq(row_count(ask("watch")), 1);
}

Test(watches, a_function_is_watched_from_its_first_call) {
    start_daemon();
    run_ok("echo 'void rare(void) {} int main(void) { rare(); rare(); }' |"
           " cc -g -finstrument-functions -x c - -o plain");
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client cannot be preloaded into an ordinary program");
    run_ok("profctl watch --zone rare --over 1h && profctl record --functions -- ./plain");
    assert_integer(row_at(ask("watch"), 0), "count", 2);
}

Test(watches, bad_options_name_their_cause) {
    start_daemon();
    static const char *const cases[][2] = {
        {"watch --over 1ms", "needs --zone NAME or --frames"},
        {"watch --zone x", "needs a deadline"},
        {"watch --zone x --over 500", "--over takes a time with a unit"},
        {"watch --zone x --over 1ms --keep long", "--keep takes a time"},
        {"watch --zone x --over 1ms --every 3000w", "36 years at most"},
        {"watch --remove 1st", "--remove takes a whole number"},
        {"watch --remove 7", "there is no watch 7"},
        {"query --miss 3", "there is no miss 3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("profctl %s", cases[i][0]);
        cr_assert_eq(outcome.status, 2, "%s", cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
    }
    assert_contains(run_ok("profctl misses"), "Nothing is being watched");
}
