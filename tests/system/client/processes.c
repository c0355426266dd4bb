#include "checks.h"

SYSTEM_SUITE(processes);

Test(processes, eight_processes_passing_a_token_share_one_timeline) {
    start_daemon();
    const char *out = run_ok("profctl record -- zones-token");
    assert_equal(count_of(ask_exact(), "hold"), reported(out, "holds"));
    assert_rows("SELECT count(DISTINCT pid), count(DISTINCT run), sum(start_ns <= previous_end) "
                "FROM (SELECT *, lag(start_ns + duration_ns) OVER (ORDER BY value) AS previous_end "
                "FROM zones)",
                "8,1,0");
}

static void assert_forks_are_apart(const char *call) {
    start_daemon();
    const char *out = run_ok("zones-script spawn [ tick busy forked touch stopped ] "
                             "begin parent write shared 10 "
                             "repeat 20 [ %s [ write child 100 end write child 100 ] ] "
                             "write shared 10 end touch forked await stopped",
                             call);
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "busy"), reported(out, "busy"));
    assert_rows("SELECT name, count(*), count(DISTINCT pid), max(depth) FROM zones "
                "WHERE name != 'busy' AND state = 'closed' GROUP BY name",
                "child,4000,20,0; parent,1,1,0; shared,20,1,1");
    assert_rows("SELECT count(*), count(DISTINCT run), name FROM processes GROUP BY name",
                "21,1,zones-script");
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

Test(processes, fork_inside_a_zone_while_a_thread_writes_stores_nothing_twice) {
    assert_forks_are_apart("fork");
}

Test(processes, a_fork_that_skips_atfork_handlers_is_noticed_too) {
    assert_forks_are_apart("_Fork");
}

Test(processes, a_zone_in_an_early_atfork_handler_belongs_to_the_one_child) {
    start_daemon();
    run_ok("zones-script write parent 1 atfork [ write handler 2 ] fork [ write child 3 ]");
    assert_rows("SELECT zones FROM processes ORDER BY zones", "1; 5");
}

Test(processes, a_site_that_the_parent_used_keeps_its_name_in_the_child) {
    start_daemon();
    run_ok("zones-script write first 1 repeat 2 [ write again 5 daemon ] touch done");
    wait_for_file("done");
    assert_rows("SELECT name, count(*), count(DISTINCT pid) FROM zones GROUP BY name",
                "again,10,2; first,1,1");
}

Test(processes, descendants_do_not_pile_up_their_ancestors_descriptors) {
    start_daemon();
    const char *out =
        run_ok("zones-script write a 1 usage first fork [ write b 1 _Fork [ write c 1 "
               "_Fork [ write d 1 usage last ] ] ]");
    assert_equal(GROWTH(out, "descriptors", "first", "last"), 0);
    assert_equal(row_count(ask_exact()), 4);
}

Test(processes, a_daemonised_program_carries_on_in_the_same_run) {
    start_daemon();
    run_ok("zones-script begin launch write before 10 daemon end write after 10 touch done");
    wait_for_file("done");
    assert_rows("SELECT name, count(*), state FROM zones GROUP BY name, state",
                "after,10,closed; before,10,closed; launch,1,open");
    assert_rows("SELECT count(DISTINCT pid), count(DISTINCT run) FROM processes", "2,1");
}

Test(processes, exec_makes_a_new_process_with_its_own_name) {
    start_daemon();
    run_ok("profctl record -- zones-script begin launch write before 10 exec zones-once");
    assert_rows("SELECT name, state, zones FROM processes ORDER BY start_ns",
                "zones-script,replaced,11; zones-once,exited,1");
    assert_equal(sql_number("SELECT count(DISTINCT pid) FROM processes"), 1);
}

Test(processes, no_descriptor_leaks_through_exec) {
    start_daemon();
    cr_assert_str_eq(run_ok("zones-script write work 100000 exec ls /proc/self/fd"),
                     run_ok("ls /proc/self/fd"));
    assert_equal(count_of(ask_exact(), "work"), 100000);
}

Test(processes, the_ring_still_grows_after_every_descriptor_is_closed_and_reused) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    const char *out = run_ok("zones-script write before 1 reuse-descriptors usage closed "
                             "threads 2 [ write after 300000 ] names name 20000 "
                             "fork [ write child 1 check-descriptors ] "
                             "usage grown check-descriptors");
    kill(daemon, SIGCONT);
    cr_assert_gt(GROWTH(out, "arena", "closed", "grown"), 8192);
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "after"), 600000);
    assert_equal(count_of(answer, "name-19999"), 1);
    assert_equal(count_of(answer, "child"), 1);
}

Test(processes, a_program_that_closed_every_descriptor_joins_a_restarted_daemon) {
    pid_t daemon = start_daemon();
    pid_t program = start("zones-script write before 1 reuse-descriptors await restarted "
                          "tick waiting joined write after 1000 check-descriptors >out");
    wait_for_zone("before");
    finish(daemon, SIGKILL);
    start_daemon();
    run_ok("touch restarted");
    wait_for_zone("waiting");
    run_ok("touch joined");
    assert_equal(finish(program, 0), 0);
    yajl_val answer = ask("query --all");
    assert_equal(count_of(answer, "after"), 1000);
    /* The old arena could not be handed over. */
    cr_assert_not(boolean(answer, "exact"));
}

Test(processes, the_arena_never_takes_the_number_of_a_closed_standard_stream) {
    start_daemon();
    start("zones-script write work 1 touch written await never <&- >&- 2>&-");
    wait_for_file("written");
    const char *pid = sql_rows("SELECT pid FROM processes");
    assert_contains(run_ok("ls -l /proc/%s/fd", pid), " 3 -> /memfd:profd");
}

Test(processes, two_containers_that_are_both_pid_1_are_two_processes) {
    const char *unshare = in_pid_namespace();
    start_daemon();
    pid_t first = start("%s zones-script write first 100 touch a await b", unshare);
    pid_t second = start("%s zones-script write second 200 touch b await a", unshare);
    assert_equal(finish(first, 0), 0);
    assert_equal(finish(second, 0), 0);
    assert_rows("SELECT inner_pid, pid > 1, zones, state FROM processes ORDER BY zones",
                "1,1,100,exited; 1,1,200,exited");
    assert_equal(sql_number("SELECT count(DISTINCT pid) FROM processes"), 2);
}

Test(processes, any_system_call_may_fail_with_eperm_before_or_after_joining) {
    skip_if_sanitized("needs the same system calls");
    start_daemon();
    const char *work = "begin main write work 40000 nest deep 300 names name 10 leak open 1 "
                       "fork [ write child 10 end ] write work 10 end say done exit 7";
    g_auto(GStrv) calls = g_strsplit(run_ok("zones-script list-calls"), "\n", 0);
    for (char **call = calls; *call; call++) {
        for (int joined = 0; joined <= 1; joined++) {
            struct outcome outcome =
                run("zones-script write joined %d deny %s %s", joined, *call, work);
            cr_assert(
                outcome.status == 7 && strcmp(outcome.out, "done 1\n") == 0 && !outcome.err[0],
                "without %s: status %d\n%s%s", *call, outcome.status, outcome.out, outcome.err);
        }
    }
    assert_equal(count_of(ask("query --all"), "joined"), g_strv_length(calls));
    assert_equal(sql_number("SELECT count(*) FROM processes WHERE state = 'cut off'"), 0);
    /* What joined first stored or counted all of its own zones, and none of its child's. */
    assert_rows("SELECT DISTINCT zones + lost FROM processes "
                "WHERE command LIKE '%joined 1%' AND state = 'exited'",
                "40323");
}
