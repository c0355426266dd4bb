/* Where an import goes, and what it leaves if it cannot finish. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(store);

Test(store, without_a_file_it_goes_where_questions_look) {
    run_ok("sample-trace chrome | profctl import - && test -f state/profd/profd.db");
    assert_integer(row_named(ask("query"), "outer"), "total_ns", 20000);
    run_ok("sample-trace spall-3 >trace && profctl import trace -o run.profd && profctl import "
           "trace -o run.profd");
    cr_assert_str_eq(run_ok("ls run.profd*; sqlite3 run.profd 'PRAGMA journal_mode'"),
                     "run.profd\ndelete");
    run_ok("profctl diff --db run.profd 1 2 --fail-if 'count>0%%'");
}

Test(store, a_daemon_goes_on_storing_beside_a_large_import) {
    start_daemon();
    run_ok("unsorted-trace 8 >trace 2>expected");
    pid_t import = start("sh -c 'profctl import trace >summary; touch finished'");
    int rounds =
        atoi(run_ok("n=0; until ten-rounds >/dev/null; n=$((n + 1)); test -f finished -o $n = "
                    "50; do :; done; echo $n"));
    cr_assert_eq(finish(import, 0), 0);
    cr_assert_str_eq(
        run_ok(
            "profctl sql --all --format csv \"SELECT count(*), sum(duration_ns) FROM zones"
            " WHERE run = (SELECT run FROM runs WHERE command = 'trace')\" | tail -1 | tr , ' '"),
        run_ok("cat expected"));
    yajl_val runs = row_at(
        ask("sql --all \"SELECT count(*) AS n, count(DISTINCT zones) AS sizes, sum(lost) AS lost"
            " FROM runs WHERE command != 'trace'\""),
        0);
    assert_integer(runs, "n", rounds);
    assert_integer(runs, "sizes", 1);
    assert_integer(runs, "lost", 0);
    cr_assert_null(strstr(read_file("daemon.log"), "cannot"), "%s", read_file("daemon.log"));
}

#define CONTENT                                                                                    \
    "sqlite3 run.profd 'SELECT count(*) FROM run; SELECT count(*) FROM process; SELECT count(*) "  \
    "FROM chunk;"                                                                                  \
    " SELECT count(*) FROM site; SELECT count(*) FROM track; SELECT count(*) FROM window'"

/* strace delivers the signal at a write to the store, when some batches are in and more to come. */
static struct outcome import_until(const char *signal, const char *store) {
    return run("ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e trace=pwrite64 -e "
               "inject=pwrite64:signal=%s:when=250"
               " profctl import big -o %s",
               signal, store);
}

Test(store, an_interrupted_or_killed_import_leaves_no_run) {
    run_ok("unsorted-trace 9 >big; sample-trace chrome >trace");
    struct outcome outcome = import_until("INT", "new.profd");
    cr_assert_eq(outcome.status, 128 + SIGINT, "%s", outcome.err);
    assert_contains(outcome.err, "nothing was imported");
    cr_assert_str_eq(run_ok("ls"), "big\ntrace");

    import_trace();
    const char *before = run_ok(CONTENT);
    cr_assert_eq(import_until("TERM", "run.profd").status, 128 + SIGTERM);
    cr_assert_str_eq(run_ok(CONTENT), before);

    cr_assert_eq(import_until("KILL", "run.profd").status, 128 + SIGKILL);
    cr_assert_str_eq(run_ok("sqlite3 run.profd 'SELECT count(*) FROM process WHERE run = 0'"), "1");
    assert_rows("SELECT count(DISTINCT process_key), (SELECT count(*) FROM runs) FROM sites",
                "2,1");
    assert_integer(ask("import trace -o run.profd"), "run", 2);
    cr_assert_str_eq(run_ok("sqlite3 run.profd 'SELECT count(*) FROM process'"), "4");
}

