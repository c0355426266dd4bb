#include "cluster.h"

#include <signal.h>

SYSTEM_SUITE(access);

#define AS_SHIPPER "PROFD_CLICKHOUSE_USER=shipper PROFD_CLICKHOUSE_PASSWORD="

static void assert_refused(const char *command, const char *words) {
    struct outcome outcome = run("%s", command);
    cr_assert_eq(outcome.status, 2, "status %d from: %s", outcome.status, command);
    assert_contains(outcome.err, words);
    cr_assert_null(strstr(outcome.err, "sesame"), "%s", outcome.err);
}

static void check_https_and_passwords(void) {
    run_ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
           " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem");
    start_gateway("https", "own.pem key.pem");
    assert_refused("profctl query --clickhouse $GATEWAY", "certificate");
    setenv("PROFD_CLICKHOUSE_CA", "own.pem", 1);
    assert_refused(AS_SHIPPER "sesame profctl query --clickhouse $GATEWAY",
                   "Wrong password for user shipper");
    assert_refused("PROFD_CLICKHOUSE_USER=reader " SHIP "--db run.profd --url $GATEWAY",
                   "readonly mode");
    run_ok(AS_SHIPPER "'open: sesame' " SHIP "--db run.profd --url $GATEWAY");
    setenv("PROFD_CLICKHOUSE_CREDENTIALS", "login", 1);
    for (const char *const *content =
             (const char *[]){"shipper:open: sesame",
                              "\\357\\273\\277shipper:open: sesame\\r\\n\\r\\n", "reader:\\n",
                              NULL};
         *content; content++) {
        run_ok("printf '%s' >login", *content);
        assert_same_ranking(ask("query --clickhouse $GATEWAY --zone '*' --top 2"),
                            ask("query --db run.profd --top 2"));
    }
    assert_refused("echo shipper:sesame >login; profctl query --clickhouse $GATEWAY", "password");
    unsetenv("PROFD_CLICKHOUSE_CREDENTIALS");
}

static void check_clusters(void) {
    assert_refused(SHIP "--db run.profd --url $URL0 --cluster fleet", "made without --cluster");
    run_ok("for url in $URL0 $URL1; do curl -sSf $url -d 'CREATE DATABASE apart'; done");
    assert_refused(SHIP "--db run.profd --url $URL0?database=apart --cluster fleets",
                   "Requested cluster 'fleets' not found");
    assert_refused(SHIP "--db run.profd --url $URL0?database=apart --cluster fleet",
                   "--url must list every shard");
    run_ok(SHIP "--db run.profd --url $URL0?database=apart,$URL1?database=apart --cluster fleet");
    assert_same_ranking(ask("query --clickhouse $URL1/?database=apart"),
                        ask("query --db run.profd"));
}

Test(access, https_passwords_and_clusters_work_and_a_refusal_has_the_servers_words) {
    pid_t second = start_cluster(2);
    run_ok("profctl record -o run.profd -- ten-rounds");
    check_https_and_passwords();
    check_clusters();
    finish(second, SIGKILL);
    assert_refused("profctl query --clickhouse $URL1", "no answer from http://127.0.0.1:");
    assert_same_ranking(ask("query --clickhouse $URL1,$URL0"), ask("query --db run.profd"));
}

