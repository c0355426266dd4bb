#include "cluster.h"

#include <signal.h>

SYSTEM_SUITE(retention);

static pid_t start_daemon_with(const char *settings) {
    run_ok("mkdir -p $XDG_CONFIG_HOME/profd && printf '[store]\\n%s\\n' "
           ">$XDG_CONFIG_HOME/profd/profd.conf",
           settings);
    return start_daemon();
}

static bool has_leaf(const char *condition) {
    return run_ok("sqlite3 -cmd '.timeout 9000' store.db 'SELECT 1 FROM window WHERE leaf AND %s'",
                  condition)[0];
}

/* The windows arrive and their mark does not. Then their events go, and they are merged. */
static void check_merged_windows(void) {
    pid_t daemon = start_daemon_with("max_size = 4M");
    setenv("PROFD_MEMORY", "256K", 1);
    run_ok("profctl record -- orders 1200 1000 500");
    cr_assert_not(has_leaf("level > 0"));
    run_ok("echo refuse profd_processes >gateway.fault");
    pid_t shipper = start(SHIP "--url $GATEWAY --follow 2>/dev/null");
    wait_until("sleep 0.1; test -s gateway.faults");
    finish(shipper, SIGKILL);
    finish(daemon, SIGTERM);
    run_ok("coarsen store.db");
    cr_assert(has_leaf("level > 0"));
    run_ok(SHIP "--url $URL0 --db store.db --run 1");
    yajl_val fleet = ask("query --clickhouse $URL0 --zone '*[r7]*'");
    assert_same_ranking(fleet, ask("query --db store.db --run 1 --zone '*[r7]*'"));
    assert_integer(row_named(fleet, "order"), "count", 1200);
    cr_assert(boolean(fleet, "exact"));
    assert_contains(run(SHIP "--url $URL0 --db store.db --run 1 --zones").err,
                    "retention took single zones of orders");
}

static void check_removed_processes(void) {
    pid_t running = start("steady 1 0 50000 >/dev/null");
    wait_until("test -e started-%d", running);
    run_ok(SHIP "--url $URL0 --host removing");
    cr_assert(boolean(ask("query --clickhouse $URL0 --host removing"), "exact"));
    finish(running, SIGTERM);
    run_ok("profctl record -- sh -c 'odd-names a; odd-names b'");
    wait_until(ALL_HAVE_ENDED);
    run_ok("profctl rm --all");
    const char *log = run(SHIP "--url $URL0 --host removing").err;
    assert_contains(log, "took 2 whole processes before they could be shipped");
    assert_contains(log, "took the rest of steady");
    cr_assert_null(strstr(run(SHIP "--url $URL0 --host removing").err, "took"), "it is said once");
    yajl_val fleet = ask("query --clickhouse $URL0 --host removing");
    cr_assert_not(boolean(fleet, "exact"));
    assert_contains(notes(fleet), "took data of at least 2 processes on removing");
}

/* "life" is open in the first shipment, and ends after the stretch that is taken. */
static void check_forgotten_windows(void) {
    pid_t running = start("PROFD_ON_FULL=wait steady 1 0 50000 2000 >/dev/null");
    wait_until("test -e started-%d", running);
    cr_assert_null(strstr(run_ok(SHIP "--url $URL0 --host ageing 2>&1"), "took"));
    wait_until("sleep 0.1; sqlite3 store.db 'SELECT 1 FROM window WHERE kept = 0 AND last_chunk > "
               "%s' | grep 1",
               run_ok("sqlite3 store.db 'SELECT max(id) FROM chunk'"));
    run_ok("profctl pin $(sqlite3 store.db 'SELECT max(id) FROM run')");
    finish(running, SIGTERM);
    wait_until(ALL_HAVE_ENDED);
    assert_contains(run(SHIP "--url $URL0 --host ageing").err, "took summaries of steady");
    yajl_val fleet = ask("query --clickhouse $URL0 --host ageing");
    assert_integer(row_named(fleet, "life"), "count", 1);
    cr_assert_not(boolean(fleet, "exact"));
}

static void check_folded_names(void) {
    run_ok("profctl record -- fill-store users=10000 && " SHIP "--url $URL0 --host folding");
    yajl_val fleet = ask("query --clickhouse $URL0 --host folding --zone 'GET /user/9999'");
    cr_assert_not(boolean(fleet, "exact"));
    assert_contains(notes(fleet), "folded into their sites for 1 process on folding");
}

Test(retention, what_it_merges_counts_once_and_what_it_takes_is_reported) {
    start_cluster(1);
    start_gateway("http", "");
    check_merged_windows();
    run_ok("rm store.db");
    pid_t daemon = start_daemon();
    check_folded_names();
    finish(daemon, SIGTERM);
    run_ok("rm store.db");
    daemon = start_daemon();
    check_removed_processes();
    finish(daemon, SIGTERM);
    run_ok("rm store.db");
    start_daemon_with("max_size = 4M\\nmax_age = 1s");
    check_forgotten_windows();
}
