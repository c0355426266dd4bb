/* Perfetto's trace as it grows, and as it is served to the UI. */
#include "serving.h"

#include <signal.h>

SYSTEM_SUITE(perfetto_streams);

Test(perfetto_streams, a_follower_writes_as_the_run_goes_and_ends_with_it) {
    const char *read = processor();
    start_daemon();
    pid_t program = start("PAUSE_US=20000 mixed-rounds 0 >rounds");
    wait_until("profctl query | grep round");
    pid_t follower = start("profctl export --format perfetto --follow -o trace.gz");
    wait_until("test -s trace.gz");
    wait_until("test $(stat -c %%s trace.gz) -gt %s", run_ok("stat -c %%s trace.gz"));
    run_ok("touch stop");
    cr_assert_eq(finish(program, 0), 0);
    cr_assert_eq(finish(follower, 0), 0);
    run_ok("gzip -t trace.gz && profctl export --format profd -o run.profd");
    const char *rounds = run_ok("cut -d' ' -f1 rounds");
    const char *slices =
        run_ok("%s trace.gz " CLEAN_STATS " \"SELECT count(*) FROM slice WHERE name ="
               " 'span'\" " THREAD_SLICES " | grep -v ',message,\\|,flow,'",
               read);
    cr_assert(strcmp(slices, text("%s\n%s", rounds, stored_slices(0, INT64_MAX / 2))) == 0);
}

Test(perfetto_streams, ctrl_c_or_the_daemons_end_leaves_a_followers_trace_whole) {
    const char *read = processor();
    pid_t daemon = start_daemon();
    start("ten-rounds wait >out");
    wait_until("grep -q waiting out");
    pid_t first = start("profctl export --format perfetto --follow -o first.gz");
    pid_t second = start("profctl export --format perfetto --follow -o second 2>log");
    wait_until("test -s first.gz -a -s second");
    cr_assert_eq(finish(first, SIGINT), 0);
    finish(daemon, SIGTERM);
    cr_assert_eq(finish(second, 0), 0);
    assert_contains(read_file("log"), "the daemon has stopped");
    cr_assert_str_eq(run_ok("gzip -t first.gz && %s first.gz " CLEAN_STATS
                            " \"SELECT min(dur) >= 0 FROM slice\""
                            " \"SELECT display_value FROM args WHERE key = 'debug.state'\"",
                            read),
                     "1\nopen");
}

static const char *fetch(const char *port, const char *options, const char *path) {
    return run_ok(
        "curl --noproxy '*' -s -D head -o body -w '%%{http_code}' %s http://127.0.0.1:%s/%s",
        options, port, path);
}

Test(perfetto_streams, open_starts_a_browser_and_serves_the_uis_origin_alone) {
    run_ok("profctl record -o run.profd -- ten-rounds && profctl export --db run.profd --format "
           "perfetto "
           "-o trace && printf '#!/bin/sh\\necho \"$1\" >opened' >xdg-open && chmod +x xdg-open");
    struct served served = serve("--db run.profd --format perfetto --open");
    wait_until("test -s opened");
    cr_assert_str_eq(
        run_ok("cat opened"),
        text("https://ui.perfetto.dev/#!/?url=http://127.0.0.1:%s/run-1.pftrace", served.port));
    const char *ui = "-H 'Origin: https://ui.perfetto.dev'";
    const char *others[] = {"", "-H 'Origin: https://ui.perfetto.dev.example'",
                            text("%s -H 'Host: localhost.example'", ui)};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        cr_assert_str_eq(fetch(served.port, others[i], "run-1.pftrace"), "403");
        run_ok("test ! -s body");
    }
    cr_assert_str_eq(fetch(served.port, text("%s -X POST", ui), "status"), "404");
    cr_assert_str_eq(fetch(served.port, text("%s -X OPTIONS", ui), "run-1.pftrace"), "204");
    cr_assert_str_eq(fetch(served.port, ui, "run-1.pftrace"), "200");
    assert_contains(read_file("head"), "Access-Control-Allow-Origin: https://ui.perfetto.dev\r\n");
    run_ok("cmp body trace");
    cr_assert_eq(finish(served.pid, 0), 0);
}

Test(perfetto_streams, open_gives_another_user_nothing_and_goes_on_waiting) {
    need_another_user();
    run_ok("profctl record -o run.profd -- ten-rounds && profctl export --db run.profd --format "
           "perfetto "
           "-o trace && ln -s /bin/true xdg-open");
    struct served served = serve("--db run.profd --format perfetto --open");
    const char *ui = "-H 'Origin: https://ui.perfetto.dev'";
    struct outcome stolen = run(AS_STRANGER "curl -q --noproxy '*' -si %s"
                                            " http://127.0.0.1:%s/run-1.pftrace",
                                ui, served.port);
    cr_assert_str_eq(stolen.out, "");
    assert_contains(read_file("log"), "turned away uid 61003");
    cr_assert_str_eq(fetch(served.port, ui, "run-1.pftrace"), "200");
    run_ok("cmp body trace");
    cr_assert_eq(finish(served.pid, 0), 0);
}

Test(perfetto_streams, a_large_export_shows_progress_warns_and_leaves_nothing_after_ctrl_c) {
    run_ok("profctl record -o run.profd -- steady 1 3800000 && rm started-*");
    const char *said = run_ok(
        "script -qec 'profctl export --db run.profd --format perfetto -o /dev/null' /dev/null");
    assert_contains(said, "exporting:  ");
    assert_contains(said, "15,200,001 slices are more than a browser");
    assert_contains(said, "such as --since 0ms --until ");
    pid_t exporter = start("profctl export --db run.profd --format chrome -o trace");
    wait_until("test -s trace.*");
    cr_assert_eq(finish(exporter, SIGINT), 128 + SIGINT);
    cr_assert_str_eq(run_ok("ls"), "run.profd");
}

Test(perfetto_streams, many_rows_with_a_name_each_take_little_memory_and_keep_their_names) {
    const char *read = processor();
    run_ok("{ seq 40000; yes 40000 | head -n 30 || true; } |"
           " awk '{ print 0, \"frame 1 set\" $1, 0; print 0, \"frame 2 set\" $1, 0 }' |"
           " profctl record -o run.profd -- scripted");
    run_ok("/usr/bin/time -f %%M -o peak profctl export --db run.profd --format perfetto -o trace");
    if (!harness_is_sanitized())
        cr_assert_lt(g_ascii_strtoll(read_file("peak"), NULL, 10), 120 << 10, "KiB");
    run_ok("profctl export --db run.profd --format perfetto -o trace --zone 'set4000*'");
    cr_assert_str_eq(
        run_ok("%s trace " CLEAN_STATS " 'SELECT name, count(*) FROM slice GROUP BY 1'", read),
        "set4000,1\nset40000,31");
}
