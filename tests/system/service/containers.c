#include "common.h"

SYSTEM_SUITE(containers);

#define TIME_AHEAD "unshare --time --monotonic 86400000 --boottime 86400000 --fork "

/* Nothing of the host's is left but the socket folder, read-only, in the place where programs look.
 */
static const char *contained(const char *command) {
    return text(
        "env -u PROFD_DIR -u XDG_RUNTIME_DIR " AS_NOBODY
        "unshare --map-root-user --mount --pid --net --ipc --uts --time --monotonic 7777777 "
        "--kill-child --mount-proc sh -c 'mount -t tmpfs none /run && mkdir /run/profd && "
        "mount --bind -o ro run /run/profd && mount -t tmpfs -o size=4k,ro none /dev/shm && "
        "exec setpriv --bounding-set -all --inh-caps -all --no-new-privs %s'",
        command);
}

static void prepare(const char *programs) {
    require_root();
    require_namespaces();
    if (run(AS_NOBODY "unshare --map-root-user --mount true").status != 0)
        cr_skip_test("users cannot make namespaces here");
    share_programs(programs);
}

Test(containers, the_socket_folder_is_all_that_one_needs) {
    prepare("steady");
    start_daemon();
    /* Both are pid 1, and take each other neither for an exec nor for the same program. */
    pid_t first = start("%s >rounds", contained("./steady 2 0 5000"));
    wait_until("test -e started-1");
    run_ok("%s", contained("./steady 2 20000"));
    assert_rounds_stored("", 40000);
    yajl_val process = row_at(ask("processes --run 1"), 0);
    cr_assert_str_eq(string(process, "state"), "running");
    assert_integer(process, "pid", child_of(first));
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT DISTINCT uid, inner_pid FROM processes'"),
                     "65534|1");
    kill(child_of(first), SIGTERM);
    cr_assert_eq(finish(first, 0), 0);
    assert_rounds_stored("--run 1", number_from("cat rounds"));
}

/* The host's root, with all of its rights, in a file system that has the programs and the folder.
 */
Test(containers, the_root_of_one_can_record_and_cannot_ask) {
    require_root();
    require_namespaces();
    share_programs("steady");
    start_daemon();
    run_ok(
        "cp $(command -v profctl) . && ./steady 1 10 && mkdir -p root/{usr,run/profd,app} && "
        "cp steady profctl lib* root/app && find /lib* /bin -maxdepth 0 -exec cp -P {} root ';'");
    struct outcome inside =
        run("unshare --mount sh -c 'mount --rbind /usr root/usr && mount --bind -o ro run "
            "root/run/profd && exec env -u PROFD_DIR LD_LIBRARY_PATH=/app chroot root sh -c \""
            "cd /app && ./steady 1 20 && find /run/profd -type s && "
            "PROFD_DIR=/run/profd ./profctl rm --all\"'");
    cr_assert_str_eq(inside.out, "20\n/run/profd/record.sock\n", "%s%s", inside.out, inside.err);
    cr_assert_eq(inside.status, 2);
    cr_assert_eq(row_count(ask("runs")), 2);
}

Test(containers, the_socket_for_questions_goes_with_its_daemon_or_with_the_next) {
    pid_t daemon = start_daemon();
    const char *first = run_ok("readlink run/view.sock");
    finish(daemon, SIGKILL);
    daemon = start_daemon();
    const char *second = run_ok("readlink run/view.sock");
    run_ok("test ! -e %s && test -S %s", first, second);
    finish(daemon, SIGTERM);
    run_ok("test ! -e %s && test ! -L run/view.sock", second);
}

Test(containers, a_stale_link_does_not_lead_questions_to_another_user) {
    require_root();
    start_daemon();
    cr_assert(boolean(ask("status"), "running"));
    run_ok("chown 65534 $(readlink run/view.sock)");
    assert_contains(run("profctl status --format json").out, "\"running\":false");
}

