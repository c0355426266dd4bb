#include "cluster.h"

SYSTEM_SUITE(answers);

#define FLEET "--clickhouse $GATEWAY "
#define ODD_NAME "x'); DROP TABLE profd_windows; -- \\ [1]*\n\t\u00e9"

static void check_that_they_are_the_local_ones(void) {
    setenv("ODD", ODD_NAME, 1);
    run_ok("export PROFD_LABELS=\"team=o'brien\"; profctl record -- sh -c 'ten-rounds; every-kind;"
           " own-timelines; odd-names \"$ODD\" \"$ODD too\"; PROFD_MIN_DURATION=1ms orders 9 500'");
    run_ok("profctl record -- traced-orders 0 0");
    run_ok(SHIP "--url $GATEWAY --zones --host \"o'host\"");
    for (const char *const *options =
             (const char *[]){"", "--top 3", "--top 4 --sort p99", "--zone 'o*'", "--zone \"$ODD\"",
                              "--process ten-rounds --top 2 --sort total", NULL};
         *options; options++)
        assert_same_ranking(ask("query " FLEET "%s", *options), ask("query --all %s", *options));
    assert_integer(row_named(ask("query " FLEET "--host \"o'h*\" --label \"team=o'brien\""
                                 " --by team --zone \"$ODD\" --top 1"),
                             ODD_NAME),
                   "count", 1);
    cr_assert_eq(run("grep -E 'DROP|brien|o.host|team|ten-rounds' gateway.log").status, 1);
    cr_assert_str_eq(
        server_says("SELECT count(), sum(duration_ns), sum(self_ns), sum(depth) FROM profd_zones"
                    " FINAL WHERE state != 'span' FORMAT CSV"),
        run_ok("profctl sql 'SELECT count(*), sum(duration_ns), sum(self_ns), sum(depth) FROM"
               " zones' --all --format csv | tail -n 1 | tr -d '\\r'"));
}

static void ship_host(const char *host, const char *version, int rounds, int charge_ns) {
    run_ok("profctl record -o %s.profd --label version=%s --label rack=7 -- orders %d %d && " SHIP
           "--db %s.profd --url $URL0 --host %s --zones",
           host, version, rounds, charge_ns, host, host);
}

static void check_groups(void) {
    yajl_val by_host = ask("query " FLEET "--by host --zone charge --label rack=7 --top 9");
    cr_assert_eq(row_count(by_host), 7);
    assert_integer(by_host, "hosts", 7);
    assert_integer(find_row(by_host, "host", "old1"), "count", 3000);
    assert_between(integer(find_row(by_host, "host", "new1"), "p50_ns"), 130000, 133000);
    yajl_val by_version = ask("query " FLEET "--by label:version --zone charge --top 9");
    assert_integer(find_row(by_version, "labels", "version=1.3"), "count", 9000);
    assert_integer(find_row(by_version, "labels", "version=1.4"), "count", 400);
    assert_integer(find_row(by_version, "labels", ""), "count", 9);
    assert_between(integer(find_row(by_version, "labels", "version=1.4"), "p99_ns"), 130000,
                   134000);
    cr_assert(find_row(ask("query " FLEET "--by label"), "labels", "version=1.4,rack=7"));
    cr_assert(find_row(ask("query " FLEET "--by process"), "process", "ten-rounds"));

    /* 400 slow calls among 9,800 move the p99 and not the p90. */
    yajl_val merged = row_named(ask("query " FLEET "--label rack=7"), "charge");
    assert_between(integer(merged, "p90_ns"), 100000, 103000);
    assert_between(integer(merged, "p99_ns"), 130000, 134000);
}

static void check_empty_answers(void) {
    assert_contains(notes(ask("query " FLEET "--host nowhere")), "No host matches 'nowhere'");
    assert_contains(notes(ask("query " FLEET "--zone nothing")), "No zone matches 'nothing'");
    assert_contains(notes(ask("query " FLEET "--label rack=8")), "No process has the label rack=8");
    assert_contains(notes(ask("query " FLEET "--until -1h")), "range of time");
    assert_same_ranking(ask("query " FLEET "--since -1h"), ask("query " FLEET));
    assert_contains(run("profctl query " FLEET "--by colour").err, "keys are: rack team version");
}

static const char *manuals_query(const char *start) {
    return server_says(run_ok("sed -n '/^%s/,/;$/p' $SOURCE/docs/fleet.md", start));
}

static void check_the_manual(void) {
    assert_contains(manuals_query("SELECT toStartOfMinute"), "\t1");
    assert_contains(manuals_query("SELECT duration_ns"), "\tnew2\tversion=1.4,rack=7");
    g_auto(GStrv) columns = g_strsplit(
        server_says("SELECT name FROM system.columns WHERE database = 'default'"), "\n", -1);
    cr_assert_gt(g_strv_length(columns), 50);
    const char *manual = run_ok("cat $SOURCE/docs/fleet.md");
    for (char **column = columns; *column; column++)
        cr_expect(strstr(manual, text("`%s`", *column)), "%s is not in the manual", *column);
}

