#include "common.h"

SYSTEM_SUITE(metrics);

/* The sum of the samples whose lines match. */
static int64_t total(const char *pattern) {
    return number_from(text("profctl metrics | { grep -E '^profd_%s' || :; } |"
                            " awk '{ sum += $NF } END { print sum + 0 }'",
                            pattern));
}

static int64_t calls(const char *labels) {
    return total(text("zone_duration_seconds_count.*%s", labels));
}

Test(metrics, a_bucket_has_the_calls_up_to_its_bound_and_not_one_a_nanosecond_longer) {
    start_daemon();
    run_ok("exact-zones probe:a.c:1:1:1");
    run_ok("profctl metrics | sed -En 's/.*le=\"([0-9]+)\\.([0-9]+)\".*/\\1\\2/p' >bounds");
    cr_assert_eq(number_from("wc -l <bounds"), 24);
    run_ok("exact-zones $(head -12 bounds | while read ns; do"
           " echo edge:a.c:2:1:$((10#$ns)) edge:a.c:3:2:$((10#$ns + 1)); done)");
    cr_assert_str_eq(run_ok("profctl metrics | grep '_bucket.*\"edge\"' | head -14 |"
                            " awk '{ printf \"%%s \", $NF }'"),
                     "1 4 7 10 13 16 19 22 25 28 31 34 36 36 ");
    cr_assert_eq(number_from("profctl metrics |"
                             " awk '/_sum.*\"edge\"/ { printf \"%.0f\", $NF * 1e9 }'"),
                 number_from("profctl sql --format csv \"SELECT sum(duration_ns) FROM zones\""
                             " | tail -1"));
}

Test(metrics, counts_outlast_restarts_a_killed_daemon_and_rm_and_leave_out_imports) {
    pid_t daemon = start_daemon();
    run_ok("profctl watch --zone '*' --over 0");
    pid_t program = start_idler("PROFD_LABELS=a=1,service=shop idler 30");
    cr_assert_eq(calls("program=\"idler\",service=\"shop\""), 30);
    cr_assert_eq(total("watch_calls_total"), 30);
    finish(daemon, SIGKILL);
    cr_assert_eq(number_from("profctl metrics --db store.db | awk '/_count/ { print $NF }'"), 30);
    start_daemon();
    cr_assert_eq(calls("shop"), 30);
    finish(program, SIGKILL);
    finish(start_idler("PROFD_LABELS=a=2,service=shop idler 12"), SIGKILL);
    cr_assert_eq(calls("shop"), 42);
    run_ok("profctl export --format chrome -o trace.json && profctl import trace.json");
    run_ok("profctl rm 1 3");
    wait_until("test $(sqlite3 -cmd '.timeout 9000' store.db 'SELECT count(*) FROM process') = 1");
    cr_assert_eq(calls(""), 42);
    cr_assert_eq(number_from("profctl metrics | grep -c _count"), 1);
    cr_assert_eq(total("watch_calls_total"), 42);
}

Test(metrics, rm_takes_the_names_that_no_other_run_has) {
    start_daemon();
    run_ok("exact-zones both:a.c:1:2:10 private:a.c:2:1:10 && exact-zones both:a.c:1:3:10");
    cr_assert_eq(calls("private"), 1);
    run_ok("profctl rm 1");
    cr_assert_eq(calls("both"), 5);
    cr_assert_eq(calls(""), 5);
    run_ok("profctl rm 2");
    cr_assert_eq(calls(""), 0);
}

Test(metrics, a_zone_that_never_ended_is_in_neither_the_count_nor_the_sum) {
    start_daemon();
    run_ok("echo '#include <profd/profd.h>\n#include <unistd.h>\n"
           "int main(void) { for (int i = 0;; i++) { PROFD_ZONE(\"turn\");"
           " if (i) { usleep(50000); _exit(0); } } }' |"
           " cc -I$SOURCE/include -x c - -L$BUILD/client -Wl,-rpath,$BUILD/client -lprofclient"
           " -o app && ASAN_OPTIONS=verify_asan_link_order=0 ./app");
    cr_assert_eq(calls("turn"), 1);
    cr_assert_eq(
        number_from("profctl metrics | awk '/_sum/ { printf \"%.0f\", $NF * 1e9 }'"),
        number_from("profctl sql --format csv"
                    " 'SELECT duration_ns FROM zones ORDER BY start_ns LIMIT 1' | tail -1"));
}

Test(metrics, endless_names_of_zones_and_programs_make_few_series_and_lose_no_call) {
    start_daemon();
    run_ok(
        "zones=$(seq -f 'name%%g:a.c:1:2:10' 200); for program in $(seq 8); do"
        " (exec -a program$program exact-zones request:a.c:2:2:5000 $zones); profctl status; done");
    cr_assert_eq(calls(""), 8 * 402);
    cr_assert_eq(calls("program1\".*\"request\""), 2);
    cr_assert_eq(calls("program1\".*other names"), 202);
    cr_assert_eq(calls("program=\"\\(other names"), 3 * 402 + 2 * 105);
    cr_assert_eq(number_from("profctl metrics | grep -c _count"), 501);

    run_ok("sqlite3 -cmd '.timeout 9000' store.db \"UPDATE zone_series SET used_unix_s ="
           " used_unix_s - 8 * 86400 WHERE program = 'program2'\"; exact-zones late:a.c:1:3:10");
    cr_assert_eq(calls("\"late\""), 3);
    cr_assert_eq(calls("program2"), 0);
    cr_assert_eq(calls("program1"), 402);
}