/* The gateway is the proxy for every host, so a request that should not be sent goes no further. */
Test(access, a_password_crosses_no_network_unencrypted_unless_that_is_asked_for) {
    start_cluster(1);
    start_gateway("http", "");
    run_ok("profctl record -o run.profd -- ten-rounds");
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    setenv("http_proxy", getenv("GATEWAY"), 1);
    setenv("https_proxy", getenv("GATEWAY"), 1);
    setenv("FAR", "http://far.invalid:8123", 1);
    static const char *const refused[] = {
        AS_SHIPPER "sesame " SHIP "--db run.profd --url $FAR --follow",
        AS_SHIPPER "sesame profctl query --clickhouse $URL0,$FAR",
        AS_SHIPPER "sesame profctl diff --clickhouse HTTP://127.0.0.1.invalid a=1 a=2",
        AS_SHIPPER "sesame PROFD_CLICKHOUSE_ALLOW_HTTP=0 profctl query --clickhouse $FAR",
        "PROFD_CLICKHOUSE_USER=shipper:sesame profctl query --clickhouse $FAR",
        "echo me:sesame >f; PROFD_CLICKHOUSE_CREDENTIALS=f profctl query --clickhouse $FAR",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_refused(refused[i], "unencrypted; use https://, or set PROFD_CLICKHOUSE_ALLOW_HTTP");
    run_ok(AS_SHIPPER "'open: sesame' " SHIP "--db run.profd --url $URL0");
    run_ok(AS_SHIPPER "'open: sesame' profctl query --clickhouse ${URL0/127.0.0.1/localhost}");
    cr_assert_not(g_file_test("gateway.log", G_FILE_TEST_EXISTS), "the proxy saw a password");

    assert_contains(run_ok("PROFD_CLICKHOUSE_USER=reader profctl query --clickhouse $FAR"),
                    "1 host");
    assert_contains(run_ok(AS_SHIPPER "'open: sesame' PROFD_CLICKHOUSE_ALLOW_HTTP=1"
                                      " profctl query --clickhouse $FAR"),
                    "1 host");
    assert_refused(AS_SHIPPER "'open: sesame' profctl query --clickhouse $GATEWAY/redirect",
                   "answered 307");
    assert_refused(AS_SHIPPER "sesame profctl query --clickhouse $GATEWAY/quote",
                   "not for *** (shipper:***)");
    assert_refused("http_proxy=odd://me:sesame@${GATEWAY#http://} profctl query --clickhouse $URL0",
                   "no answer from");
}

Test(access, bad_flags_are_refused_before_anything_is_sent) {
    run_ok("profctl record -o run.profd -- ten-rounds && $SOURCE/tests/system/fleet/shards.py . 1");
    setenv("URL", read_file("shard0/url"), 1);
    static const char *const cases[][2] = {
        {SHIP "--db run.profd", "needs --url"},
        {SHIP "--db run.profd --url ${URL#http://}", "must be like http://"},
        {SHIP "--db run.profd --url file:///sesame", "must be like http://"},
        {SHIP "--db run.profd --url ''", "must be like http://"},
        {SHIP "--db run.profd --url http://me:sesame@${URL#http://}", "no user or password"},
        {"profctl query --clickhouse $URL/?password=sesame", "no user or password"},
        {"profctl query --clickhouse $URL/?pass%77ord=sesame", "no user or password"},
        {"profctl query --clickhouse $URL/?password=sesame%00", "no user or password"},
        {SHIP "--db run.profd --url $URL,$URL", "one --cluster"},
        {SHIP "--db run.profd --url $URL --cluster \"a'b\"", "a cluster's name"},
        {SHIP "--db run.profd --url $URL --zone step", "need --zones"},
        {SHIP "--db run.profd --url $URL --follow --interval 5", "--interval takes a time"},
        {"profctl query --clickhouse $URL --db run.profd", "give one"},
        {"profctl query --clickhouse $URL --thread main", "no --thread"},
        {"profctl query --clickhouse $URL --run 1", "no --run"},
        {"profctl query --clickhouse $URL --since 5s", "back from now"},
        {"profctl query --clickhouse $URL --since -1m --until -2m", "later than --until"},
        {"profctl query --db run.profd --host a", "needs --clickhouse"},
        {"profctl diff --clickhouse $URL 1.3 1.4", "key=value"},
        {"echo sesame >f; PROFD_CLICKHOUSE_CREDENTIALS=f profctl query --clickhouse $URL",
         "USER:PASSWORD"},
        {"PROFD_CLICKHOUSE_CREDENTIALS=me:sesame profctl query --clickhouse $URL", "cannot read"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

Test(access, libcurl_is_not_loaded_until_it_is_needed) {
    const char *libraries = run_ok("ldd $BUILD/daemon/profctl/profctl $BUILD/daemon/profd/profd");
    assert_contains(libraries, "libsqlite3");
    cr_assert_null(strstr(libraries, "libcurl"));
}
