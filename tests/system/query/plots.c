#include "common.h"

#include <float.h>

SYSTEM_SUITE(plots);

Test(plots, one_name_is_one_plot_whichever_thread_and_line_writes_it) {
    play("plots");
    yajl_val answer = ASK("plots"), depth = row_named(answer, "depth");
    assert_string(depth, "type", "integer");
    assert_string(depth, "unit", "jobs");
    assert_integer(depth, "count", 101);
    assert_integer(depth, "min", -5);
    assert_integer(depth, "max", 100);
    assert_integer(depth, "last", -5);
    cr_assert_float_eq(real(depth, "mean"), 5045.0 / 101, 1e-12);
    yajl_val heat = row_named(answer, "heat");
    assert_string(heat, "type", "double");
    cr_assert_eq(real(heat, "mean"), 3.875);
    cr_assert_eq(real(heat, "last"), 7.75);
    assert_integer(row_named(ASK("plots --thread main"), "depth"), "last", 100);
    assert_rows(ASK("plots --zone heating"), 2);
    assert_contains(run_ok("profctl plots --db run.profd"), "3.00 MiB");
}

Test(plots, a_sparkline_rises_with_a_ramp_and_is_flat_for_a_constant) {
    play("plots");
    yajl_val answer = ASK("plots");
    const char *ramp = string(row_named(answer, "heat"), "sparkline");
    cr_assert(g_str_has_prefix(ramp, "▁") && g_str_has_suffix(ramp, "█"), "%s", ramp);
    for (const char *at = ramp; *g_utf8_next_char(at); at = g_utf8_next_char(at))
        cr_assert_leq(g_utf8_get_char(at), g_utf8_get_char(g_utf8_next_char(at)), "%s", ramp);
    assert_string(row_named(answer, "steady"), "sparkline", "▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁");
}

Test(plots, integers_stay_exact_and_values_that_are_not_finite_are_counted_apart) {
    play("extreme_plots");
    yajl_val answer = ASK("plots"), serial = row_named(answer, "serial");
    assert_integer(serial, "min", (INT64_C(1) << 53) + 1);
    assert_integer(serial, "max", INT64_MAX);
    assert_integer(serial, "last", INT64_MAX - 2);
    cr_assert_eq(real(row_named(answer, "vast"), "mean"), DBL_MAX);
    yajl_val ratio = row_named(answer, "ratio");
    assert_integer(ratio, "count", 2);
    assert_integer(ratio, "nan", 3);
    assert_integer(ratio, "infinite", 2);
    cr_assert_eq(real(ratio, "mean"), 3);
    cr_assert_eq(real(ratio, "last"), 4);
    cr_assert(is_null(row_named(answer, "void"), "mean"));
    assert_contains(notes(answer), "6 plot_not_finite");
    assert_contains(run_ok("profctl plots --db run.profd --format csv"), ",9007199254740993,");
}

Test(plots, values_can_be_listed_in_order) {
    play("plots");
    yajl_val values = ASK("plots --by value --zone depth");
    assert_rows(values, 101);
    for (int i = 0; i < 100; i++)
        assert_integer(row_at(values, i), "value", i + 1);
    assert_string(row_at(values, 100), "thread", "other");
}

Test(plots, the_daemon_adds_memory_and_processor_use) {
    start_daemon();
    start("scenes spin");
    wait_until("profctl plots --format csv | grep -q process.cpu");
    yajl_val answer = ask("plots");
    assert_between(integer(row_named(answer, "process.rss"), "last"), 100e3, 1e9);
    assert_string(row_named(answer, "process.rss"), "unit", "bytes");
    assert_string(row_named(answer, "process.cpu"), "unit", "%");
}
