#include "cluster.h"

#include <signal.h>

SYSTEM_SUITE(clocks);

/* The wall clock of what follows is off by the seconds in the file `skew`. */
#define SKEWED                                                                                     \
    "LD_PRELOAD=$BUILD/tests/programs/fleet/skewed-clock.so"                                       \
    " ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "

static void set_skew(int seconds) {
    run_ok("echo %d >skew.new && mv skew.new skew", seconds);
}

static pid_t start_steady(void) {
    pid_t pid = start("steady 1 0 20000 >/dev/null");
    wait_until("test -e started-%d && profctl processes | grep running", pid);
    return pid;
}

static void stop_steady(pid_t pid) {
    finish(pid, SIGTERM);
    wait_until(ALL_HAVE_ENDED);
}

static void ship(void) {
    run_ok(SKEWED SHIP "--url $URL0 --zones --zone life");
}

static void assert_is_recent(pid_t pid) {
    yajl_val recent = ask("query --clickhouse $URL0 --process %d --since -10m", pid);
    assert_same_ranking(recent, ask("query --clickhouse $URL0 --process %d", pid));
    assert_integer(recent, "processes", 1);
    cr_assert_str_eq(
        server_says(
            "SELECT sum(n) FROM (SELECT countIf(abs(toInt64(end_time) - toInt64(now())) > 600)"
            " AS n FROM profd_windows UNION ALL SELECT countIf(abs(start_unix_ns / 1e9 -"
            " toInt64(now())) > 600) AS n FROM profd_zones)"),
        "0");
}

static void check_a_step_from(int skew) {
    set_skew(skew);
    pid_t running = start_steady();
    set_skew(0);
    ship();
    assert_is_recent(running);
    stop_steady(running);

    set_skew(skew);
    pid_t ends_after = start_steady();
    set_skew(0);
    stop_steady(ends_after);
    ship();
    assert_is_recent(ends_after);

    set_skew(skew);
    pid_t ends_before = start_steady();
    stop_steady(ends_before);
    set_skew(0);
    ship();
    assert_is_recent(ends_before);
}

static void check_a_clock_that_is_wrong_while_shipping(void) {
    set_skew(-3 * 86400);
    pid_t pid = start_steady();
    ship();
    assert_is_recent(pid);
    cr_assert_null(strstr(notes(ask("query --clickhouse $URL0 --process %d", pid)), "last seen"));
    stop_steady(pid);
    set_skew(0);
    ship();
    assert_is_recent(pid);
    set_skew(3600);
    assert_contains(run_ok(SKEWED "profctl query --clickhouse $URL0 --since -10m"), "life");
}

/* Here the skew stands for a recording that was made an hour before an excerpt of it. */
static void check_that_old_zones_stay_old(void) {
    set_skew(-3600);
    run_ok("export PROFD_DIR=$PWD/none; " SKEWED "profctl record -o old.profd -- ten-rounds &&"
           " profctl export --db old.profd --format profd --thread '*' -o part.profd &&"
           " for file in old part; do " SHIP "--url $URL0 --db $file.profd --host $file; done");
    assert_integer(ask("query --clickhouse $URL0 --process ten-rounds --since -70m --until -50m"),
                   "hosts", 2);
    cr_assert_eq(row_count(ask("query --clickhouse $URL0 --process ten-rounds --since -50m")), 0);
}

Test(clocks, zones_are_dated_when_they_ran_whatever_the_hosts_clock_did) {
    start_cluster(1);
    set_skew(0);
    start(SKEWED "profd --db store.db --ready-fd 3 3>ready 2>>daemon.log");
    wait_until("test -s ready");
    check_a_step_from(-3600);
    check_a_step_from(3600);
    check_a_clock_that_is_wrong_while_shipping();
    check_that_old_zones_stay_old();
}
