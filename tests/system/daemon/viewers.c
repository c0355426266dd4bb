#include "load.h"

#include <signal.h>
#include <sys/stat.h>

SYSTEM_SUITE(viewers);

/* Debian's own interpreter is the one that finds python3-msgpack. */
#define VIEWER "/usr/bin/python3 \"$SOURCE/tests/system/daemon/viewer.py\" "

static pid_t start_viewer(const char *check) {
    pid_t pid = start(VIEWER "%s >viewer.out", check);
    wait_until("test -e asked");
    return pid;
}

static int64_t status_bytes(pid_t pid, const char *key) {
    return 1024 * number_from(text("awk '/%s/ {print $2}' /proc/%d/status", key, pid));
}

Test(viewers, a_reader_that_we_did_not_write_gets_answers) {
    start_daemon();
    run_ok("steady 2 50");
    cr_assert_str_eq(run_ok(VIEWER "questions"), "step=300 round=100 0");
}

Test(viewers, a_bad_or_newer_request_gets_a_reason_and_the_connection_goes_on) {
    start_daemon();
    run_ok(VIEWER "bad_requests");
}

Test(viewers, malformed_and_oversized_bytes_get_a_reason_and_cost_little) {
    pid_t daemon = start_daemon();
    run_ok(VIEWER "bad_bytes");
    if (!harness_is_sanitized())
        cr_assert_lt(status_bytes(daemon, "VmHWM"), 64 << 20);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(viewers, one_that_stops_reading_costs_no_memory_and_holds_up_nobody) {
    pid_t daemon = start_daemon();
    start_viewer("stall");
    for (int i = 0; i < 5; i++) {
        run_ok("PROFD_ON_FULL=wait steady 2 100000");
        assert_rounds_stored("", 200000);
    }
    if (!harness_is_sanitized())
        cr_assert_lt(status_bytes(daemon, "VmHWM"), 64 << 20);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(viewers, an_endless_query_ends_when_its_viewer_leaves) {
    pid_t daemon = start_daemon(), viewer = start_viewer("think");
    wait_until("grep -qx viewer /proc/%d/task/*/comm", daemon);
    finish(viewer, SIGKILL);
    wait_until("! grep -qx viewer /proc/%d/task/*/comm", daemon);
}

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* The WAL's file shrinks only when it starts again, which a read transaction prevents. The load
 * is paced, so that how far it gets while the query is being stopped says little of the machine. */
static void check_wal_is_bounded(const char *check) {
    start_daemon();
    pid_t viewer = start_viewer(check);
    pid_t program = load_start("PROFD_ON_FULL=wait", "1 0 8000 8000");
    gint64 deadline = g_get_monotonic_time() + 120 * (gint64)G_USEC_PER_SEC;
    while (!strstr(read_file("daemon.log"), "stopped a query") ||
           size_of("store.db-wal") > 64 << 20) {
        cr_assert_lt(size_of("store.db-wal"), 384 << 20);
        cr_assert_lt(g_get_monotonic_time(), deadline, "the WAL never started again");
        g_usleep(10000);
    }
    assert_rounds_stored("", load_stop(program));
    run_ok("touch read");
    cr_assert_eq(finish(viewer, 0), 0);
    assert_contains(read_file("viewer.out"), "the store's log passed 128 MiB");
}

Test(viewers, a_stalled_viewers_query_is_stopped_before_the_wal_grows_far) {
    check_wal_is_bounded("stall");
}

Test(viewers, so_is_a_long_query) {
    check_wal_is_bounded("think");
}
