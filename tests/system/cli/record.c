#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(record);

Test(record, it_starts_the_users_daemon_and_the_store_outlives_that) {
    unsetenv("PROFD_DIR");
    if (g_file_test("/run/profd", G_FILE_TEST_EXISTS))
        cr_skip_test("this machine's own daemon would be used");
    cr_assert_not(boolean(ask("status"), "running"));
    run_ok("profctl record -- ten-rounds && profctl record -- odd-names second");
    pid_t daemon = (pid_t)integer(ask("status"), "pid");
    yajl_val live = ask("query");
    kill(daemon, SIGTERM);
    wait_until("! test -e profd/view.sock");
    assert_integer(live, "run", 2);
    cr_assert_eq(row_count(live), 1);
    cr_assert_eq(row_count(ask("runs")), 2);
    assert_integer(row_named(ask("query --run 1"), "round"), "count", 30);
    cr_assert_eq(row_count(ask("query --all")), 8);
}

Test(record, it_returns_the_commands_status_and_leaves_its_streams_alone) {
    struct outcome outcome =
        run("echo in | profctl record -o run.profd -- sh -c 'cat; ten-rounds; exit 7'");
    cr_assert_eq(outcome.status, 7);
    cr_assert_str_eq(outcome.out, "in\n");
    cr_assert_eq(run("profctl record -o run.profd -- sh -c 'kill -SEGV $$'").status, 128 + SIGSEGV);
    yajl_val runs = ask("runs --db run.profd");
    assert_integer(row_at(runs, 0), "exit_status", 7);
    assert_integer(row_at(runs, 0), "processes", 2);
    assert_integer(row_at(runs, 1), "signal", SIGSEGV);
}

Test(record, it_suggests_the_question_that_its_flags_were_for) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings an allocator that must come first");
    assert_contains(run("profctl record --memory -o run.profd -- ten-rounds").err,
                    "next: profctl memory --db run.profd\n");
    assert_contains(run("profctl record --locks -o 'a#b c' -- ten-rounds").err,
                    "next: profctl locks --db 'a#b c'\n");
}

Test(record, it_leaves_one_file_that_reading_does_not_change) {
    run_ok("mkdir out tmp && TMPDIR=$PWD/tmp profctl record -o out/run.profd -- ten-rounds");
    const char *before = run_ok("sha256sum out/*; ls -A out tmp");
    run_ok(
        "profctl query --db out/run.profd && profctl sql --db out/run.profd 'SELECT * FROM zones'");
    cr_assert_str_eq(run_ok("sha256sum out/*; ls -A out tmp"), before);
    cr_assert_str_eq(run_ok("ls -A out; ls -A tmp"), "run.profd");
    cr_assert_str_eq(run_ok("sqlite3 out/run.profd 'PRAGMA journal_mode'"), "delete");
}

Test(record, ctrl_c_at_the_terminal_keeps_what_was_recorded) {
    const char *status = run_ok(
        "/usr/bin/python3 - <<'END'\n"
        "import os, pty\n"
        "pid, terminal = pty.fork()\n"
        "if pid == 0:\n"
        "    os.execlp('profctl', *'profctl record -o run.profd -- ten-rounds wait'.split())\n"
        "seen = b''\n"
        "while b'waiting' not in seen:\n"
        "    seen += os.read(terminal, 99)\n"
        "os.write(terminal, b'\\x03')\n"
        "print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))\n"
        "END");
    cr_assert_str_eq(status, "130");
    yajl_val answer = ask("query --db run.profd");
    assert_integer(row_named(answer, "round"), "count", 30);
    assert_integer(row_named(answer, "day"), "open", 1);
    cr_assert(boolean(answer, "exact"));
}

Test(record, a_signal_sent_to_it_alone_reaches_the_command) {
    pid_t recorder = start("profctl record -o run.profd -- ten-rounds wait >out 2>err");
    wait_until("grep -q waiting out");
    cr_assert_eq(finish(recorder, SIGTERM), 128 + SIGTERM);
    assert_integer(row_named(ask("query --db run.profd"), "round"), "count", 30);
}

Test(record, status_lists_the_programs_that_are_recording) {
    start_daemon();
    pid_t program = start("ten-rounds wait >out");
    wait_until("grep -q waiting out");
    yajl_val status = ask("status");
    cr_assert_eq(row_count(status), 1);
    assert_integer(row_named(status, "ten-rounds"), "pid", program);
    assert_integer(row_named(status, "ten-rounds"), "zones", 2 * 100 + 5);
}

Test(record, a_run_without_events_says_why_that_may_be) {
    struct outcome outcome = run("profctl record -o run.profd -- true");
    cr_assert_eq(outcome.status, 0);
    assert_contains(outcome.err, "no instrumentation");
    assert_contains(notes(ask("query --db run.profd")), "record --functions");
    run_ok("PROFD_ENABLE=0 profctl record -o run.profd -- ten-rounds");
    assert_contains(run_ok("profctl tree --db run.profd"), "PROFD_ENABLE=0");
}
