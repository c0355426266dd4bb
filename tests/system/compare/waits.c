#include "common.h"

SYSTEM_SUITE(waits);

static yajl_val explain(const char *zone) {
    return ask("explain --db run.profd --thread main --zone %s", zone);
}

static yajl_val assert_waker(yajl_val answer, size_t level, const char *thread,
                             const char *evidence) {
    yajl_val row = row_at(answer, level);
    assert_text(row, "kind", "wait");
    assert_integer(row, "level", (int64_t)level);
    assert_text(row, "thread", thread);
    assert_text(row, "evidence", evidence);
    return row;
}

/* The row's keys must pick the zone in SQL. */
static void assert_is_job(yajl_val row, const char *text) {
    assert_text(row, "name", "job");
    assert_text(row, "text", text);
    assert_integer(row, "value", 7);
    yajl_val zone = row_at(
        ask("sql --db run.profd 'SELECT * FROM zones WHERE process_key = %lld AND thread_key = %lld"
            " AND start_ns = %lld'",
            (long long)integer(row, "process_key"), (long long)integer(row, "thread_key"),
            (long long)integer(row, "start_ns")),
        0);
    assert_text(zone, "text", text);
    assert_integer(zone, "duration_ns", integer(row, "duration_ns"));
    assert_integer(zone, "depth", integer(row, "depth"));
}

static void assert_locks_and_flows_are_followed(void) {
    yajl_val locks = explain("locks");
    assert_text(locks, "text", "the slow one");
    yajl_val flusher = assert_waker(locks, 1, "flusher", "lock");
    assert_text(flusher, "confidence", "certain");
    assert_text(flusher, "path", "flush");
    assert_text(flusher, "lock", "inner");
    assert_is_job(assert_waker(locks, 2, "disk", "lock"), "disk");
    assert_text(assert_waker(explain("flow"), 1, "server", "flow"), "confidence", "likely");
    assert_is_job(assert_waker(explain("condition"), 1, "producer", "condition"), "producer");
    cr_assert_null(find_row(explain("sleep"), "kind", "wait"));
}

Test(waits, explain_follows_locks_flows_and_conditions_without_context_switches) {
    run_ok("profctl record -o run.profd -- waits");
    assert_locks_and_flows_are_followed();
}

Test(waits, with_samples_it_follows_timing_too_and_blames_work_for_its_preemption) {
    run_ok("profctl record --sample -o run.profd -- waits");
    yajl_val scan = explain("scan");
    if (is_null(row_at(scan, 0), "preempted_ns"))
        cr_skip_test("this kernel does not let context switches be recorded");
    assert_locks_and_flows_are_followed();
    assert_is_job(assert_waker(explain("worker"), 1, "worker", "timing"), "worker");

    assert_text(row_at(scan, 0), "causes", "slower_calls,preempted");
    yajl_val function = row_at(scan, 1);
    assert_text(function, "kind", "function");
    assert_text(function, "name", "scan_all_keys");
    cr_assert(g_str_has_suffix(string(function, "file"), "waits.c"));
    assert_contains(run_ok("profctl explain --db run.profd --zone scan"), "scan [the slow one]: ");
}
