/* A follower lets go of the processes that have ended. */
#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(following);

/* every-kind exits in a zone, and only the end of such a zone has a "state". */
static void wait_until_closed(int count) {
    wait_until("test $(grep -ao state trace | wc -l) = %d", count);
}

Test(following, a_process_is_finished_when_it_ends_and_still_counts_in_the_report) {
    start_daemon();
    run_ok("profctl record -- odd-names first");
    pid_t follower = start("profctl export --format perfetto --follow --all -o trace 2>log");
    wait_until("test -s trace");
    run_ok("forger wild-head; profctl record -- every-kind");
    wait_until_closed(1);
    run_ok("profctl record -- sh -c 'every-kind; every-kind'");
    wait_until_closed(3);
    cr_assert_eq(finish(follower, SIGINT), 0);
    wait_until_closed(3);
    assert_contains(read_file("log"), "never ended: 6.");
    assert_contains(read_file("log"), "Inexact: the recording of forged");
}

static void assert_title_is_that_of_a_later_export(const char *filters) {
    run_ok("profctl export --format perfetto %s -o later 2>later.log", filters);
    cr_assert_str_eq(run_ok("grep exported log"), run_ok("grep exported later.log"));
}

Test(following, the_title_counts_every_run_process_zone_and_loss) {
    pid_t daemon = start_daemon();
    run_ok("profctl record -- odd-names first");
    pid_t follower = start("profctl export --format perfetto --follow --all -o trace 2>log");
    wait_until("test -s trace");
    run_ok("kill -STOP %1$d; PROFD_MEMORY=64K tracy-limits names 30000; kill -CONT %1$d", daemon);
    run_ok("profctl record -- sh -c 'every-kind; every-kind'");
    wait_until_closed(2);
    run_ok("profctl record -- every-kind");
    cr_assert_eq(finish(follower, SIGINT), 0);
    assert_contains(read_file("log"), "exported 4 runs; 5 processes; ");
    cr_assert_null(strstr(read_file("log"), "; 0 lost"));
    assert_title_is_that_of_a_later_export("--all");
}

Test(following, the_title_of_one_run_is_as_of_its_end) {
    start_daemon();
    pid_t program = start(
        "profctl record -- sh -c 'every-kind; until test -e go; do sleep 0.05; done; ten-rounds'");
    wait_until("profctl query | grep step");
    pid_t follower = start("profctl export --format perfetto --follow -o trace 2>log");
    wait_until("test -s trace");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    cr_assert_eq(finish(follower, 0), 0);
    assert_contains(read_file("log"), "; 3 processes; ");
    assert_title_is_that_of_a_later_export("");
}

Test(following, functions_are_named_though_their_events_are_stored_first) {
    start_daemon();
    run_ok("odd-names first");
    pid_t follower = start("profctl export --format perfetto --follow --all -o trace");
    wait_until("test -s trace");
    run_ok("for _ in $(seq 10); do traced-orders 0 0; sleep 0.1; done");
    cr_assert_eq(finish(follower, SIGINT), 0);
    const char *names = "--format csv 'SELECT name, count(*) FROM zones GROUP BY 1'";
    run_ok("profctl import trace -o back.profd");
    cr_assert_str_eq(run_ok("profctl sql --db back.profd %s", names),
                     run_ok("profctl sql --all %s", names));
    assert_contains(run_ok("profctl sql --all %s", names), "\nmain,10");
}
