/* Stacks for the time that threads are blocked. */
#include "common.h"

SAMPLING_SUITE(waits);

static void need_kernel_samples(void) {
    if (run("[ $(id -u) = 0 ] || [ $(cat /proc/sys/kernel/perf_event_paranoid) -le 1 ]").status)
        cr_skip_test("the kernel takes no samples at context switches for this user");
}

static int64_t time_within(yajl_val answer, const char *name) {
    return integer(row_named(answer, name), "total_ns");
}

Test(waits, a_wait_has_its_stack_its_zone_and_its_exact_length_and_is_no_cpu_time) {
    need_kernel_samples();
    run_ok(RECORD "-- waiting naps");
    yajl_val blocked = ASK("samples --blocked"), zones = ASK("query");
    int64_t once = integer(row_named(zones, "once"), "blocked_ns");
    cr_assert_gt(once, 290e6);
    assert_between(time_within(blocked, "long_nap"), 290e6, once);
    assert_between(time_within(blocked, "short_nap"), 30e6,
                   integer(row_named(zones, "often"), "blocked_ns"));
    cr_assert_eq(time_within(ASK("samples --blocked --by zone"), "once"), once);
    cr_assert_null(find_row(blocked, "name", "work"));
    cr_assert_null(find_row(ASK("samples --blocked --zone often"), "name", "long_nap"));

    yajl_val running = ASK("samples"), napping = find_row(running, "name", "long_nap");
    cr_assert(!napping || integer(napping, "total_ns") < 10e6);
    assert_between(integer(running, "samples"), 15, 100);
    cr_assert_str_eq(sql_cell("--db run.profd",
                              "SELECT count(*) FROM (SELECT state, lag(state) OVER (PARTITION BY"
                              " tid ORDER BY time_ns) last FROM context_switches)"
                              " WHERE state = last"),
                     "0");

    int64_t nap = time_within(blocked, "long_nap");
    cr_assert_eq(time_within(ASK("tree --blocked"), "long_nap"), nap);
    cr_assert_str_eq(
        run_ok("profctl export --db run.profd --format folded --blocked |"
               " awk '/main;.*long_nap;/ { sum += $NF } END { printf \"%%.0f\", sum }'"),
        text("%ld", nap));
    assert_contains(run_ok("profctl export --db run.profd --format svg --blocked"), ">long_nap");
}

Test(waits, a_range_inside_a_wait_has_its_part_of_it) {
    run_ok(RECORD "-- waiting naps");
    int64_t start =
        strtol(sql_cell("--db run.profd",
                        "SELECT start_ns + duration_ns / 2 FROM zones WHERE name = 'once'"),
               NULL, 10);
    yajl_val answer =
        ASK("samples --blocked --by zone --since %ldns --until %ldns", start, start + 1000000);
    cr_assert_eq(time_within(answer, "once"), 1000000);
}

Test(waits, a_thread_that_was_blocked_before_sampling_began_has_a_stack) {
    if (run("[ $(id -u) = 0 ] || ! grep -qs [1-3] /proc/sys/kernel/yama/ptrace_scope").status)
        cr_skip_test("Yama keeps the sampler from reading another process");
    start_daemon();
    pid_t program = start("waiting stuck @go >out");
    wait_until("grep -q awaiting out && ! grep -q running /proc/%d/task/*/syscall", program);
    run_ok("profctl sample --start %d", program);
    wait_until("profctl tree --blocked --callers --search pause --top 0 | grep stay_blocked");
}

Test(waits, many_switches_share_their_stacks_and_lose_no_records) {
    need_kernel_samples();
    run_ok(RECORD "-- burner rally");
    yajl_val answer = ASK("samples --blocked");
    assert_integer(answer, "lost", 0);
    /* Of about 10,000 waits, most have borrowed their stacks. */
    yajl_val echo = find_row(answer, "name", "echo"), caller = find_row(answer, "name", "main");
    cr_assert_gt((echo ? integer(echo, "total_samples") : 0) +
                     (caller ? integer(caller, "total_samples") : 0),
                 2000);
}

Test(waits, explain_names_the_line_where_the_slow_call_blocked) {
    need_kernel_samples();
    run_ok(RECORD "-- waiting requests");
    yajl_val row = row_named(ASK("explain --zone request"), "long_nap");
    cr_assert_str_eq(string(row, "why"), "blocked here");
    cr_assert_gt(integer(row, "self_ns"), 290e6);
    assert_integer(
        row, "line",
        strtol(run_ok("grep -n 300000 $SOURCE/tests/programs/sampling/waiting.c"), NULL, 10));
}

Test(waits, without_context_switches_the_answer_says_why_it_is_empty) {
    run_ok(RECORD "--no-switches -- burner calls");
    assert_contains(notes(ASK("tree --blocked")), "--no-switches");
    assert_contains(run("profctl tree --db run.profd --blocked --samples").err, "give one");
}
