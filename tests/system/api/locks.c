#include "queries.h"

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client cannot be preloaded into an ordinary program");
}
TestSuite(preloaded_locks, .init = setup, .fini = harness_teardown);

static void assert_steps(const char *scenario, const char *steps) {
    run_ok("lock-user %s", scenario);
    record("--locks -- lock-user %s", scenario);
    assert_rows(LOCK_STEPS "ORDER BY time_ns", steps);
    assert_clean();
}

Test(preloaded_locks, mutex_calls_keep_their_results_and_wait_only_if_the_mutex_is_held) {
    assert_steps("mutex", "acquired failed waiting failed waiting failed released failed "
                          "acquired released acquired released acquired released");
}

Test(preloaded_locks, rwlock_calls_keep_their_results_and_are_released_as_they_were_taken) {
    assert_steps("rwlock",
                 "acquired* acquired* acquired* acquired* failed waiting failed waiting failed "
                 "released* released* released* released* failed acquired failed* released");
}

Test(preloaded_locks, a_waiter_acquires_after_the_holder_releases) {
    assert_steps("contended", "acquired failed waiting released acquired released");
    assert_rows("SELECT tid = pid FROM locks ORDER BY time_ns", "1 0 0 1 0 0");
    yajl_val lock = row_named(ask("locks --db run.profd"), "mutex");
    assert_integer(lock, "count", 2);
    assert_integer(lock, "contended", 1);
    assert_integer(lock, "failed", 1);
    assert_integer(lock, "holder_tid", integer(lock, "pid"));
}

Test(preloaded_locks, a_dead_owners_mutex_is_acquired_and_an_unrecoverable_one_hangs_nobody) {
    assert_steps("robust", "acquired acquired released failed failed");
}

Test(preloaded_locks, recursive_and_error_checking_mutexes_behave_as_before) {
    assert_steps("kinds", "acquired acquired released released acquired waiting failed released");
}

Test(preloaded_locks, a_release_that_is_refused_ends_no_hold) {
    assert_steps("refused-releases", "acquired released acquired released acquired released");
}

Test(preloaded_locks, a_condition_that_times_out_releases_the_mutex_and_takes_it_again) {
    assert_steps("timed-conditions", "acquired released acquired released acquired released");
}

Test(preloaded_locks, a_cancelled_wait_takes_the_mutex_again_before_cleanup_releases_it) {
    assert_steps("cancelled", "acquired released acquired released");
}

#ifdef __x86_64__
Test(preloaded_locks, a_program_bound_to_the_old_condition_variable_keeps_it) {
    assert_steps("old-condition", "acquired released acquired released");
}
#endif

Test(preloaded_locks, c11_mutexes_and_conditions_keep_their_results) {
    record("--locks -- lock-user c11");
    assert_rows(LOCK_STEPS "WHERE tid = pid ORDER BY time_ns LIMIT 8",
                "acquired failed waiting failed released acquired released acquired");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}

Test(preloaded_locks, cxx_conditions_release_plain_and_wrapped_mutexes) {
    record("--locks -- tracy-conditions");
    assert_rows("SELECT name FROM locks WHERE name IN ('plain', 'wrapped') AND step = 'acquired' "
                "AND tid != pid ORDER BY time_ns",
                "plain wrapped");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}

Test(preloaded_locks, a_librarys_own_c11_calls_are_passed_on) {
    record("--locks -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$BUILD/tests/programs/api/liblock-plugin.so "
           "exec lock-user other-c11'");
    assert_rows(LOCK_STEPS "ORDER BY time_ns", "acquired released");
}

Test(preloaded_locks, spin_locks_are_recorded) {
    assert_steps("spin", "acquired failed released");
}

Test(preloaded_locks, a_lock_in_a_variable_has_its_symbol_as_its_name) {
    record("--locks -- env PLUGIN=$BUILD/tests/programs/api/liblock-plugin.so lock-user names");
    assert_rows("SELECT name FROM locks WHERE step = 'acquired' ORDER BY time_ns LIMIT 7 OFFSET 10",
                "mutex queue+0x28 local plugin_lock pthread_mutex stripes stripes+0x28");
    assert_rows("SELECT DISTINCT count(DISTINCT name) FROM locks GROUP BY address", "1");
    assert_clean();
}

Test(preloaded_locks, without_zones_answers_name_the_code_of_holder_and_waiter) {
    record("--locks -- lock-user two-callers");
    yajl_val lock = row_named(ask("locks --db run.profd"), "mutex");
    cr_assert_str_eq(string(lock, "holder_function"), "contended");
    cr_assert_str_eq(string(lock, "waiter_function"), "wait_for_mutex");
    assert_contains(string(lock, "holder_file"), "lock_user.c");
    assert_contains(string(lock, "holder_stack"), "two_callers > ");

    yajl_val holder = row_at(ask("locks --db run.profd --by holder"), 0);
    cr_assert_str_eq(string(holder, "function"), "contended");
    assert_integer(holder, "count", 2);
    assert_integer(holder, "line", integer(lock, "holder_line"));

    const char *stacks = run_ok("profctl locks --db run.profd --by stack --format json | jq -r "
                                "'[.rows[] | select(.blocking_ns > 0) | .stack | "
                                "sub(\".*two_callers > \"; \"\")] | sort | join(\"|\")'");
    cr_assert_str_eq(stacks, "contended|hold_while_waited_for > contended");

    yajl_val explained = ask("explain --db run.profd");
    cr_assert_str_eq(string(explained, "kind"), "wait");
    cr_assert_str_eq(string(row_at(explained, 0), "name"), "wait_for_mutex");
    assert_integer(row_at(explained, 0), "line", integer(lock, "waiter_line"));
    cr_assert_str_eq(string(row_at(explained, 1), "name"), "contended");
    assert_integer(row_at(explained, 1), "line", integer(lock, "holder_line"));
}

Test(preloaded_locks, a_deadlock_is_told_by_symbols_and_lines) {
    start_daemon();
    start("profctl record --locks -- lock-user deadlock");
    wait_until("profctl locks --format json | jq -r '.notes[]' | "
               "grep -E 'waits for queue.0x28 in deadlock at "
               "lock_user.c:[0-9]+, which lock-user/[0-9]+ took in take_in_reverse at "
               "lock_user.c:[0-9]+'");
}

Test(preloaded_locks, a_cycle_through_a_wait_with_a_deadline_is_no_deadlock) {
    record("--locks -- lock-user timed-cycle");
    yajl_val locks = ask("locks --db run.profd");
    assert_integer(row_named(locks, "mutex"), "waiting", 1);
    assert_integer(row_named(locks, "queue+0x28"), "waiting", 1);
    cr_assert_null(strstr(notes(locks), "Deadlock"), "%s", notes(locks));
}

Test(preloaded_locks, holds_never_overlap_while_threads_take_turns) {
    record("--locks -- lock-user turns");
    assert_rows("SELECT count(*) >= 2000 FROM locks WHERE step = 'acquired'", "1");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}
