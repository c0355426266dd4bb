#include "common.h"

SYSTEM_SUITE(frames);

Test(frames, the_command_that_it_suggests_explains_the_worst) {
    run_ok("profctl record -o \"it's.profd\" -- scenes frames && profctl record -o \"it's.profd\" "
           "-- ten-rounds");
    const char *const choices[] = {"--run 1", "--run 1 --zone audio", "--zone round"};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        yajl_val frames = ask("frames --db \"it's.profd\" %s", choices[i]);
        assert_contains(notes(frames), "Next: `profctl ");
        g_auto(GStrv) parts = g_strsplit(strstr(notes(frames), "Next: "), "`", -1);
        yajl_val worst = row_at(frames, 0), explained = ask("%s", parts[1] + strlen("profctl "));
        assert_string(explained, "name", string(worst, "name"));
        assert_integer(explained, "duration_ns", integer(worst, "max_ns"));
    }
}

static void assert_series(yajl_val row, const char *truth, const char *label) {
    assert_integer(row, "count", 20);
    assert_within(integer(row, "total_ns"), sum_of(truth, label));
    assert_within(integer(row, "min_ns"), ranked(truth, label, 1));
    assert_percentile(integer(row, "p50_ns"), ranked(truth, label, 10));
    assert_percentile(integer(row, "p90_ns"), ranked(truth, label, 18));
    assert_within(integer(row, "max_ns"), ranked(truth, label, 20));
}

Test(frames, main_named_and_paired_frames_have_their_counts_rates_and_percentiles) {
    const char *truth = play("frames");
    yajl_val answer = ASK("frames"), main_frames = row_named(answer, "frame");
    assert_rows(answer, 4);
    assert_series(main_frames, truth, "frame");
    assert_within(20e9 / real(main_frames, "per_second"), sum_of(truth, "frame"));
    assert_series(row_named(answer, "audio"), truth, "audio");
    assert_integer(row_named(answer, "physics"), "count", 4);
    assert_integer(row_named(answer, "upload"), "count", 1);
    assert_integer(row_named(answer, "upload"), "unbalanced", 0);
}

Test(frames, keep_their_numbers_under_a_filter_and_come_worst_first) {
    play("frames");
    yajl_val all = ASK("frames --by frame --zone frame"), seventh = NULL;
    assert_rows(all, 21);
    assert_integer(row_at(all, 20), "number", 0);
    for (size_t i = 0; i < 20; i++) {
        yajl_val frame = row_at(all, i);
        cr_assert_leq(integer(frame, "duration_ns"), integer(row_at(all, i - !!i), "duration_ns"));
        seventh = integer(frame, "number") == 7 ? frame : seventh;
    }
    cr_assert_geq(integer(seventh, "duration_ns"), 30000000);
    long long start = integer(seventh, "start_ns"), end = start + integer(seventh, "duration_ns");
    yajl_val one =
        ASK("frames --by frame --zone frame --since %lldns --until %lldns", start + 1, end);
    assert_rows(one, 1);
    assert_integer(row_at(one, 0), "number", 7);
    yajl_val worst = ASK("frames --by frame --zone frame --top 2");
    assert_integer(worst, "rows_available", 21);
    assert_integer(row_at(worst, 1), "number", integer(row_at(all, 1), "number"));
}

Test(frames, the_start_up_is_frame_0_which_can_be_explained_and_is_never_the_worst) {
    play("slow_start");
    yajl_val frames = row_named(ASK("frames"), "frame");
    assert_integer(frames, "count", 1);
    assert_integer(frames, "worst_number", 1);
    assert_integer(ASK("explain"), "number", 1);
    yajl_val start_up = ASK("explain --frame 0");
    assert_integer(start_up, "number", 0);
    cr_assert_geq(integer(row_named(start_up, "load"), "self_ns"), 49000000);
}

Test(frames, a_zone_can_stand_for_them) {
    play("ticks");
    assert_contains(notes(ASK("frames")), "--zone");
    yajl_val ticks = row_named(ASK("frames --zone tick"), "tick");
    assert_string(ticks, "kind", "zones");
    assert_integer(ticks, "count", 100);
    assert_integer(ticks, "worst_number", 42);
    assert_integer(ticks, "max_ns", 5000);
    assert_integer(ticks, "mean_ns", 1040);
    assert_between(integer(ticks, "p99_ns"), 990, 1010);
    cr_assert_eq(real(ticks, "per_second"), 100000);
}

Test(frames, unbalanced_ones_are_counted_and_not_measured) {
    play("unbalanced_frames");
    yajl_val answer = ASK("frames"), render = row_named(answer, "render");
    assert_integer(render, "count", 1);
    assert_integer(render, "unbalanced", 2);
    assert_integer(render, "open", 1);
    assert_contains(notes(answer), "profctl mistakes");
}

Test(frames, one_with_70000_call_paths_is_explained_in_little_memory) {
    play("many_paths 20000");
    cr_assert_gt(strtol(run_in_little_memory("profctl explain --db run.profd --format csv | wc -l"),
                        NULL, 10),
                 70000);
}
