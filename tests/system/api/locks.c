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
    yajl_val lock = row_named(ask("locks --db run.profd"), "pthread_mutex");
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

Test(preloaded_locks, a_condition_that_times_out_releases_the_mutex_and_takes_it_again) {
    assert_steps("timed-conditions", "acquired released acquired released acquired released");
}

Test(preloaded_locks, a_cancelled_wait_takes_the_mutex_again_before_cleanup_releases_it) {
    assert_steps("cancelled", "acquired released acquired released");
}

#ifdef __x86_64__
Test(preloaded_locks, a_program_bound_to_the_old_condition_variable_keeps_it) {
    assert_steps("old-condition", "acquired released");
}
#endif

Test(preloaded_locks, holds_never_overlap_while_threads_take_turns) {
    record("--locks -- lock-user turns");
    assert_rows("SELECT count(*) >= 2000 FROM locks WHERE step = 'acquired'", "1");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}
