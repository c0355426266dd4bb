#include "common.h"

SYSTEM_SUITE(locks);

Test(locks, a_wait_is_measured_and_blamed_on_the_zone_and_thread_that_held_the_lock) {
    const char *truth = play("contention");
    yajl_val answer = ASK("locks"), queue = row_named(answer, "queue");
    assert_rows(answer, 1);
    assert_integer(queue, "count", 7);
    assert_integer(queue, "contended", 1);
    assert_integer(queue, "failed", 1);
    assert_string(queue, "holder_zone", "refill");
    assert_string(queue, "holder_thread", "main");
    assert_within(integer(queue, "blocking_ns"), sum_of(truth, "blocking"));
    cr_assert_lt(integer(queue, "wait_p50_ns"), integer(queue, "wait_max_ns"));

    yajl_val holder = row_at(ASK("locks --by holder"), 0);
    assert_string(holder, "path", "refill");
    assert_within(integer(holder, "hold_ns"), sum_of(truth, "hold"));
    yajl_val waiter = find_row(ASK("locks --by thread"), "thread", "consumer");
    assert_within(integer(waiter, "wait_ns"), sum_of(truth, "wait"));
    assert_integer(waiter, "blocking_ns", 0);

    yajl_val began = row_at(ASK("sql \"SELECT * FROM locks WHERE step = 'waiting' AND tid = %lld\"",
                                (long long)integer(waiter, "tid")),
                            0);
    assert_integer(queue, "wait_max_time_ns", integer(began, "time_ns"));
    assert_integer(queue, "wait_max_tid", integer(began, "tid"));
}

Test(locks, a_filter_picks_the_waiter_and_still_names_the_holder) {
    const char *truth = play("contention");
    yajl_val queue = row_named(ASK("locks --thread consumer"), "queue");
    assert_integer(queue, "count", 1);
    assert_within(integer(queue, "wait_max_ns"), sum_of(truth, "wait"));
    assert_string(queue, "holder_zone", "refill");
    yajl_val peeks = row_named(ASK("locks --zone peek"), "queue");
    assert_integer(peeks, "count", 5);
    assert_integer(peeks, "blocking_ns", 0);
}

Test(locks, a_range_of_time_clips_the_waits_and_holds_that_cross_it) {
    play("contention");
    long long asked = strtoll(run_ok("profctl sql --db run.profd --format csv \"SELECT max(time_ns)"
                                     " FROM locks WHERE step = 'waiting'\" | tail -1"),
                              NULL, 10);
    yajl_val queue = row_named(
        ASK("locks --since %lldns --until %lldns", asked + 1000000, asked + 6000000), "queue");
    assert_integer(queue, "wait_ns", 5000000);
    assert_integer(queue, "hold_ns", 5000000);
    assert_integer(queue, "blocking_ns", 5000000);
    assert_integer(queue, "count", 0);
}

Test(locks, readers_do_not_contend_with_each_other_and_share_the_blame_for_a_writer) {
    const char *truth = play("readers");
    yajl_val table = row_named(ASK("locks"), "table");
    assert_integer(table, "count", 4);
    assert_integer(table, "shared", 3);
    assert_integer(table, "contended", 1);
    assert_integer(table, "unmatched_unlocks", 0);
    assert_string(table, "holder_zone", "read");
    double blocked = (double)sum_of(truth, "blocked").least * 0.999;
    assert_between(integer(table, "blocking_ns"), blocked, integer(table, "wait_ns") + 3);
    assert_between(integer(table, "shared_hold_ns"), 3 * blocked, integer(table, "hold_ns"));
}

Test(locks, a_recursive_lock_is_held_once_and_never_contends_with_itself) {
    const char *truth = play("odd_locks");
    yajl_val lock = row_named(ASK("locks"), "recursive");
    assert_integer(lock, "count", 3);
    assert_integer(lock, "recursive", 2);
    assert_integer(lock, "contended", 0);
    assert_integer(lock, "blocking_ns", 0);
    assert_within(integer(lock, "hold_ns"), sum_of(truth, "hold"));
}

Test(locks, are_told_apart_by_address_and_by_name) {
    play("odd_locks");
    yajl_val answer = ASK("locks");
    assert_integer(row_with(answer, "name", "twin", "address", "0x20"), "count", 2);
    assert_integer(row_with(answer, "name", "twin", "address", "0x30"), "count", 1);
    assert_integer(row_with(answer, "name", "tenant", "address", "0x20"), "count", 3);
    assert_contains(run_ok("profctl locks --db run.profd"), "twin@000030");
}

Test(locks, unbalanced_ones_are_counted_and_a_handover_is_not_among_them) {
    play("odd_locks");
    yajl_val answer = ASK("locks");
    assert_integer(row_named(answer, "never taken"), "unmatched_unlocks", 2);
    assert_integer(row_named(answer, "forgotten"), "held", 1);
    assert_integer(row_named(answer, "baton"), "unmatched_unlocks", 0);
    assert_integer(row_named(answer, "baton"), "held", 0);
    assert_contains(notes(answer), "2 unmatched_unlock");
}

Test(locks, a_thousand_threads_on_one_lock_add_up) {
    play("crowd");
    yajl_val answer = ASK("locks"), door = row_named(answer, "door");
    assert_integer(answer, "lost", 0);
    assert_integer(door, "count", 1001);
    assert_integer(door, "contended", 1000);
    assert_string(door, "holder_zone", "doorman");
    assert_between(integer(door, "blocking_ns"), 1000 * 9.99e6, integer(door, "wait_ns") + 1001);
    yajl_val threads = ASK("locks --by thread");
    assert_rows(threads, 1001);
    int64_t waited = 0;
    for (size_t i = 0; i < row_count(threads); i++)
        waited += integer(row_at(threads, i), "wait_ns");
    assert_integer(door, "wait_ns", waited);
}

/* run_in_little_memory() allows 32 MiB, of which profctl needs about 10 for any question. */
Test(locks, a_released_one_costs_under_100_bytes) {
    play("object_locks 240000");
    const char *top =
        run_in_little_memory("profctl locks --db run.profd --sort hold --top 1 --format json");
    assert_contains(top, "\"name\":\"first\"");
    assert_contains(top, "\"rows_available\":240000");
    assert_contains(run_in_little_memory("profctl postmortem --db run.profd"), "HOLDS first");
    run_in_little_memory("profctl mistakes --db run.profd");
}
