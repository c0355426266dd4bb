/* A machine's image may hold its store, so that many hosts go on from the same one. */
#include "cluster.h"

#include <signal.h>

SYSTEM_SUITE(copies);

static void ship_as(const char *store, const char *host) {
    const char *log = run_ok(SHIP "--url $URL0 --zones --db %s --host %s 2>&1", store, host);
    cr_assert_null(strstr(log, "took"), "%s", log);
}

static void record_in(const char *store, const char *command) {
    run_ok("rm -f ready");
    pid_t daemon = start("profd --dir copy --db %s --ready-fd 3 3>ready 2>>daemon.log", store);
    wait_until("test -s ready");
    run_ok("PROFD_DIR=$PWD/copy profctl record -- %s", command);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

static void assert_orders(const char *options, int hosts, int count) {
    yajl_val fleet = ask("query --clickhouse $URL0 %s", options);
    assert_integer(fleet, "hosts", hosts);
    assert_integer(row_named(fleet, "order"), "count", count);
    cr_assert(boolean(fleet, "exact"), "%s", notes(fleet));
}

static void check_what_the_copies_share_and_add(void) {
    record_in("a.db", "orders 7 100");
    ship_as("a.db", "a");
    record_in("a.db", "orders 30 100");
    run_ok("cp a.db b.db && cp a.db c.db");
    record_in("a.db", "orders 2000 100");
    record_in("b.db", "orders 100 100");
    for (int again = 0; again < 2; again++) {
        ship_as("a.db", "a");
        ship_as("b.db", "b");
        assert_orders("", 2, 2137);
        assert_orders("--host b", 1, 100);
    }
    /* A clone may keep the host's name, and a host may change its own. */
    record_in("c.db", "orders 10000 100");
    ship_as("c.db", "a");
    ship_as("b.db", "renamed");
    assert_orders("", 2, 12137);
    cr_assert_str_eq(server_says("SELECT count() FROM profd_zones FINAL WHERE name = 'order'"),
                     "12137");
}

static void assert_steady_is_the_originals(void) {
    yajl_val fleet = ask("query --clickhouse $URL0 --process steady");
    assert_same_ranking(fleet, ask("query --all"));
    assert_same_ranking(ask("query --clickhouse $URL0 --host original"), ask("query --all"));
    assert_integer(fleet, "processes", 1);
    cr_assert(boolean(fleet, "exact"), "%s", notes(fleet));
}

/* The copy has the start of the process, and its daemon closes the window there. */
static void check_a_process_that_ran_while_it_was_copied(void) {
    record_in("store.db", "true");
    run_ok("cp store.db namesake.db");
    start_daemon();
    pid_t running = start("steady 1 0 20000 >/dev/null");
    wait_until("test -e started-%d && profctl query --format json | jq -e '.rows != []'", running);
    run_ok("sqlite3 -cmd '.timeout 9000' store.db \"VACUUM INTO 'early.db'\"");
    record_in("early.db", "odd-names own");
    ship_as("early.db", "early");
    assert_same_ranking(ask("query --clickhouse $URL0 --process steady"),
                        ask("query --db early.db --run 2"));

    ship_as("store.db", "original");
    run_ok(SHIP "--url $URL0 --db namesake.db --host original");
    finish(running, SIGTERM);
    wait_until(ALL_HAVE_ENDED);
    ship_as("store.db", "original");
    assert_steady_is_the_originals();
    ship_as("early.db", "early");
    assert_steady_is_the_originals();
}

/* Release 0.1 had the store's id itself in the column `store`. */
static void check_rows_of_the_first_release(void) {
    record_in("old.db", "orders 40 100");
    ship_as("old.db", "old");
    server_says("CREATE DATABASE old");
    const char *id = run_ok("sqlite3 old.db \"SELECT printf('%%u', id) FROM store\"");
    for (const char *const *table = (const char *[]){"processes", "windows", NULL}; *table; table++)
        run_ok("curl -sSf $URL0 -d 'CREATE TABLE old.profd_%1$s AS default.profd_%1$s' &&"
               " curl -sSf $URL0 -d \"SELECT * FROM profd_%1$s WHERE host = 'old'\" |"
               " sed 's/^[0-9]*/%2$s/' |"
               " curl -sSf \"$URL0/?query=INSERT+INTO+old.profd_%1$s+FORMAT+TSV\" --data-binary @-",
               *table, id);
    record_in("old.db", "orders 2 100");
    setenv("URL0", text("%s/?database=old", getenv("URL0")), 1);
    ship_as("old.db", "old");
    assert_orders("", 1, 42);
}

Test(copies, each_process_counts_once_whichever_copies_of_a_store_ship_it) {
    start_cluster(1);
    check_what_the_copies_share_and_add();
    check_a_process_that_ran_while_it_was_copied();
    check_rows_of_the_first_release();
}
