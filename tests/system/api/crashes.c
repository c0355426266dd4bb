#include "queries.h"

#include <signal.h>
#include <sys/utsname.h>

static pid_t daemon_pid;

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings handlers of its own");
}
TestSuite(crashes, .init = setup, .fini = harness_teardown);

static int line_of(const char *comment) {
    return atoi(run_ok("grep -hn '/. %s ./' $SOURCE/tests/programs/api/crash*", comment));
}

/* Requires the same status and output as without profd. Returns the postmortem. */
static yajl_val crash(const char *flags, const char *command) {
    daemon_pid = daemon_pid ? daemon_pid : start_daemon();
    struct outcome plain = run("ulimit -c 0; PROFD_ENABLE=0 %s; exit", command);
    struct outcome recorded = run("ulimit -c 0; profctl record --crashes %s -- %s", flags, command);
    cr_assert_eq(recorded.status, plain.status, "%s: %d, not %d\n%s", command, recorded.status,
                 plain.status, recorded.err);
    cr_assert_str_eq(recorded.out, plain.out, "%s", command);
    return ask("postmortem --top 0");
}

static yajl_val assert_crash(yajl_val answer, const char *signal, const char *reason,
                             const char *comment) {
    yajl_val row = find_row(answer, "kind", "crash");
    cr_assert_not_null(row, "%s", run_ok("profctl postmortem"));
    cr_assert_str_eq(string(row, "name"), signal);
    cr_assert_str_eq(string(row, "state"), reason);
    cr_assert(!comment || integer(row, "line") == line_of(comment), "%s",
              run_ok("profctl postmortem"));
    return row;
}

static const char *sql(const char *query) {
    return run_ok("profctl sql --format csv \"%s\" | sed 1d", query);
}

static void assert_bad_write(const char *flags, const char *command) {
    yajl_val answer = crash(flags, command);
    yajl_val row = assert_crash(answer, "SIGSEGV", "address not mapped", "bad write");
    cr_assert_str_eq(string(row, "address"), "0x10");
    assert_integer(find_row(answer, "kind", "frame"), "line", line_of("bad write"));
    cr_assert_str_eq(sql(text("SELECT signal, address, stack GLOB 'write_badly*?die*:%d)?main (*'"
                              " FROM crashes",
                              line_of("calls write"))),
                     "11,16,1", "%s", run_ok("profctl postmortem"));
}

Test(crashes, a_fault_in_any_process_has_its_signal_address_thread_and_stack) {
    assert_bad_write("", "crasher write");
    assert_bad_write("", "sh -c 'crasher child; true'");
    assert_contains(run_ok("profctl tail --until 1h --kind crash"),
                    "SIGSEGV: address not mapped at 0x10");
    assert_contains(run_ok("profctl report -o -"), "#0 write_badly");
    assert_contains(run_ok("profctl runs"), "exited; 1 killed");
    yajl_val row =
        assert_crash(crash("", "crasher blocked"), "SIGSEGV", "address not mapped", "bad write");
    cr_assert_str_eq(string(row, "thread"), "worker");
    cr_assert_neq(integer(row, "tid"), integer(row, "pid"));
    assert_crash(crash("", "crasher call"), "SIGSEGV", "address not mapped", "bad call");
    assert_crash(crash("", "crasher call_stack"), "SIGSEGV", "access not allowed", "bad call");
    assert_integer(find_row(crash("", "crasher trap"), "kind", "crash"), "line", line_of("trap"));
}

Test(crashes, record_says_what_crashed) {
    const char *said = run("ulimit -c 0; profctl record --crashes -o a -- crasher child").err;
    assert_contains(said, "crashed with SIGSEGV: address not mapped");
    assert_contains(said, "next: profctl postmortem");
    assert_contains(run("profctl record --crashes -o b -- true").err, "no crash");
}

Test(crashes, an_abort_or_uncaught_exception_is_at_the_users_line) {
    yajl_val row = assert_crash(crash("", "crasher abort"), "SIGABRT", "aborted", "assertion");
    cr_assert(is_null(row, "address"));
    assert_crash(crash("", "crashing-zones throw"), "SIGABRT", "aborted", "throws");
    cr_assert_str_eq(sql("SELECT zone FROM crashes"), "load");
}

Test(crashes, a_stack_overflow_is_kept_on_any_thread) {
    const char *const deaths[] = {"overflow", "thread_overflow", "c11_overflow"};
    for (size_t i = 0; i < G_N_ELEMENTS(deaths); i++) {
        yajl_val answer = crash("", text("prlimit --stack=1000000 crasher %s", deaths[i]));
        cr_assert_str_eq(string(assert_crash(answer, "SIGSEGV", "stack overflow", NULL), "text"),
                         "recurse");
        cr_assert_not_null(find_row(answer, "name", "(truncated)"));
    }
}

