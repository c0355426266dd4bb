#include "queries.h"

#include <inttypes.h>
#include <unistd.h>

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings an allocator that must come first");
}
TestSuite(preloaded_memory, .init = setup, .fini = harness_teardown);

#define LIBRARIES "$BUILD/tests/programs/api/"
/* Each allocation, with the step that followed at its address. */
#define BLOCKS                                                                                     \
    "(SELECT *, lead(step) OVER (PARTITION BY process_key, address ORDER BY time_ns) AS fate "     \
    "FROM "                                                                                        \
    "allocations)"
#define OWN_BLOCKS                                                                                 \
    "SELECT size_bytes, fate FROM " BLOCKS                                                         \
    " WHERE size_bytes BETWEEN 70000 AND 70099 ORDER BY time_ns"
#define REPEATED_STEPS "SELECT count(*) FROM " BLOCKS " WHERE step = fate"

static void assert_each_call_is_recorded_once(void) {
    assert_rows(OWN_BLOCKS, "70001,free 70002,free 70004,free 70005,free 70006,free 70007,free "
                            "70016,free 70017,free 70018,free");
    int page = getpagesize();
    assert_rows(
        text("SELECT fate FROM %s WHERE size_bytes = %d", BLOCKS, (70019 / page + 1) * page),
        "free");
    assert_rows(REPEATED_STEPS, "0");
    assert_clean();
}

Test(preloaded_memory, each_allocator_call_is_recorded_once_and_keeps_errno) {
    record("--memory -- allocator-user each-call");
    assert_each_call_is_recorded_once();
    assert_rows("SELECT name, step, count(*) FROM allocations GROUP BY 1, 2",
                "malloc,alloc,10 malloc,free,10");
}

Test(preloaded_memory, another_preloaded_allocator_still_serves_the_program) {
    const char *output = record("--memory --locks -- sh -c 'LD_PRELOAD=$LD_PRELOAD:" LIBRARIES
                                "libother-allocator.so exec allocator-user each-call'");
    cr_assert_str_eq(output, "other");
    assert_each_call_is_recorded_once();
    assert_rows("SELECT count(*) >= 10 FROM locks WHERE step = 'acquired'", "1");
}

Test(preloaded_memory, dlsym_may_allocate_while_the_allocator_is_being_found) {
    const char *output = record("--memory -- sh -c 'LD_PRELOAD=$LD_PRELOAD:" LIBRARIES
                                "liballocating-dlsym.so exec allocator-user each-call'");
    cr_assert_str_eq(output, "kept");
    assert_each_call_is_recorded_once();
}

Test(preloaded_memory, a_failed_call_records_nothing_and_leaves_the_block_live) {
    record("--memory -- allocator-user failures");
    assert_rows("SELECT step, size_bytes FROM allocations", "alloc,70001");
}

Test(preloaded_memory, new_and_delete_are_recorded) {
    record("--memory -- new-user");
    assert_rows(OWN_BLOCKS, "70001,free 70002,free 70003,free 70016,free");
}

Test(preloaded_memory, thread_teardown_fork_and_exit_are_recorded) {
    record("--memory -- allocator-user lifetime");
    assert_rows(OWN_BLOCKS,
                "70002,free 70003,free 70003,free 70003,free 70003,free 70004,free 70005,free");
    assert_clean();
}

Test(preloaded_memory, a_call_before_libc_is_initialised_is_recorded) {
    record("--memory -- allocator-user before-libc");
    assert_rows(OWN_BLOCKS, "70000,free");
}

Test(preloaded_memory, an_address_is_freed_before_another_thread_is_given_it) {
    setenv("GLIBC_TUNABLES", "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0", 1);
    record("--memory -- allocator-user races");
    unsetenv("GLIBC_TUNABLES");
    assert_rows("SELECT count(*) FROM allocations WHERE size_bytes = 200", "120000");
    assert_rows(REPEATED_STEPS, "0");
    assert_clean();
}

/* The numbers on the line that has @label, with commas between them. */
static const char *valgrind_figures(const char *label) {
    return run_ok("sed -n 's/,//g; s/.*%s//p' valgrind.log | grep -o '[0-9]*' | paste -sd,", label);
}

Test(preloaded_memory, totals_for_sqlite3_equal_valgrinds) {
    if (run("command -v valgrind && command -v sqlite3").status != 0)
        cr_skip_test("valgrind and sqlite3 are needed");
    const char *command =
        "sqlite3 -init /dev/null :memory: 'CREATE TABLE t(a, b); CREATE INDEX i ON t(b);"
        " INSERT INTO t SELECT value, printf(\"%.*c\", value % 97, \"x\") FROM generate_series(1, "
        "5000);"
        " SELECT count(DISTINCT b), length(group_concat(b)) FROM t'";
    const char *output = run_ok("valgrind --run-libc-freeres=no --run-cxx-freeres=no "
                                "--undef-value-errors=no --log-file=valgrind.log %s",
                                command);
    cr_assert_str_eq(record("--memory -- %s", command), output);
    assert_clean();
    assert_rows("SELECT sum(step = 'alloc'), sum(step = 'free'), sum(size_bytes) FROM allocations",
                valgrind_figures("total heap usage:"));
    assert_rows("SELECT coalesce(sum(size_bytes), 0), count(*) FROM " BLOCKS
                " WHERE step = 'alloc' AND fate IS NULL",
                valgrind_figures("in use at exit:"));
    yajl_val pool = row_named(ask("memory --db run.profd"), "malloc");
    cr_assert_str_eq(text("%" PRId64 ",%" PRId64 ",%" PRId64, integer(pool, "count"),
                          integer(pool, "frees"), integer(pool, "total_bytes")),
                     valgrind_figures("total heap usage:"));
    cr_assert_str_eq(
        text("%" PRId64 ",%" PRId64, integer(pool, "live_bytes"), integer(pool, "live_blocks")),
        valgrind_figures("in use at exit:"));
    cr_assert_gt(integer(pool, "count"), 5000);
    assert_integer(pool, "unmatched_frees", 0);
    assert_integer(pool, "double_allocations", 0);
}
