#include "cluster.h"

#include <signal.h>

SYSTEM_SUITE(outages);

enum { HOSTS = 3 };

static pid_t start_shipper(int host) {
    return start("PROFD_DIR=$PWD/run%d " SHIP "--url $URL0,$URL1 --cluster fleet --host web%d"
                 " --follow --interval 500ms --zones --zone 'life' 2>>shipper%d.log",
                 host, host, host);
}

static pid_t start_hosts_daemon(int host) {
    run_ok("rm -f ready");
    pid_t pid =
        start("profd --dir run%d --db store%d.db --ready-fd 3 3>ready 2>>daemon.log", host, host);
    wait_until("test -s ready");
    return pid;
}

/* Each process goes to a shard at random, so this many are sure to reach both. */
#define MANY_PROCESSES "sh -c 'for i in $(seq 30); do odd-names brief; done'"

static void record_on_each(const char *command) {
    for (int host = 0; host < HOSTS; host++)
        run_ok("PROFD_DIR=$PWD/run%d profctl record -- %s", host, command);
}

static void wait_for_orders(int count) {
    wait_until("sleep 0.3; profctl query --clickhouse $URL0 --format csv | grep '^order,,0,%d,'",
               count);
}

static yajl_val ask_host(int host) {
    setenv("PROFD_DIR", text("run%d", host), 1);
    return ask("query --all");
}

static void assert_fleet_is_the_sum_of_its_hosts(void) {
    yajl_val fleet = ask("query --clickhouse $URL1"), hosts[HOSTS];
    assert_integer(fleet, "hosts", HOSTS);
    cr_assert(boolean(fleet, "exact"), "%s", notes(fleet));
    for (int host = 0; host < HOSTS; host++)
        assert_same_ranking(ask("query --clickhouse $URL0 --host web%d", host),
                            hosts[host] = ask_host(host));
    cr_assert_eq(row_count(fleet), row_count(hosts[0]));
    for (size_t i = 0; i < row_count(fleet); i++)
        for (const char *const *key = (const char *[]){"count", "total_ns", "self_ns", NULL}; *key;
             key++) {
            int64_t sum = 0;
            for (int host = 0; host < HOSTS; host++)
                sum += integer(row_named(hosts[host], string(row_at(fleet, i), "name")), *key);
            assert_integer(row_at(fleet, i), *key, sum);
        }
}

Test(outages, three_hosts_add_up_exactly_through_a_killed_shard_and_a_killed_shipper) {
    pid_t shard = start_cluster(2), daemons[HOSTS], shippers[HOSTS], services[HOSTS];
    for (int host = 0; host < HOSTS; host++) {
        daemons[host] = start_hosts_daemon(host);
        services[host] = start("PROFD_DIR=$PWD/run%d steady 2 0 20000 >/dev/null", host);
        shippers[host] = start_shipper(host);
    }
    record_on_each("orders 500 1000");
    wait_for_orders(1500);

    run_ok("truncate -s 0 shipper?.log");
    finish(shard, SIGKILL);
    record_on_each("orders 700 2000");
    record_on_each(MANY_PROCESSES);
    run_ok("PROFD_DIR=$PWD/run0 profctl record -- steady 1 900000");
    wait_until("sleep 0.1; grep -q 'will be tried again' shipper0.log");
    cr_assert_eq(run("profctl query --clickhouse $URL0").status, 2, "half an answer is none");
    finish(shippers[2], SIGKILL);
    start_shard(1);
    wait_until("sleep 0.1; grep -q 'shipping again' shipper0.log");
    finish(shippers[1], SIGKILL);
    finish(daemons[0], SIGKILL);
    start_hosts_daemon(0);
    wait_until("sleep 0.1; PROFD_DIR=$PWD/run0 profctl processes --all | grep running");
    record_on_each("orders 300 3000");
    shippers[1] = start_shipper(1);
    shippers[2] = start_shipper(2);

    /* One dies inside its zones. A shipper that is told to stop ships once more. */
    for (int host = 0; host < HOSTS; host++) {
        finish(services[host], host == 1 ? SIGKILL : SIGTERM);
        wait_until("sleep 0.05; PROFD_DIR=$PWD/run%d " ALL_HAVE_ENDED, host);
    }
    wait_for_orders(4500);
    for (int host = 0; host < HOSTS; host++)
        cr_assert_eq(finish(shippers[host], SIGTERM), 0);
    assert_fleet_is_the_sum_of_its_hosts();
    assert_between(
        g_ascii_strtoll(
            server_says("SELECT count() FROM profd_windows_local FINAL WHERE name = 'brief'"), NULL,
            10),
        1, 89);
    cr_assert_str_eq(server_says("SELECT toString(state) AS how, count() FROM profd_zones FINAL"
                                 " GROUP BY how ORDER BY how"),
                     "closed\t5\nopen\t2");
}