Test(crashes, the_programs_handler_runs_and_the_fault_is_kept_however_that_ends_it) {
    const char *const handlers[] = {"early", "raises", "nested", "resets",
                                    "once",  "aborts", "exits",  "forks"};
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        assert_bad_write("", text("crasher %s write", handlers[i]));
    /* With no signal stack of the program's, its handler does not run. */
    assert_crash(crash("", "crasher exits thread_overflow"), "SIGSEGV", "stack overflow", NULL);
    assert_crash(crash("", "crasher returns abort"), "SIGABRT", "aborted", "assertion");
    yajl_val answer = crash("", "sh -c 'crasher exits write; true'");
    cr_assert_str_eq(string(answer, "cause"), "after signal 11 (Segmentation fault)");
}

Test(crashes, a_signal_that_the_program_survives_is_none) {
    const char *const commands[] = {"crasher repairs write", "crasher jumps write",
                                    "crasher returns raise",
                                    "sh -c 'trap \"\" ABRT; exec crasher raise'"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        yajl_val answer = crash("", commands[i]);
        assert_integer(answer, "exit_status", 0);
        cr_assert_null(find_row(answer, "kind", "crash"), "%s", commands[i]);
    }
    assert_crash(crash("", "crasher jumps later_abort"), "SIGABRT", "aborted", "later abort");
}

Test(crashes, a_small_signal_stack_a_damaged_stack_or_a_fault_in_the_client_loses_nothing) {
    assert_bad_write("", "crasher small_stack write");
    assert_crash(crash("", "crasher damaged"), "SIGABRT", "aborted", "damaged");
    cr_assert_str_eq(sql("SELECT stack GLOB '*(truncated)' FROM crashes"), "1");
    cr_assert_eq(run("ulimit -c 0; profctl record --crashes -- crashing-zones text").status,
                 128 + SIGSEGV);
    cr_assert_str_eq(sql("SELECT address, zone, stack GLOB '*?main (*' FROM crashes"), "16,load,1");
}

Test(crashes, they_are_kept_beside_the_other_libraries) {
    const char *flags = "--functions=all --memory --locks";
    assert_bad_write(flags, "crasher nested write");
    assert_crash(crash(flags, "crasher thread_overflow"), "SIGSEGV", "stack overflow", NULL);
    assert_crash(crash(flags, "crashing-zones throw"), "SIGABRT", "aborted", "throws");
}

Test(crashes, a_sanitizer_still_reports_and_exits_as_it_would) {
    const char *const compilers[] = {"gcc -fsanitize=address", "clang -fsanitize=address",
                                     "gcc -fsanitize=thread"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        run_ok("%s -g -D_GNU_SOURCE $SOURCE/tests/programs/api/crasher.c -o sanitized",
               compilers[i]);
        /* Older sanitizers cannot start under a wide address randomisation. */
        const char *fixed = run("setarch -R true").status == 0 ? "setarch -R" : "";
        const char *quick = "env ASAN_OPTIONS=symbolize=0 TSAN_OPTIONS=symbolize=0";
        assert_bad_write("", text("%s %s ./sanitized write", quick, fixed));
        assert_crash(crash("", text("%s %s ./sanitized thread_overflow", quick, fixed)), "SIGSEGV",
                     "stack overflow", NULL);
    }
}

Test(crashes, the_core_file_has_the_fault) {
    if (run("ulimit -c unlimited && grep -qx 'core[^/]*' /proc/sys/kernel/core_pattern").status)
        cr_skip_test("core files are not written to the current folder");
    const char *script = "ulimit -c unlimited; %s crasher write; gdb -nx -batch -ex bt"
                         " -ex 'p $_siginfo._sifields._sigfault.si_addr' $(which crasher) core* |"
                         " sed -nE 's/0x[0-9a-f]{6,}//g; /^[#$]/p' && rm core*";
    const char *plain = run_ok(script, "");
    assert_contains(plain, "(void *) 0x10");
    cr_assert_str_eq(run_ok(script, "profctl record --crashes -o run.profd --"), plain);
}

Test(crashes, without_the_flag_the_kernel_tells_a_zombies_signal) {
    start_daemon();
    start("sh -c 'one-zone job die & exec sleep 100'");
    wait_until("profctl processes | grep 'killed *signal 9 '");
}

Test(crashes, and_that_of_a_process_which_was_reaped) {
    struct utsname system;
    uname(&system);
    if (strverscmp(system.release, "6.15") < 0)
        cr_skip_test("the kernel forgets a reaped process's status");
    pid_t daemon = start_daemon(), program = start("one-zone job stay");
    wait_until("profctl query | grep job");
    kill(daemon, SIGSTOP);
    finish(program, SIGTERM);
    kill(daemon, SIGCONT);
    wait_until("profctl processes | grep 'killed *signal 15 '");
}
