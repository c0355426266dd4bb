/* Which runs a question covers, and the moment that it counts back from. */
#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(runs);

#define A_DAY "86400000000000"

/* Run 1 is a server that stays, with the zone "request"; run 2 is a job that has ended. */
static pid_t start_server_and_job(void) {
    start_daemon();
    run_ok("for name in server job; do ln -s $(command -v one-zone) $name; done");
    pid_t server = start("./server request stay");
    wait_until("profctl query | grep request");
    run_ok("./job cron");
    wait_until("profctl processes | grep 'job.*exited'");
    return server;
}

static const char *zones_of(const char *question) {
    return run_ok("profctl %s --format json | jq -r '[.rows[].name] | unique | join(\" \")'",
                  question);
}

Test(runs, a_process_or_a_thread_is_found_behind_a_newer_run) {
    pid_t server = start_server_and_job();
    const char *const filters[] = {"--process server", "--process 'ser*'",
                                   text("--process %d", server), "--thread request-thread",
                                   text("--thread %d", server)};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        cr_expect_str_eq(zones_of(text("query %s", filters[i])), "request", "%s", filters[i]);
        cr_expect_str_eq(zones_of(text("sql 'SELECT name FROM zones' %s", filters[i])), "request");
        assert_contains(run_ok("profctl export --format folded %s", filters[i]), "request");
    }
    assert_integer(ask("tree --process server"), "run", 1);
    assert_contains(run_ok("profctl explain --process server --zone request"), "into run 1");
    run_ok("profctl export --format sqlite --process server -o out.db");
    cr_assert_str_eq(run_ok("sqlite3 out.db 'SELECT DISTINCT name FROM zones'"), "request");
    assert_contains(notes(ask("query --process absent")), "`profctl processes --all`");

    run_ok("one-zone newest");
    wait_until("profctl query | grep newest");
    cr_assert_str_eq(zones_of("query --process job"), "cron");
    cr_assert_str_eq(zones_of("top --pane zones --process job"), "cron");
    assert_contains(run_ok("profctl tail --process job --since 0 --count 1 --kind zone"), "cron");
}

Test(runs, a_newer_namesake_does_not_hide_a_running_program_unless_it_was_recorded) {
    start_server_and_job();
    run_ok("./server check");
    wait_until("profctl processes | grep 'server.*exited'");
    cr_assert_str_eq(zones_of("query --process server"), "check request");
    cr_assert_str_eq(zones_of("sql 'SELECT name FROM zones' --process server"), "check request");
    run_ok("./server again");
    wait_until("profctl query | grep again");
    assert_contains(notes(ask("query --process server")), "Run 3 matches too");
    run_ok("profctl record -- ./server recorded");
    cr_assert_str_eq(zones_of("query --process server"), "recorded");
    assert_integer(ask("query --process server"), "running_left_out", 1);
}

Test(runs, a_bare_question_names_the_running_programs_that_it_leaves_out) {
    pid_t server = start_server_and_job();
    const char *named = text("left out: server (pid %d, run 1)", server);
    const char *const questions[] = {"query",  "tree",      "explain",       "postmortem",
                                     "frames", "processes", "sql 'SELECT 1'"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        assert_contains(notes(ask("%s", questions[i])), named);
    assert_contains(run("profctl export --format chrome").err, named);
    assert_contains(run("profctl tail --until 1h").err, named);
    cr_assert_null(strstr(notes(ask("query --run 2")), "left out"));
    cr_assert_null(strstr(notes(ask("query --all")), "left out"));
    /* Until it is reaped, every kernel tells the signal. */
    kill(server, SIGKILL);
    wait_until("profctl processes --run 1 | grep killed");
    finish(server, 0);
    cr_assert_null(strstr(notes(ask("query")), "left out"));
}

Test(runs, a_time_counted_back_is_one_moment_while_a_server_idles_and_the_clock_steps) {
    start_server_and_job();
    run_ok("sleep 0.3");
    const char *const steps[] = {"0", A_DAY, "-2 * " A_DAY};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        run_ok("sqlite3 -cmd '.timeout 20000' store.db"
               " 'UPDATE run SET start_unix_ns = start_unix_ns + %s WHERE id = 2'",
               steps[i]);
        cr_expect_str_eq(zones_of("query --all --since -200ms"), "");
        cr_expect_str_eq(zones_of("sql 'SELECT name FROM zones' --all --since -200ms"), "");
        cr_expect_str_eq(zones_of("query --all --until -200ms"), "cron request");
        cr_expect_str_eq(zones_of("query --all --since -10min"), "cron request");
    }
    cr_assert_str_eq(zones_of("query --run 2 --since -1min"), "cron");
}

static void change_run(int run, const char *assignments) {
    run_ok("sqlite3 runs.profd 'UPDATE run SET %s WHERE id = %d'", assignments, run);
}

Test(runs, a_time_counted_back_spans_boots_by_the_wall_clock_and_leaves_imports_out) {
    run_ok("for zone in first second; do profctl record -o runs.profd -- one-zone $zone; done");
    change_run(2, "start_unix_ns = start_unix_ns - " A_DAY);
    cr_assert_str_eq(zones_of("query --db runs.profd --all --since -10min"), "first second");
    /* No machine has been up for the ten years between these two boots. */
    change_run(1, "start_unix_ns = start_unix_ns - 3650 * " A_DAY);
    cr_assert_str_eq(zones_of("query --db runs.profd --all --since -10min"), "second");
    cr_assert_str_eq(zones_of("query --db runs.profd --all --until -10min"), "first");
    cr_assert_str_eq(zones_of("query --db runs.profd --all --since -87600h"), "first second");

    run_ok("echo '[{\"ph\":\"X\",\"name\":\"foreign\",\"ts\":1e14,\"dur\":5,\"pid\":1,\"tid\":1}]'"
           " >trace.json && profctl import trace.json -o runs.profd");
    cr_assert_str_eq(zones_of("query --db runs.profd --all --since -10min"), "second");
    assert_contains(notes(ask("query --db runs.profd --all --since -10min")), "--run 3");
    cr_assert_str_eq(zones_of("query --db runs.profd --since -10min"), "foreign");
}
