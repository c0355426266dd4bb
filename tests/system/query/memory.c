#include "common.h"

SYSTEM_SUITE(memory);

Test(memory, each_pool_has_its_own_peak_and_live_blocks_across_threads) {
    play("leaks");
    yajl_val answer = ASK("memory"), heap = row_named(answer, "heap"),
             gpu = row_named(answer, "gpu");
    assert_rows(answer, 2);
    cr_assert(boolean(answer, "exact"));
    assert_integer(heap, "peak_bytes", 103000);
    assert_integer(heap, "live_bytes", 3007);
    assert_integer(heap, "live_blocks", 11);
    assert_integer(heap, "count", 111);
    assert_integer(heap, "frees", 100);
    assert_integer(heap, "total_bytes", 103007);
    assert_integer(heap, "unmatched_frees", 0);
    assert_integer(gpu, "peak_bytes", 2 << 20);
    assert_integer(gpu, "live_bytes", 1 << 20);
    assert_integer(gpu, "double_allocations", 0);
}

Test(memory, what_is_still_allocated_is_shown_by_zone_path) {
    play("leaks");
    assert_contains(run_ok("profctl memory --db run.profd"), "2.93 KiB in 10 blocks: game > load");
    yajl_val answer = ASK("memory --by path");
    assert_rows(answer, 3);
    yajl_val leak = row_with(answer, "name", "heap", "path", "game > load");
    assert_integer(leak, "live_bytes", 3000);
    assert_string(leak, "zone", "load");
    assert_contains(string(leak, "file"), "memory.c");
    assert_integer(row_with(answer, "name", "heap", "path", ""), "live_bytes", 7);
    yajl_val busiest = row_at(ASK("memory --by path --sort count"), 0);
    assert_string(busiest, "path", "game > update");
    assert_integer(busiest, "frees", 100);
}

Test(memory, filters_pick_blocks_by_their_allocation_wherever_they_are_freed) {
    play("leaks");
    assert_integer(row_named(ASK("memory --thread main"), "heap"), "live_bytes", 3000);
    yajl_val janitor = row_named(ASK("memory --thread janitor"), "heap");
    assert_integer(janitor, "peak_bytes", 7);
    assert_integer(janitor, "unmatched_frees", 0);
    assert_integer(row_named(ASK("memory --zone load"), "heap"), "peak_bytes", 3000);
    assert_integer(row_named(ASK("memory --category logic"), "heap"), "peak_bytes", 100000);
    assert_rows(ASK("memory --zone gpu"), 1);

    long long updated = integer(row_at(ASK("messages"), 1), "time_ns");
    assert_integer(row_named(ASK("memory --until %lldns", updated), "heap"), "live_bytes", 103000);
    yajl_val later = row_named(ASK("memory --since %lldns", updated + 1000000), "heap");
    assert_integer(later, "count", 1);
    assert_integer(later, "unmatched_frees", 0);
}

Test(memory, bad_frees_and_sizes_are_counted_and_spoil_nothing_else) {
    play("bad_memory");
    yajl_val answer = ASK("memory"), heap = row_named(answer, "heap");
    assert_integer(heap, "unmatched_frees", 3);
    assert_integer(heap, "double_allocations", 1);
    assert_integer(heap, "live_bytes", 40);
    assert_integer(heap, "peak_bytes", 100);
    assert_integer(row_named(answer, "vast"), "live_bytes", INT64_MAX);
    assert_contains(notes(answer), "profctl mistakes");
    cr_assert(boolean(answer, "exact"));
}

Test(memory, a_fork_is_not_blamed_for_freeing_what_it_inherited) {
    play("inherited_memory");
    yajl_val answer = ASK("memory");
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "fork");
    assert_contains(notes(ASK("mistakes")), "fork");
    long long parent = integer(row_at(answer, 0), "pid");
    cr_assert(boolean(ASK("memory --process %lld", parent), "exact"));
}

Test(memory, a_process_that_joined_late_is_said_to_have_an_unknown_past) {
    pid_t program = start("scenes late_free");
    wait_until("test -e allocated");
    start_daemon();
    cr_assert_eq(finish(program, 0), 0);
    yajl_val answer = ask("memory");
    assert_integer(row_named(answer, "heap"), "unmatched_frees", 1);
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "joined late");
}

Test(memory, needs_room_for_live_blocks_and_not_for_events) {
    play("churn 1500000");
    assert_contains(run_in_little_memory("profctl memory --db run.profd --format json"),
                    "\"count\":1500000,\"frees\":1500000");
}
