/* `record` and `sample` block the stop signals, and must still give way to one. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(interrupting);
SAMPLING_SUITE(interrupting_samples);

/* The parent of the command is record, whose only other child is its private daemon. */
#define PRIVATE_DAEMON "$(pgrep -P $PPID -x profd)"

/* Records a command that stops the daemon, makes its zones and exits with 7. The daemon goes on
 * only once record has exited. Returns the daemon's pid. */
static pid_t record_and_interrupt(const char *flags, const char *daemon, int signal) {
    pid_t recorder = start("profctl record %s -- sh -c 'echo %s >daemon; kill -STOP $(cat daemon);"
                           " ten-rounds; echo $$ >command; exit 7' 2>err",
                           flags, daemon);
    wait_until("test -s command && ! test -e /proc/$(cat command)");
    /* The first signal may be taken for one that was meant for the command. */
    start("sh -c 'while kill -%d %d; do sleep 0.2; done' 2>/dev/null", signal, recorder);
    int status = finish(recorder, 0);
    pid_t stopped = (pid_t)g_ascii_strtoll(read_file("daemon"), NULL, 10);
    kill(stopped, SIGCONT);
    cr_assert_eq(status, 125, "%s", read_file("err"));
    assert_contains(read_file("err"), "stopped waiting for the daemon");
    return stopped;
}

static void assert_run_is_whole(const char *store) {
    wait_until("profctl runs %s --format json | jq -e '.rows[0].exit_status == 7'", store);
    yajl_val answer = ask("query %s", store);
    assert_integer(row_named(answer, "round"), "count", 30);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

Test(interrupting, record_leaves_a_stopped_daemon_all_that_it_needs_to_finish_the_run) {
    record_and_interrupt("", text("%d", start_daemon()), SIGINT);
    assert_run_is_whole("");
}

Test(interrupting, a_private_daemon_finishes_the_file_by_itself) {
    setenv("TMPDIR", run_ok("mkdir tmp && realpath tmp"), 1);
    pid_t daemon = record_and_interrupt("-o run.profd", PRIVATE_DAEMON, SIGTERM);
    assert_contains(read_file("err"), text("whole only once profd (pid %d) has exited", daemon));
    wait_until("! grep -q '^State:.[^Z]' /proc/%d/status", daemon);
    assert_run_is_whole("--db run.profd");
    cr_assert_str_eq(run_ok("ls -A tmp; ls run.profd*"), "run.profd");
}

Test(interrupting_samples, a_sampled_run_is_ended_too) {
    record_and_interrupt("--sample", text("%d", start_daemon()), SIGHUP);
    assert_run_is_whole("");
}

Test(interrupting_samples, sample_leaves_no_sampler_running) {
    pid_t daemon = start_daemon(), program = start("burner @a >out");
    wait_until("grep -q awaiting out");
    pid_t sampler = start("profctl sample %d 2>err", program);
    wait_until("grep -q 'until Ctrl-C' err");
    kill(daemon, SIGSTOP);
    wait_until("grep -q '^State:.T' /proc/%d/status", daemon);
    start("sh -c 'while kill -INT %d; do sleep 0.2; done' 2>/dev/null", sampler);
    cr_assert_eq(finish(sampler, 0), 2);
    assert_contains(read_file("err"), "stopped waiting for the daemon");
    kill(daemon, SIGCONT);
    wait_until("! pgrep -f '^profd --sampler %d '", program);
}
