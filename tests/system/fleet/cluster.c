#include "cluster.h"

#include <unistd.h>

#define SERVER "/usr/sbin/clickhouse-server"

/* The library of a current engine, which `./dev chdb` has the tests use in place of the server. */
#define CHDB "PROFD_TEST_CHDB"

static pid_t launch_shard(int number) {
    if (getenv(CHDB))
        return start("$SOURCE/tests/system/fleet/embedded.py $" CHDB " shard0 >shard0/log 2>&1");
    return start(SERVER " --config-file $PWD/shard%d/config.xml >shard%d/out 2>&1", number, number);
}

static void wait_for_shard(int number) {
    wait_until("curl -sSf $URL%d/ping || { cat shard%d/log; sleep 0.1; false; }", number, number);
}

pid_t start_shard(int number) {
    pid_t pid = launch_shard(number);
    wait_for_shard(number);
    return pid;
}

pid_t start_cluster(int shards) {
    if (getenv(CHDB) && shards > 1)
        cr_skip_test("chDB cannot be a cluster");
    if (!getenv(CHDB) && access(SERVER, X_OK) != 0)
        cr_skip_test("clickhouse-server is missing; ./dev oracles installs it");
    setenv("no_proxy", "*", 1);
    run_ok("$SOURCE/tests/system/fleet/shards.py . %d", shards);
    pid_t last = 0;
    for (int number = 0; number < shards; number++) {
        setenv(text("URL%d", number), read_file(text("shard%d/url", number)), 1);
        last = launch_shard(number);
    }
    for (int number = 0; number < shards; number++)
        wait_for_shard(number);
    return last;
}

void start_gateway(const char *scheme, const char *arguments) {
    start("$SOURCE/tests/system/fleet/gateway.py $URL0 %s 2>gateway.err", arguments);
    wait_until("sleep 0.1; test -s gateway.port");
    setenv("GATEWAY", text("%s://127.0.0.1:%s", scheme, read_file("gateway.port")), 1);
}

const char *server_says(const char *sql) {
    return run_ok("curl -sS --fail-with-body $URL0 --data-binary \"%s\"", sql);
}

static const char *spelling(yajl_val value) {
    return YAJL_IS_STRING(value)   ? value->u.string
           : YAJL_IS_NUMBER(value) ? value->u.number.r
           : YAJL_IS_TRUE(value)   ? "true"
                                   : "false or null";
}

static yajl_val same_zone(yajl_val answer, yajl_val zone) {
    for (size_t i = 0; i < row_count(answer); i++) {
        yajl_val row = row_at(answer, i);
        if (strcmp(string(row, "name"), string(zone, "name")) == 0 &&
            strcmp(string(row, "file"), string(zone, "file")) == 0 &&
            integer(row, "line") == integer(zone, "line"))
            return row;
    }
    cr_assert_fail("'%s' is not in the local answer", string(zone, "name"));
    return NULL;
}

void assert_same_ranking(yajl_val fleet, yajl_val local) {
    cr_assert_gt(row_count(local), 0);
    cr_assert_eq(row_count(fleet), row_count(local), "%zu rows, not %zu", row_count(fleet),
                 row_count(local));
    for (size_t i = 0; i < row_count(fleet); i++) {
        yajl_val ours = row_at(fleet, i), theirs = same_zone(local, ours);
        cr_assert_eq(ours->u.object.len, theirs->u.object.len);
        for (size_t column = 0; column < ours->u.object.len; column++) {
            const char *key = ours->u.object.keys[column];
            const char *got = spelling(ours->u.object.values[column]),
                       *wanted = spelling(theirs->u.object.values[column]);
            cr_assert_str_eq(key, theirs->u.object.keys[column]);
            cr_assert_str_eq(got, wanted, "%s of %s is %s, not %s", key, string(ours, "name"), got,
                             wanted);
        }
    }
}
