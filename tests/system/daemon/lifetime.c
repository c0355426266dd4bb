#include "load.h"

#include <signal.h>

SYSTEM_SUITE(lifetime);

static void wait_for_rejoin(pid_t pid) {
    wait_until("profctl status --format csv | grep -q ',%d,steady,'", pid);
}

static void assert_summaries_equal_a_recount(void) {
    yajl_val summaries = ask("query");
    yajl_val recount =
        ask("sql --timeout 100s \"SELECT name, count(*) AS count, sum(self_ns) AS "
            "self_ns, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns, "
            "sum(iif(depth < 3, duration_ns, 0)) AS total_ns FROM zones GROUP BY 1\"");
    cr_assert_eq(row_count(recount), row_count(summaries));
    for (size_t i = 0; i < row_count(recount); i++) {
        yajl_val counted = row_at(recount, i),
                 summed = row_named(summaries, string(counted, "name"));
        const char *const keys[] = {"count", "self_ns", "total_ns", "min_ns", "max_ns"};
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            assert_integer(summed, keys[k], integer(counted, keys[k]));
    }
}

/* Small rings make commits frequent, so that kills fall in and around them. Some fall in start-up
 * and recovery; the others come once the daemon is known to be reading the rings again. */
Test(lifetime, a_hundred_kills_under_load_lose_nothing_and_repeat_nothing) {
    pid_t daemon = start_daemon();
    pid_t program = load_start("PROFD_ON_FULL=wait PROFD_MEMORY=512K", "3 0 2000");
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int kills = 0; kills < 100; kills++) {
        g_usleep(g_rand_int_range(random, 0, 20000));
        cr_assert_eq(finish(daemon, SIGKILL), 128 + SIGKILL);
        bool early = kills % 5 == 2;
        daemon = early ? start("profd --db store.db 2>>daemon.log") : start_daemon();
        if (!early)
            wait_for_rejoin(program);
    }
    assert_rounds_stored("", load_stop(program));
    cr_assert_eq(row_count(ask("processes --all")), 1);
    assert_summaries_equal_a_recount();
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    assert_store_is_sound();
}

Test(lifetime, a_kill_while_the_store_is_being_created_leaves_one_that_opens) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int i = 0; i < 20; i++) {
        run_ok("rm -f store.db*");
        pid_t daemon = start("profd --db store.db 2>>daemon.log");
        gint64 deadline = g_get_monotonic_time() + G_USEC_PER_SEC;
        while (!g_file_test("store.db", G_FILE_TEST_EXISTS) && g_get_monotonic_time() < deadline)
            g_usleep(50);
        g_usleep(g_rand_int_range(random, 0, 3000));
        finish(daemon, SIGKILL);
        finish(start_daemon(), SIGKILL);
    }
    assert_store_is_sound();
}

Test(lifetime, a_program_that_never_rejoins_is_incomplete_and_answers_say_so) {
    pid_t daemon = start_daemon(), program = neighbour_start();
    wait_until("profctl query | grep -q step");
    finish(daemon, SIGKILL);
    finish(program, SIGKILL);
    for (int restarted = 0; restarted < 2; restarted++) {
        if (restarted)
            start_daemon();
        const char *store = restarted ? "" : "--db store.db";
        cr_assert_str_eq(string(row_at(ask("processes %s", store), 0), "state"), "incomplete");
        yajl_val answer = ask("query %s", store);
        cr_assert_not(boolean(answer, "exact"));
        assert_contains(notes(answer), "the daemon was killed");
        cr_assert_gt(integer(row_named(answer, "step"), "count"), 0);
    }
}

