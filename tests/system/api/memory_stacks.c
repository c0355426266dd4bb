/* Memory by call stack, in a program that has no zones. */
#include "../export/readers.h"
#include "queries.h"

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings an allocator that must come first");
}
TestSuite(memory_stacks, .init = setup, .fini = harness_teardown);

static yajl_val row_of(yajl_val answer, const char *function) {
    yajl_val row = find_row(answer, "function", function);
    cr_assert_not_null(row, "no row has %s", function);
    return row;
}

Test(memory_stacks, answers_end_at_the_line_that_calls_the_wrapper) {
    record("--memory -- leaker");
    const char *line =
        run_ok("grep -n '/. mesh' $SOURCE/tests/programs/api/leaker.c | cut -d: -f1");
    assert_contains(notes(ask("memory --db run.profd")),
                    text("1 block: load_mesh (malloc, leaker.c:%s)", line));
    yajl_val stacks = ask("memory --db run.profd --by stack");
    cr_assert_eq(row_count(stacks), 2);
    cr_assert(
        g_str_has_suffix(string(row_at(stacks, 0), "stack"), "main > load_texture > xmalloc"));
    assert_integer(row_at(stacks, 0), "live_bytes", 500000);
    assert_integer(row_of(ask("memory --db run.profd --by path"), "load_mesh"), "line", atoi(line));
    yajl_val at_peak = ask("memory --db run.profd --by stack --sort peak");
    cr_assert_eq(row_count(at_peak), 2);
    assert_integer(row_of(at_peak, "unpack"), "peak_bytes", 2000000);
    assert_integer(row_of(at_peak, "load_mesh"), "peak_bytes", 1000);
}

static const char *folded(const char *measure) {
    return run_ok("profctl export --db run.profd --format folded --heap %s |"
                  " sed 's/.*;main;//' | sort | paste -sd,",
                  measure);
}

Test(memory_stacks, exports_and_the_report_have_live_peak_and_allocated_bytes) {
    record("--memory -- leaker");
    cr_assert_str_eq(folded("live"), "load_mesh;xmalloc 1000,load_texture;xmalloc 500000");
    cr_assert_str_eq(folded("peak"), "load_mesh;xmalloc 1000,unpack;xmalloc 2000000");
    assert_contains(folded("allocated"), "churn;xmalloc 3000000,");
    assert_contains(run_ok("profctl export --db run.profd --format svg --heap live"),
                    "<title>load_texture: 488 KiB, 99.8%");
    const char *page = run_ok("profctl report --db run.profd -o -");
    assert_contains(page, "<title>load_texture: 488 KiB, 99.8%");
    assert_contains(page, "<title>unpack: 1.91 MiB, 100.0%");
    assert_contains(page, "<title>churn: 2.86 MiB, 54.5%");
    assert_contains(run("profctl export --db run.profd --format folded --heap all").err,
                    "live peak allocated");

    const char *top = pprof_top();
    run_ok("profctl export --db run.profd --format pprof --heap allocated -o profile");
    assert_contains(run_ok("%s -unit=B profile | awk '{ print $4, $6 }'", top), "\n3000000B churn");
    assert_contains(run_ok("%s -sample_index=alloc_objects profile | awk '{ print $4, $6 }'", top),
                    "\n30 churn");
}

/* The bounds are over five standard deviations. Each round takes 356 bytes, so a sampler with a
 * fixed stride would favour some of its blocks. */
Test(memory_stacks, a_sample_estimates_without_bias_and_says_so) {
    record("--memory=1K -- leaker many");
    yajl_val pools = ask("memory --db run.profd"), pool = row_named(pools, "malloc");
    cr_assert_not(boolean(pools, "exact"));
    assert_contains(notes(pools), "These are estimates");
    assert_integer(pool, "unmatched_frees", 0);
    assert_integer(pool, "double_allocations", 0);
    yajl_val lines = ask("memory --db run.profd --by path --sort total");
    assert_between(integer(row_of(lines, "keep_small"), "live_bytes"), 4400000, 5200000);
    assert_between(integer(row_of(lines, "keep_small"), "live_blocks"), 183000, 217000);
    assert_between(integer(row_of(lines, "grow"), "total_bytes"), 65000000, 67800000);
    assert_integer(row_of(lines, "grow"), "live_bytes", 0);
    assert_integer(row_of(lines, "load_texture"), "live_bytes", 500000);
    assert_rows("SELECT count(*) < 70000 FROM allocations WHERE step = 'alloc'", "1");
    assert_contains(run("profctl record --memory=3K -- leaker").err, "a power of two");
}
