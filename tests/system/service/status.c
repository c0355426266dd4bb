#include "common.h"

SYSTEM_SUITE(status);

Test(status, totals_count_what_has_ended_and_a_rate_is_what_came_in_the_time) {
    start_daemon();
    run_ok("steady 1 100");
    gint64 before = g_get_monotonic_time();
    start_idler("PROFD_LABELS=' app = shop,bad,env=a,env=b' idler 50000");
    ask("status");
    g_usleep(200000);
    yajl_val status = ask("status"), row = row_named(status, "idler");
    double seconds = (double)(g_get_monotonic_time() - before) / 1e6;
    assert_integer(status, "zones_total", 401 + 50000);
    assert_integer(status, "lost_total", 0);
    if (seconds < 10) {
        assert_between(integer(row, "zones_per_second"), 50000 / seconds, 50000 / 0.2);
        assert_between(integer(row, "ring_bytes"), 1, 50000 * 17);
    }
    assert_integer(row, "ring_capacity_bytes", 64 << 20);
    cr_assert_str_eq(string(status, "clock"), string(row, "clock"));
    cr_assert_str_eq(string(row, "labels"), "app=shop,env=b");
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT labels FROM process WHERE id = 2'"),
                     "app=shop,env=b");
}

Test(status, labels_past_the_limit_are_left_out_whole) {
    start_daemon();
    const char *fitting = text("a=%0249d,b=1", 0);
    start_idler(text("PROFD_LABELS=%s idler 1", fitting));
    start_idler(text("PROFD_LABELS=%s2 idler 1", fitting));
    yajl_val status = ask("status");
    cr_assert_str_eq(string(row_at(status, 0), "labels"), fitting);
    cr_assert_str_eq(string(row_at(status, 1), "labels"), text("a=%0249d", 0));
}

Test(status, a_stalled_daemon_shows_full_rings_and_every_loss) {
    pid_t daemon = start_daemon();
    kill(daemon, SIGSTOP);
    pid_t program = start_idler("PROFD_MEMORY=256K idler 100000");
    kill(daemon, SIGCONT);
    yajl_val status = ask("status"), row = row_at(status, 0);
    assert_between(integer(row, "ring_bytes"), 128 << 10, 256 << 10);
    cr_assert_gt(integer(row, "lost_per_second"), 0);
    assert_contains(run_ok("profctl doctor %d --format csv", program), "warning,losing");
    finish(program, SIGKILL);
    status = ask("status");
    assert_integer(status, "lost_total", integer(row, "lost"));
    cr_assert_eq(integer(status, "zones_total") + integer(status, "lost_total"), 100000);
}

static const char *read_metrics(void) {
    if (run("/usr/bin/python3 -c 'import prometheus_client'").status != 0)
        cr_skip_test("python3-prometheus-client is missing; ./dev oracles installs it");
    return run_ok("profctl status --format prometheus >metrics && "
                  "/usr/bin/python3 $SOURCE/tests/system/service/metrics.py <metrics && echo");
}

Test(status, prometheus_reads_the_metrics_whatever_a_program_is_called) {
    cr_assert_str_eq(read_metrics(), "gauge profd_up null 0.0\n");
    write_file("config/profd/profd.conf", "[store]\nmax_age = 1h\n");
    start_daemon();
    start_idler("bash -c 'exec -a \"$0\" idler 12' 'a\"b\\n}\nprofd_up 7'");
    start_idler("idler 30");
    const char *metrics = read_metrics();
    const char *const samples[] = {
        "gauge profd_up null 1.0\n",
        "counter profd_zones_total null 42.0\n",
        "gauge profd_store_max_bytes null 2147483648.0\n",
        "gauge profd_store_max_age_seconds null 3600.0\n",
        "gauge profd_store_writable null 1.0\n",
        "counter profd_process_zones_total \"a\\\"b\\\\n}\\nprofd_up 7\" 12.0\n",
        "counter profd_process_zones_total \"idler\" 30.0\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        assert_contains(metrics, samples[i]);
}