Test(metrics, names_with_ids_leave_room_for_a_later_zone) {
    start_daemon();
    run_ok("exact-zones $(seq -f 'user%%g:a.c:1:1:10' 200) && exact-zones later:a.c:1:1:10");
    cr_assert_eq(calls("other names"), 200);
    cr_assert_eq(calls("later"), 1);
}

Test(metrics, the_running_processes_of_a_program_share_its_room) {
    start_daemon();
    run_ok("echo '#include <profd/profd.h>\n#include <stdio.h>\n#include <unistd.h>\n"
           "int main(void) { for (char name[99]; scanf(\"%%98s\", name) == 1;) {"
           " PROFD_ZONE_SIZED(name, __builtin_strlen(name)); } puts(\"done\"); fflush(stdout); "
           "pause(); }' |"
           " cc -I$SOURCE/include -x c - -L$BUILD/client -Wl,-rpath,$BUILD/client -lprofclient"
           " -o app && seq 60 >first && seq 31 90 >second && seq 101 160 >third");
    const char *names[] = {"first", "second", "third"};
    const int64_t shown[] = {60, 120, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        start("env ASAN_OPTIONS=verify_asan_link_order=0 ./app <%s >%s.out", names[i], names[i]);
        wait_until("test -s %s.out", names[i]);
        cr_assert_eq(calls(""), shown[i]);
    }
}

/* Returns the address, without its scheme and path. */
static const char *serve(const char *options) {
    unlink("address");
    start("profctl metrics --port 0 %s >address 2>log", options);
    wait_until("test -s address");
    return run_ok("cut -d/ -f3 address");
}

Test(metrics, only_the_owner_and_the_allowed_user_may_scrape) {
    require_root();
    start_daemon();
    cr_assert_neq(run(AS_NOBODY "curl -sf --noproxy '*' %s/metrics", serve("")).status, 0);
    assert_contains(read_file("log"), "turned away uid 65534");
    const char *address = serve("--allow nobody");
    assert_contains(run_ok(AS_NOBODY "curl -sf --noproxy '*' %s/metrics", address), "profd_up 1");
    cr_assert_neq(run("setpriv --reuid 61003 curl -sf --noproxy '*' %s/metrics", address).status,
                  0);
    assert_contains(run_ok("curl -s --noproxy '*' %s/", address), "are at /metrics");
    assert_contains(run("profctl metrics --port 0 --allow 'no one'").err, "no user 'no one'");
    assert_contains(run("profctl metrics --port 0 --db absent").err, "absent");
}

Test(metrics, prometheus_scrapes_them_whatever_a_zone_is_called) {
    require_tool("prometheus");
    pid_t daemon = start_daemon();
    run_ok("profctl watch --zone request --over 1500us");
    run_ok(
        "exact-zones request:a.c:1:9:1000 request:a.c:1:1:3000000 $'a\"\\\\\\n}\\xff':a.c:2:7:10");
    run_ok("profctl metrics | promtool check metrics");
    write_file("prometheus.yml", text("scrape_configs: [{job_name: profd, scrape_interval: 1s,"
                                      " static_configs: [{targets: ['%s']}]}]",
                                      serve("")));
    /* Prometheus does not say which port it got, so it is given one that has just been free. */
    const char *api =
        run_ok("/usr/bin/python3 -c 'import socket;"
               " print(*socket.create_server((\"127.0.0.1\", 0)).getsockname(), sep=\":\")'");
    start("prometheus --config.file prometheus.yml --storage.tsdb.path tsdb"
          " --web.listen-address %s 2>prometheus.log",
          api);
    const char *query = text("value() { curl -sf --noproxy '*' %s/api/v1/query --data-urlencode"
                             " \"query=$1\" | jq -er '.data.result[0].value[1]'; }; value",
                             api);
    wait_until("%s profd_up", query);
    cr_assert_str_eq(run_ok("%s profd_watch_misses_total", query), "1");
    cr_assert_str_eq(run_ok("%s 'profd_zone_duration_seconds_count{zone=~\"a.*\\\\n}.\"}'", query),
                     "7");
    double slowest = strtod(run_ok("%s 'histogram_quantile(0.95,"
                                   " profd_zone_duration_seconds_bucket{zone=\"request\"})'",
                                   query),
                            NULL);
    assert_between(slowest * 1e6, 2000, 5100);
    finish(daemon, SIGTERM);
    const char *without_daemon = run_ok("curl -sf --noproxy '*' $(cat address)");
    assert_contains(without_daemon, "profd_up 0");
    assert_contains(without_daemon, "zone=\"request\"} 10\n");
}