static void ship_through_fault(const char *fault) {
    run_ok("echo %s >gateway.fault", fault);
    struct outcome outcome = run(SHIP "--url $GATEWAY --zones");
    cr_assert_eq(outcome.status, 2, "%s", fault);
    assert_contains(outcome.err, "answered 502: the gateway lost its way");
    run_ok("rm gateway.fault");
}

static void check_rows_stored_twice_or_in_part(void) {
    run_ok("profctl record -- odd-names $(seq 1000 1999)");
    ship_through_fault("forget profd_windows");
    ship_through_fault("half profd_zones");
    cr_assert_str_eq(server_says("SELECT count() FROM profd_zones FINAL"), "500");
    ship_through_fault("refuse profd_processes");
    assert_contains(run(SHIP "--url $GATEWAY --zones").err,
                    "1,000 summaries and 1,000 single zones");
    cr_assert_gt(g_ascii_strtoll(server_says("SELECT count() FROM profd_windows"), NULL, 10), 2000);
    assert_same_ranking(ask("query --clickhouse $URL0"), ask("query"));
    cr_assert_str_eq(
        server_says("SELECT count(), sum(duration_ns) FROM profd_zones FINAL FORMAT CSV"),
        run_ok("profctl sql 'SELECT count(*), sum(duration_ns) FROM zones' --format csv |"
               " tail -n 1 | tr -d '\\r'"));
    assert_contains(run(SHIP "--url $GATEWAY --zones").err, "already had all");
}

/* "waiting" is shipped with an open window that, once closed, knows nothing of it. */
static void check_a_running_process(void) {
    pid_t pid = start("PROFD_ON_FULL=wait bursts >bursts.log");
    for (int64_t bursts = 1; bursts <= 2; bursts++) {
        if (bursts > 1)
            kill(pid, SIGUSR1);
        wait_until("sleep 0.05; test $(wc -l <bursts.log) = %d", (int)bursts);
        run_ok(SHIP "--url $URL0");
        yajl_val fleet = ask("query --clickhouse $URL0 --process bursts");
        assert_integer(row_named(fleet, "work"), "count", bursts * 1600000);
        assert_integer(row_named(fleet, "waiting"), "count", 1);
        assert_integer(row_named(fleet, "waiting"), "open", 1);
    }
    finish(pid, SIGTERM);
    wait_until("sleep 0.05; " ALL_HAVE_ENDED);
    run_ok(SHIP "--url $URL0");
    assert_same_ranking(ask("query --clickhouse $URL0"), ask("query --all"));
}

static void check_a_server_that_lost_its_tables(void) {
    pid_t shipper = start(SHIP "--url $GATEWAY --follow --interval 50ms 2>shipper.log");
    run_ok("echo refuse profd_windows >gateway.fault; rm gateway.faults; profctl record -- "
           "ten-rounds");
    wait_until("sleep 0.1; test -s gateway.faults");
    int64_t first = g_get_monotonic_time();
    run_ok("rm gateway.faults");
    wait_until("sleep 0.1; test $(wc -l <gateway.faults) -ge 3");
    cr_assert_gt(g_get_monotonic_time() - first, 700000, "it did not back off");
    server_says("DROP TABLE profd_processes");
    server_says("DROP TABLE profd_windows");
    run_ok("rm gateway.fault");
    cr_assert_eq(finish(shipper, SIGTERM), 0);
    cr_assert_str_eq(run_ok("grep -c 'lost its way' shipper.log"), "1");
    assert_same_ranking(ask("query --clickhouse $URL0"), ask("query --all"));
}

static void check_a_server_that_buffers_inserts(void) {
    run_ok("touch gateway.async && profctl record -o buffered.profd -- ten-rounds && " SHIP
           "--db buffered.profd --url $GATEWAY/?wait_for_async_insert=0 --host buffered");
    assert_same_ranking(ask("query --clickhouse $URL0 --host buffered"),
                        ask("query --db buffered.profd"));
}

static void check_a_store_that_lost_its_last_commits(void) {
    run_ok("profctl record -o cut.profd -- ten-rounds && " SHIP
           "--db cut.profd --url $URL0 --host cut");
    run_ok("profctl record -o later.profd -- orders 5 100 && sqlite3 later.profd"
           " \"UPDATE store SET id = $(sqlite3 cut.profd 'SELECT id FROM store')\"");
    run_ok(SHIP "--db later.profd --url $URL0 --host cut");
    assert_same_ranking(ask("query --clickhouse $URL0 --host cut --process orders"),
                        ask("query --db later.profd"));
}

Test(outages, nothing_counts_twice_however_often_it_is_sent) {
    start_cluster(1);
    start_gateway("http", "");
    start_daemon();
    assert_contains(run(SHIP "--url $URL0").err, "no process to ship");
    server_says("SYSTEM STOP MERGES");
    check_rows_stored_twice_or_in_part();
    check_a_running_process();
    check_a_server_that_lost_its_tables();
    check_a_server_that_buffers_inserts();
    check_a_store_that_lost_its_last_commits();
}