Test(lifetime, sigterm_stores_what_was_written_and_leaves_one_file_and_no_socket) {
    pid_t daemon = start_daemon();
    kill(daemon, SIGSTOP);
    run_ok("steady 2 5000");
    kill(daemon, SIGTERM);
    cr_assert_eq(finish(daemon, SIGCONT), 0);
    cr_assert_str_eq(run_ok("echo store.db* run/*"), "store.db run/lock");
    cr_assert_str_eq(read_file("daemon.log"), "");
    assert_rounds_stored("--db store.db", 10000);
}

Test(lifetime, a_program_carries_on_across_a_clean_restart) {
    pid_t daemon = start_daemon(), program = neighbour_start();
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    assert_contains(notes(ask("query --db store.db")), "stopped while it was running");
    start_daemon();
    wait_for_rejoin(program);
    neighbour_check(program);
}

Test(lifetime, a_program_starts_over_with_a_daemon_that_has_a_new_store) {
    pid_t daemon = start_daemon(), program = neighbour_start();
    wait_until("profctl query | grep -q step");
    finish(daemon, SIGTERM);
    run_ok("rm store.db");
    start_daemon();
    wait_until("profctl query | grep -q step");
    load_stop(program);
    cr_assert_str_eq(read_file("daemon.log"), "");
}

Test(lifetime, stale_sockets_hold_up_neither_programs_nor_the_next_daemon) {
    finish(start_daemon(), SIGKILL);
    run_ok("test -S run/record.sock && test -S run/view.sock && steady 1 10");
    start_daemon();
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

Test(lifetime, a_second_daemon_on_the_store_or_the_folder_is_refused_naming_the_holder) {
    pid_t daemon = start_daemon();
    const char *const seconds[] = {"--dir other --db store.db", "--db other.db"};
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
        struct outcome outcome = run("profd %s", seconds[i]);
        cr_assert_eq(outcome.status, 2);
        assert_contains(outcome.err, text("in use by another profd (pid %d)", daemon));
    }
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

Test(lifetime, a_newer_store_or_a_foreign_file_is_refused_and_left_as_it_was) {
    finish(start_daemon(), SIGTERM);
    run_ok("sqlite3 store.db 'PRAGMA user_version = 99' && sqlite3 foreign.db 'CREATE TABLE t (a)'"
           " && echo >byte.db && cksum *.db >sums");
    assert_contains(run("profd --db store.db").err,
                    "format 99, and this profd reads up to format 2");
    assert_contains(run("profd --db foreign.db").err, "is not a profd store");
    assert_contains(run("profd --db byte.db").err, "is not a profd store");
    run_ok("cksum *.db | cmp - sums");
}

Test(lifetime, two_hundred_processes_at_once_are_all_recorded_whole) {
    start_daemon();
    pid_t shell =
        start("PROFD_ON_FULL=wait sh -c 'for i in $(seq 200); do steady 1 0 400000 >>rounds"
              " & echo $! >>pids; done; wait'");
    wait_until("test $(ls started-* | wc -l) = 200");
    cr_assert_eq(row_count(ask("status")), 200);
    run_ok("kill $(cat pids)");
    cr_assert_eq(finish(shell, 0), 0);
    assert_rounds_stored("--all", number_from("echo $(($(paste -sd+ rounds)))"));
    assert_integer(row_named(ask("query --all"), "life"), "count", 200);
}

Test(lifetime, busy_programs_are_read_on_several_cores_and_each_is_whole) {
    pid_t daemon = start_daemon();
    run_ok("steady 1 1 && profctl status");
    cr_assert_eq(kill(daemon, SIGSTOP), 0);
    run_ok("for rounds in 9000 20000 50000 100000; do steady 2 $rounds >>rounds || exit; done");
    cr_assert_eq(kill(daemon, SIGCONT), 0);
    assert_rounds_stored("--all", 1 + number_from("echo $(($(paste -sd+ rounds)))"));
    assert_rounds_stored("--run 5", 2 * 100000);
    if (g_get_num_processors() > 1)
        run_ok("grep -q ^pool /proc/%d/task/*/comm", daemon);
    assert_store_is_sound();
}
