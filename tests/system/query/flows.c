#include "common.h"

SYSTEM_SUITE(flows);

Test(flows, between_threads_have_latencies_and_the_unfinished_are_listed_first) {
    const char *truth = play("flows");
    yajl_val answer = ASK("flows"), requests = row_named(answer, "request");
    assert_rows(answer, 2);
    assert_integer(requests, "count", 10);
    assert_integer(requests, "finished", 8);
    assert_integer(requests, "unfinished", 2);
    assert_integer(requests, "unstarted", 1);
    assert_integer(requests, "passes", 8);
    assert_integer(requests, "across_threads", 8);
    assert_integer(requests, "across_processes", 0);
    struct bounds starts = sum_of(truth, "start"), finishes = sum_of(truth, "finish");
    struct bounds total = {finishes.least - starts.most, finishes.most - starts.least};
    assert_within(integer(requests, "total_ns"), total);
    assert_integer(row_named(answer, "timer"), "finished", 1);

    yajl_val each = ASK("flows --by flow --zone request");
    assert_rows(each, 10);
    assert_integer(row_at(each, 0), "id", 9);
    assert_integer(row_at(each, 1), "id", 10);
    cr_assert(is_null(row_at(each, 1), "duration_ns"));
    assert_string(row_at(each, 2), "last_thread", "server");
}

/* A receive stamped before its send would be an unstarted step, and leave a flow unfinished. */
Test(flows, eight_processes_share_a_timeline_where_every_send_precedes_its_receive) {
    play("token_ring");
    yajl_val answer = ASK("flows"), hops = row_named(answer, "hop"),
             laps = row_named(answer, "lap");
    assert_rows(ASK("processes"), 8);
    assert_integer(hops, "finished", 1600);
    assert_integer(hops, "across_processes", 1600);
    assert_integer(hops, "unstarted", 0);
    cr_assert_gt(integer(hops, "min_ns"), 0);
    assert_integer(laps, "finished", 200);
    assert_integer(laps, "passes", 1400);
    cr_assert_lt(integer(hops, "total_ns"), integer(laps, "total_ns"));
}

Test(flows, that_start_in_a_picked_process_are_followed_out_of_it) {
    play("token_ring");
    long long pid = integer(row_at(ASK("processes"), 3), "pid");
    yajl_val hops = row_named(ASK("flows --process %lld", pid), "hop");
    assert_integer(hops, "count", 200);
    assert_integer(hops, "finished", 200);
    assert_integer(hops, "unstarted", 0);
}