/* Gives the import's pid once it has stopped, on a @signal in the middle of a write. */
static pid_t suspend_import(const char *signal, pid_t *tracer) {
    *tracer = start("ASAN_OPTIONS=detect_leaks=0 strace -o signals -e trace=pwrite64 -e "
                    "inject=pwrite64:signal=%s:when=250"
                    " sh -c 'echo $$ >pid; exec profctl import big >summary 2>&1'",
                    signal);
    wait_until("grep -q 'stopped by SIG%s' signals", signal);
    return (pid_t)strtol(read_file("pid"), NULL, 10);
}

static void resume_import(pid_t import, pid_t tracer) {
    kill(import, SIGCONT);
    cr_assert_eq(finish(tracer, 0), 0);
    cr_assert_str_eq(
        run_ok("profctl sql --all --format csv \"SELECT count(*), sum(duration_ns) FROM zones"
               " WHERE run = (SELECT run FROM runs WHERE command = 'big')\" | tail -1 | tr , ' '"),
        run_ok("cat expected"));
    cr_assert_str_eq(run_ok("sqlite3 store.db 'PRAGMA integrity_check'"), "ok");
}

Test(store, a_suspended_import_holds_no_lock) {
    run_ok("unsorted-trace 9 >big 2>expected");
    start_daemon();
    pid_t tracer, import = suspend_import("TSTP", &tracer);
    run_ok("ten-rounds");
    cr_assert(boolean(ask("query"), "exact"));
    cr_assert_null(strstr(read_file("daemon.log"), "cannot"), "%s", read_file("daemon.log"));
    resume_import(import, tracer);
}

Test(store, one_that_is_stopped_with_the_lock_is_left_behind_and_goes_on_in_a_copy) {
    run_ok("unsorted-trace 9 >big 2>expected");
    start_daemon();
    pid_t tracer, import = suspend_import("STOP", &tracer);
    run_ok("ten-rounds");
    wait_until("grep -q 'pid %d .*goes on in a copy' daemon.log", import);
    cr_assert(boolean(ask("query"), "exact"));
    resume_import(import, tracer);
    cr_assert_eq(row_count(ask("runs")), 2);
}

Test(store, one_whose_store_is_deleted_meanwhile_fails_and_leaves_nothing) {
    run_ok("unsorted-trace 9 >big 2>expected");
    start_daemon();
    pid_t tracer, import = suspend_import("TSTP", &tracer);
    run_ok("rm store.db* && profctl runs");
    kill(import, SIGCONT);
    cr_assert_eq(finish(tracer, 0), 2);
    assert_contains(read_file("summary"), "was deleted or replaced meanwhile");
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT count(*) FROM process'"), "0");
}

Test(store, imports_into_one_new_file_take_turns) {
    run_ok("sample-trace chrome >trace; seq 6 | xargs -P 6 -I{} profctl import trace -o run.profd");
    assert_rows("SELECT count(*), min(zones), max(zones), max(processes) FROM runs", "6,7,7,2");
}

Test(store, a_lack_of_room_is_an_error_that_changes_nothing) {
    run_ok("sample-trace chrome >trace; unsorted-trace 4 >big");
    import_trace();
    const char *before = run_ok(CONTENT);
    struct outcome outcome = run("TMPDIR=absent profctl import trace trace -o run.profd");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "set TMPDIR");
    cr_assert_eq(
        run("ulimit -f $(($(wc -c <run.profd) / 512)); profctl import big -o run.profd").status, 2);
    cr_assert_str_eq(run_ok(CONTENT), before);
}

Test(store, a_store_that_cannot_be_written_comes_with_advice) {
    run_ok("sample-trace chrome >trace; mkdir -m 777 run; touch state");
    struct outcome outcome = run("profctl import trace");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "with -o FILE");
    assert_contains(run("profctl import trace -o absent/run.profd").err,
                    "cannot write absent/run.profd");
}

Test(store, progress_is_shown_on_a_terminal_only) {
    run_ok("sample-trace chrome >trace");
    assert_contains(run_ok("TERM=xterm script -qec 'profctl import trace -o run.profd' /dev/null"),
                    "reading  [##############################] 100%");
    cr_assert_str_empty(run("profctl import trace -o run.profd").err);
}