Test(containers, one_outlives_the_daemon_and_has_its_functions_named) {
    prepare("last-words steady");
    pid_t daemon = start_daemon();
    pid_t container = start("%s", contained("./last-words"));
    wait_until("test -e joined-1");
    /* So that the daemon could not open the program by its path. */
    run_ok("rm last-words");
    kill(child_of(container), SIGUSR1);
    finish(container, 0);
    assert_integer(row_named(ask("query"), "last_word"), "count", 1000);

    container = start("PROFD_ON_FULL=wait %s >rounds", contained("./steady 1 0 5000"));
    wait_until("profctl status | grep -q steady");
    finish(daemon, SIGKILL);
    start_daemon();
    kill(child_of(container), SIGTERM);
    finish(container, 0);
    assert_rounds_stored("", number_from("cat rounds"));
}

/* Each program ran after the one before, so that is the order of their times, with none far off. */
static void check_timeline(const char *const *prefixes) {
    gint64 before = g_get_monotonic_time();
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; prefixes[i]; i++) {
        run_ok("PROFD_RUN=1 %s two-clocks %d", prefixes[i], i);
        g_string_append_printf(expected, "%d%d", i, i);
    }
    gint64 after = g_get_monotonic_time();
    yajl_val row = row_at(ask("sql \"SELECT group_concat(name, '') AS names, sum(duration_ns = "
                              "1000000) AS given, max(start_ns) AS last FROM (SELECT * FROM zones "
                              "ORDER BY start_ns)\""),
                          0);
    cr_assert_str_eq(string(row, "names"), expected->str);
    assert_integer(row, "given", (int64_t)expected->len / 2);
    assert_between(integer(row, "last"), 0, 1000 * (after - before));
    int64_t start_us = number_from("sqlite3 store.db 'SELECT start_ns / 1000 FROM run'");
    assert_between(start_us, before, after);
}

static const char *const shifted_programs[] = {
    "",
    TIME_AHEAD,
    ("PROFD_CLOCK=monotonic " TIME_AHEAD),
    "unshare --time --monotonic=-5 --fork",
    "PROFD_CLOCK=monotonic unshare --time --monotonic=-5 --fork",
    "PROFD_CLOCK=monotonic",
    NULL};

Test(containers, times_in_a_time_namespace_land_on_the_hosts_timeline) {
    require_namespaces();
    start_daemon();
    check_timeline(shifted_programs);
}

Test(containers, so_do_they_with_the_daemon_in_one) {
    require_namespaces();
    start(TIME_AHEAD "profd --db store.db --ready-fd 3 3>ready");
    wait_until("test -s ready");
    check_timeline(shifted_programs);
}

static void start_contained_daemon(const char *variables) {
    require_namespaces();
    start("%s unshare --pid --net --kill-child --mount-proc profd --db store.db --ready-fd 3 "
          "3>ready 2>daemon.log",
          variables);
    wait_until("test -s ready");
}

Test(containers, a_daemon_in_one_follows_programs_that_it_cannot_see) {
    if (run("printf '6.5\\n%%s\\n' $(uname -r) | sort -CV").status != 0)
        cr_skip_test("it takes Linux 6.5");
    start_contained_daemon("");
    pid_t first = start_idler("idler 10"), second = start_idler("idler 20");
    cr_assert_eq(row_count(ask("status")), 2);
    assert_contains(run_ok("profctl doctor %d", second), "20 zones");
    finish(first, SIGKILL);
    assert_integer(ask("status"), "processes", 1);
    assert_integer(row_at(ask("status"), 0), "inner_pid", second);
}

Test(containers, on_an_older_kernel_it_refuses_them_and_says_why) {
    start_contained_daemon("LD_PRELOAD=$BUILD/tests/programs/service/old-kernel.so");
    run_ok("steady 1 10");
    assert_contains(string(ask("status"), "last_refusal"), "outside the daemon's pid namespace");
}
