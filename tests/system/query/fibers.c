/* Fibers, and the other things that bend a zone's time: spans, pauses and resets. */
#include "common.h"

SYSTEM_SUITE(fibers);

Test(fibers, one_that_moves_between_threads_has_running_and_elapsed_time) {
    const char *truth = play("fibers");
    yajl_val answer = ASK("fibers"), job = row_named(answer, "job");
    assert_integer(job, "count", 1);
    assert_integer(job, "switches", 3);
    assert_integer(job, "moves", 2);
    assert_integer(job, "threads", 3);
    assert_string(job, "thread_names", "first, second, third");
    assert_within(integer(job, "running_ns"), sum_of(truth, "turn"));
    assert_within(integer(job, "elapsed_ns"), sum_of(truth, "elapsed"));
    assert_within(integer(job, "turn_max_ns"), ranked(truth, "turn", 3));
    assert_integer(row_named(answer, "chore"), "count", 4);
    assert_rows(ASK("fibers --by fiber"), 5);
    assert_integer(row_named(ASK("fibers --thread second"), "job"), "switches", 1);
    assert_integer(row_named(ASK("fibers --thread job"), "job"), "switches", 3);
}

Test(fibers, a_zone_in_one_keeps_its_true_duration_and_is_not_charged_to_its_hosts) {
    const char *truth = play("fibers");
    int64_t running = integer(row_named(ASK("fibers"), "job"), "running_ns");
    const char *const questions[] = {"query", "tree"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        yajl_val answer = ASK("%s", questions[i]), zone = row_named(answer, "download");
        assert_integer(zone, "count", 1);
        assert_within(integer(zone, "total_ns"), sum_of(truth, "download"));
        assert_between(integer(zone, "running_ns"), 5.99e6, running);
        assert_integer(zone, "self_ns", integer(zone, "running_ns"));
        yajl_val host = row_named(answer, "schedule");
        assert_integer(host, "self_ns", integer(host, "total_ns") - running);
    }
    assert_rows(ASK("mistakes"), 0);
}

Test(fibers, unbalanced_ones_are_noted_and_one_that_never_left_is_open) {
    play_to(128 + SIGKILL, "unbalanced_fibers");
    yajl_val answer = ASK("fibers");
    assert_integer(row_named(answer, "job"), "switches", 1);
    assert_integer(row_named(answer, "job"), "open", 1);
    assert_contains(notes(answer), "1 fiber_busy, 1 surplus_fiber_leave");
    assert_string(row_with(ASK("postmortem"), "kind", "zone", "name", "stuck"), "thread", "job");
}

Test(fibers, spans_that_overlap_or_cross_threads_keep_their_durations) {
    const char *truth = play("spans");
    yajl_val ranking = ASK("query"), tree = ASK("tree");
    const char *const names[] = {"early", "late", "handed"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_integer(row_named(ranking, names[i]), "count", 1);
        assert_within(integer(row_named(ranking, names[i]), "total_ns"), sum_of(truth, names[i]));
        assert_within(integer(row_named(tree, names[i]), "total_ns"), sum_of(truth, names[i]));
        assert_integer(row_named(tree, names[i]), "depth", 0);
    }
    assert_integer(row_named(ranking, "endless"), "open", 1);
    assert_contains(notes(ranking), "1 span has not ended");
    cr_assert_str_eq(joined(ASK("postmortem"), "span", "name"), "endless");
}

Test(fibers, a_pause_is_taken_from_every_zone_around_it) {
    const char *truth = play("pauses");
    const char *const questions[] = {"query", "tree"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        yajl_val answer = ASK("%s", questions[i]), outer = row_named(answer, "outer");
        int64_t inner = integer(row_named(answer, "inner"), "total_ns");
        assert_within(inner, sum_of(truth, "inner"));
        assert_within(integer(outer, "total_ns"), sum_of(truth, "outer"));
        assert_integer(outer, "self_ns", integer(outer, "total_ns") - inner);
    }
}

Test(fibers, a_reset_hides_what_came_before_it_until_asked) {
    play("reset");
    const char *const questions[] = {"query", "tree"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        yajl_val answer = ASK("%s", questions[i]);
        assert_rows(answer, 1);
        assert_integer(row_named(answer, "step"), "count", 3);
        assert_contains(notes(answer), "reset");
        assert_integer(row_named(ASK("%s --since 0", questions[i]), "step"), "count", 10);
    }
}