static int gate(const char *new, const char *rule) {
    return run("profctl diff " FLEET "version=1.3 %s --zone charge --fail-if '%s'", new, rule)
        .status;
}

static void check_canaries(void) {
    cr_assert_eq(gate("version=1.4", "p99>10%"), 1);
    cr_assert_eq(gate("version=1.4", "self>10%"), 1, "fewer calls hid a slower one");
    cr_assert_eq(gate("version=1.5", "p99>10%"), 0);
    cr_assert_eq(gate("version=1.5", "count>10%"), 3);
    cr_assert_eq(gate("version=9", "p99>10%"), 3);
    run_ok("PROFD_LABELS=version=1.5 PROFD_ON_FULL=drop PROFD_MEMORY=64K profctl record --"
           " orders 300000 100 && " SHIP "--url $URL0");
    int64_t lost = integer(ask("query"), "lost");
    cr_assert_gt(lost, 0);
    yajl_val lossy = ask("query " FLEET "--label version=1.5");
    assert_integer(lossy, "lost", lost);
    cr_assert_not(boolean(lossy, "exact"));
    cr_assert_eq(gate("version=1.5", "p99>10%"), 3);
}

Test(answers, a_fleet_is_ranked_like_one_store_and_compared_by_label) {
    start_cluster(1);
    start_gateway("http", "");
    start_daemon();
    assert_contains(run("profctl query " FLEET).err, "nothing has been shipped");
    check_that_they_are_the_local_ones();
    for (int i = 1; i <= 3; i++)
        ship_host(text("old%d", i), "1.3", 3000, 100000 + 100 * i);
    for (int i = 1; i <= 2; i++) {
        ship_host(text("new%d", i), "1.4", 200, 130000 + 100 * i);
        ship_host(text("same%d", i), "1.5", 200, 100000 + 100 * i);
    }
    check_groups();
    check_empty_answers();
    check_the_manual();
    check_canaries();
}

Test(answers, a_count_that_is_partial_on_one_host_is_not_shown_or_gated) {
    start_cluster(1);
    start_daemon();
    run_ok("profctl record -o old --label version=1 --functions=all -- zones-budget phases &&"
           " profctl record -o new --label version=2 -- zones-budget phases && for host in old new;"
           " do " SHIP "--db $host --url $URL0 --host $host; done");
    yajl_val both = ask("query --clickhouse $URL0");
    cr_assert(is_null(row_named(both, "late"), "count") && boolean(both, "exact"));
    assert_integer(row_named(both, "slow"), "count", 100);
    assert_integer(row_named(ask("query --clickhouse $URL0 --host old"), "late"), "count", 2000000);
    const char *gate = "profctl diff --clickhouse $URL0 version=1 version=2 --fail-if 'p50>1000%'";
    cr_assert_eq(run("%s --zone late", gate).status, 3);
    cr_assert_eq(run("%s --zone slow", gate).status, 0);

    pid_t program = start("zones-script repeat 2 [ write step 5 touch on await disabled ]");
    wait_until("test -e on && profctl query | grep step");
    run_ok("profctl disable step && touch disabled");
    cr_assert_eq(finish(program, 0), 0);
    run_ok(SHIP "--url $URL0 --host switched");
    cr_assert_not(boolean(ask("query --clickhouse $URL0"), "exact"));
    cr_assert(boolean(ask("query --clickhouse $URL0 --zone slow"), "exact"));
}

#define KINDS_OF_JOBS                                                                              \
    "curl -sSf $URL0 -d \"SELECT visitParamExtractString(attributes, 'kind') AS kind"              \
    " FROM profd_zones FINAL WHERE name = 'job' AND kind != '' ORDER BY kind\" | xargs"

/* The gateway plays a server that lets the shipper alter no table. */
Test(answers,
     attributes_ship_and_a_table_of_the_first_release_gains_their_column_or_works_without) {
    start_cluster(1);
    start_gateway("http", "");
    run_ok("for host in a b c; do profctl record -o $host -- otlp-requests jobs; done");
    run_ok(SHIP "--db a --url $URL0 --zones");
    cr_assert_str_eq(run_ok(KINDS_OF_JOBS), "first lone moved second");

    server_says("ALTER TABLE profd_zones DROP COLUMN attributes");
    assert_contains(run_ok("touch gateway.unalterable; " SHIP "--db b --url $GATEWAY --zones 2>&1"),
                    "without their attributes");
    run_ok(SHIP "--db c --url $URL0 --zones");
    cr_assert_str_eq(run_ok(KINDS_OF_JOBS), "first lone moved second");
    cr_assert_str_eq(server_says("SELECT count() FROM profd_zones FINAL WHERE name = 'job'"), "12");
}
