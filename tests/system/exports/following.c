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
