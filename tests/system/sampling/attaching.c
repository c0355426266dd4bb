#include "common.h"

#include <signal.h>

SAMPLING_SUITE(attaching);

static pid_t start_waiting(const char *command) {
    pid_t program = start("%s >out", command);
    wait_until("grep -q awaiting out");
    return program;
}

static void let_run(const char *file, const char *until) {
    wait_until("touch %s; grep -q 'awaiting %s' out", file, until);
}

/* The process that was started with these words, the first if it has a child like itself. */
static pid_t find_process(const char *words) {
    return (pid_t)g_ascii_strtoll(run_ok("pgrep -o -f '^%s'", words), NULL, 10);
}

Test(attaching, it_starts_and_stops_and_starts_again_on_a_running_program) {
    start_daemon();
    pid_t program = start_waiting("zoned frame @a frame @b frame @c loose frame @d");
    run_ok("profctl sample --start %d", program);
    assert_contains(run("profctl sample --start %d", program).err, "already");
    let_run("a", "b");
    int64_t first = samples_of(ask("samples --zone physics"), "solve");
    assert_between(first, 20, 80);
    run_ok("profctl sample --stop %d", program);
    assert_contains(run("profctl sample --stop %d", program).err, "not being sampled");
    let_run("b", "c");
    cr_assert_eq(samples_of(ask("samples"), "solve"), first);
    run_ok("profctl sample --start --stacks dwarf %d", program);
    let_run("c", "d");
    yajl_val answer = ask("samples");
    assert_between(samples_of(answer, "solve") - first, 20, 80);
    assert_burnt(answer, "loose", 40);
    cr_assert_eq(row_count(ask("processes --all")), 1);
    cr_assert_str_eq(sql_cell("", "SELECT group_concat(on_cpu_ns IS NULL, '') FROM"
                                  " (SELECT * FROM zones WHERE name = 'frame' ORDER BY start_ns)"),
                     "1010");
}

Test(attaching, ctrl_c_ends_the_sampling_and_not_the_program) {
    pid_t program = start_waiting("burner @a family @b");
    pid_t sampler = start("profctl sample -o run.profd %d 2>err", program);
    wait_until("grep -q 'until Ctrl-C' err");
    let_run("a", "b");
    cr_assert_eq(finish(sampler, SIGINT), 0);
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "in_thread", 40);
    assert_burnt(answer, "in_child", 40);
    cr_assert(boolean(answer, "exact"));
    cr_assert_str_eq(string(row_at(ASK("processes"), 0), "state"), "left running");
    run_ok("profctl sample -o run.profd --duration 50ms %d && touch b", program);
    cr_assert_eq(finish(program, 0), 0);
}

Test(attaching, callers_are_found_through_the_patched_functions_of_a_running_program) {
#if !defined(__x86_64__)
    cr_skip_test("only on x86-64 are functions without a patchable entry traced");
#endif
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client cannot be preloaded into a plain build");
    pid_t recorder =
        start_waiting("profctl record -o traced.profd --functions -- burner-no-fp @a calls @b");
    pid_t sampler =
        start("profctl sample -o run.profd $(pgrep -P %d -x burner-no-fp) 2>err", recorder);
    wait_until("grep -q 'until Ctrl-C' err");
    let_run("a", "b");
    cr_assert_eq(finish(sampler, SIGINT), 0);
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
}

Test(attaching, a_program_whose_main_thread_has_exited_has_its_names_and_command) {
    start_daemon();
    pid_t program = start_waiting("burner orphan");
    wait_until("grep -q '^State:.Z' /proc/%d/status", program);
    run_ok("profctl sample --start %d", program);
    let_run("a", "b");
    assert_burnt(ask("samples"), "heavy", 90);
    cr_assert_str_eq(sql_cell("", "SELECT command FROM processes"), "burner orphan");
}

Test(attaching, what_the_kernel_drops_is_counted) {
    start_daemon();
    pid_t program = start_waiting("burner @a rally @b");
    /* Frame pointers get the smallest buffers. */
    run_ok("profctl sample --start --stacks fp %d", program);
    pid_t sampler = find_process(text("profd --sampler %d ", program));
    kill(sampler, SIGSTOP);
    let_run("a", "b");
    kill(sampler, SIGCONT);
    yajl_val answer = ask("samples");
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "The kernel dropped");
    /* Each of 10,000 returns takes two threads off the CPU and puts two on it. */
    int64_t kept = g_ascii_strtoll(sql_cell("", "SELECT count(*) FROM context_switches"), NULL, 10);
    assert_between(kept + integer(answer, "lost"), 39990, 100000);
}

Test(attaching, a_reader_of_symbols_that_dies_costs_only_names) {
    pid_t daemon = start_daemon(), program = start_waiting("burner @a calls @b signal @c");
    run_ok("profctl sample --start %d", program);
    let_run("a", "b");
    assert_burnt(ask("samples"), "heavy", 90);
    pid_t sampler = find_process(text("profd --sampler %d ", program));
    run_ok("kill -KILL $(pgrep -P %d)", sampler);
    let_run("b", "c");
    assert_burnt(ask("samples --by process"), "burner", 160);

    kill(sampler, SIGKILL);
    wait_until("profctl processes | grep -q incomplete");
    cr_assert_not(boolean(ask("samples"), "exact"));
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(attaching, a_killed_daemon_leaves_what_it_stored_marked_incomplete) {
    pid_t daemon = start_daemon(), program = start_waiting("burner @a calls @b");
    run_ok("profctl sample --start %d", program);
    let_run("a", "b");
    int64_t stored = samples_of(ask("samples"), "heavy");
    finish(daemon, SIGKILL);
    wait_until("! pgrep -f '^profd --sampler %d '", program);
    start_daemon();
    yajl_val answer = ask("samples");
    assert_burnt(answer, "heavy", 90);
    cr_assert_eq(samples_of(answer, "heavy"), stored);
    cr_assert_not(boolean(answer, "exact"));
}

Test(attaching, past_the_quota_of_names_samples_still_count_but_add_no_frame) {
    run_ok("mkdir -p config/profd && printf '[store]\\nmax_size = 4M' >config/profd/profd.conf");
    start_daemon();
    for (int i = 0; i < 2; i++) {
        start("env PROFD_ON_FULL=wait fill-store lines=30000 touch=full%d wait=never", i);
        wait_until("test -e full%d && profctl status", i);
    }
    pid_t program = start_waiting("zoned @a loose @b");
    run_ok("profctl sample --start %d", program);
    let_run("a", "b");
    yajl_val answer = ask("samples --process %d", program);
    assert_burnt(answer, "(unknown)", 40);
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "reached its quota of names");
}
