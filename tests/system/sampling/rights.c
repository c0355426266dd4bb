#include "common.h"

#include <unistd.h>

SAMPLING_SUITE(rights);

#define AS_VIEWER "setpriv --reuid 61001 --regid 61001 --clear-groups "
#define AS_OTHER "setpriv --reuid 61002 --regid 61002 --clear-groups "
#define WITH_CAPABILITY "--inh-caps +sys_ptrace --ambient-caps +sys_ptrace "

/* The build may be where other users cannot reach it. */
static void prepare_other_users(void) {
    if (geteuid() != 0 || run(AS_VIEWER "true").status != 0)
        cr_skip_test("only root can act as other users");
    if (g_ascii_strtoll(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10) > 2)
        cr_skip_test("kernel.perf_event_paranoid lets only root sample");
    run_ok("mkdir bin lib && cp $(which profd profctl burner zoned) bin &&"
           " cp $BUILD/client/libprofclient.so.0 lib && chown -R 61001 . && chmod 755 .");
}

static void start_viewers_daemon(const char *variables, const char *rights) {
    start("env %s " AS_VIEWER "%s bin/profd --db store.db 2>>daemon.log", variables, rights);
    wait_until(AS_VIEWER "bin/profctl status | grep -q 'is running'");
}

/* Another user's, with pid and mount namespaces, and its binary where the host cannot see it. */
static pid_t start_container(void) {
    if (run("unshare -mpf true").status != 0)
        cr_skip_test("namespaces cannot be made here");
    pid_t outer =
        start("unshare -mpf --kill-child --mount-proc sh -c 'mkdir inside &&"
              " mount -t tmpfs none inside && cp bin/zoned inside && exec " AS_OTHER
              "--pdeathsig KILL env LD_LIBRARY_PATH=lib inside/zoned frame @a frame @b' >out");
    wait_until("grep -q awaiting out && test ! -e inside/zoned");
    return (pid_t)g_ascii_strtoll(run_ok("pgrep -P %d", outer), NULL, 10);
}

Test(rights, where_the_kernel_refuses_zones_are_still_recorded) {
    struct outcome outcome = run("without-perf " RECORD "-- zoned frame");
    cr_assert_eq(outcome.status, 0);
    assert_contains(outcome.err, "cannot sample: ");
    assert_contains(outcome.err, "CAP_");
    assert_integer(row_named(ASK("query"), "physics"), "count", 1);
}

Test(rights, a_user_with_no_privilege_samples_their_own_program) {
    prepare_other_users();
    /* A uid of its own, since all of a uid's samplers share what they may lock. */
    run_ok("chown -R 61003 . && ulimit -l 0 && setpriv --reuid 61003 --regid 61003 --clear-groups "
           "bin/" RECORD "-- bin/burner calls");
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
}

Test(rights, a_long_wait_has_its_stack_even_if_the_kernel_cannot_be_sampled) {
    prepare_other_users();
    if (run("grep -qs [1-3] /proc/sys/kernel/yama/ptrace_scope").status == 0)
        cr_skip_test("Yama keeps the sampler from reading another process");
    run_ok(
        "cp $(which waiting) bin && chown -R 61004 . && LD_LIBRARY_PATH=lib setpriv --reuid 61004"
        " --regid 61004 --clear-groups bin/" RECORD "-- bin/waiting naps");
    cr_assert_gt(integer(row_named(ASK("samples --blocked"), "long_nap"), "total_ns"), 290e6);
}

Test(rights, time_in_the_kernel_has_its_share_even_if_the_kernel_cannot_be_sampled) {
    prepare_other_users();
    const char *flags[] = {"", "--no-switches"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        run_ok("rm -f run.profd; " AS_VIEWER "bin/" RECORD
               "%s -- bin/burner calls calls calls kernel",
               flags[i]);
        yajl_val answer = ASK("samples");
        assert_burnt(answer, "(kernel)", 200);
        assert_burnt(answer, "heavy", 270);
        if (!find_row(answer, "name", "in_kernel") ||
            integer(row_named(answer, "in_kernel"), "total_samples") < 100)
            assert_contains(notes(answer), "perf_event_paranoid");
    }
}

Test(rights, a_daemon_lends_its_rights_only_if_it_was_told_to) {
    prepare_other_users();
    start_viewers_daemon("", WITH_CAPABILITY);
    struct outcome outcome = run(AS_VIEWER "bin/profctl sample --start %d", start_container());
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "CAP_SYS_PTRACE");
    assert_contains(outcome.err, "does not sample for its viewers");
    cr_assert_eq(row_count(ask("samples --all")), 0);
}

Test(rights, with_one_capability_a_host_daemon_samples_inside_a_container) {
    prepare_other_users();
    start_viewers_daemon(run_ok("sed -n 's/^Environment=//p' $SOURCE/systemd/system/sampling.conf"),
                         WITH_CAPABILITY);
    pid_t program = start_container();
    run_ok(AS_VIEWER "bin/profctl sample --start %d", program);
    wait_until("touch a; grep -q 'awaiting b' out");
    assert_burnt(ask("samples --zone physics"), "solve", 40);
    cr_assert_gt(integer(row_named(ask("query"), "draw"), "on_cpu_ns"), 30e6);
    yajl_val processes = ask("processes --all");
    cr_assert_eq(row_count(processes), 1);
    assert_integer(row_at(processes, 0), "inner_pid", 1);
    assert_contains(
        run_ok("grep CapPrm /proc/$(pgrep -P $(pgrep -f '^profd --sampler %d '))/status", program),
        "0000000000000000");
}

Test(rights, a_recording_inside_a_container_reaches_the_hosts_daemon) {
    if (run("unshare -mpf --mount-proc true").status != 0)
        cr_skip_test("namespaces cannot be made here");
    start_daemon();
    run_ok("unshare -mpf --mount-proc profctl record --sample -- zoned frame");
    assert_burnt(ask("samples --zone physics"), "solve", 40);
    cr_assert_eq(row_count(ask("processes")), 1);
}
