#include "common.h"

SYSTEM_SUITE(explain);

enum { HITCH_NS = 400000000 };

/* By number, since on a busy machine any other frame may be the worst. */
static yajl_val explain_slow_frame(const char *flags, const char *cause, const char *name) {
    run_ok("profctl record %s -o run.profd -- slow-frame %s", flags, cause);
    yajl_val answer = ask("explain --db run.profd --frame 25"), first = row_at(answer, 0);
    assert_integer(answer, "count", 40);
    assert_text(first, "name", name);
    cr_assert_geq(integer(first, "extra_ns"), HITCH_NS * 0.9);
    return answer;
}

Test(explain, the_command_for_further_messages_lists_those_near_the_frame) {
    yajl_val answer = explain_slow_frame("", "sleep", "present");
    assert_contains(notes(answer), "3 more messages are near it");
    const char *listed = run_ok(
        "profctl explain --db run.profd --frame 25 --format json | jq -r '.note_codes[].command"
        " | select(index(\"messages\")) | @sh' | bash");
    assert_contains(listed, "yawn");
    cr_assert_null(strstr(listed, "starting"), "%s", listed);
}

Test(explain, more_calls_come_first_with_the_unusual_plot_and_the_message) {
    yajl_val answer = explain_slow_frame("", "calls", "pathfind"), first = row_at(answer, 0);
    assert_text(first, "cause", "more_calls");
    assert_text(first, "path", "update > pathfind");
    assert_integer(first, "count", 8000);
    assert_integer(first, "usual_count", 6);
    assert_contains(notes(answer), "Plot 'agents' was 8000; usually 6.");
    assert_contains(notes(answer), "(warning, on main): entering the swamp");
    cr_assert_null(strstr(notes(answer), "frame number"));
    assert_documented(answer, "questions.md");
}

Test(explain, a_slower_child_comes_first_and_the_export_has_that_frame_alone) {
    yajl_val answer = explain_slow_frame("", "child", "draw");
    assert_text(row_at(answer, 0), "cause", "slower_calls");
    const char *command = string(answer, "export");
    run_ok("%s && test -s slow.pftrace", command);
    yajl_val frames = ask("frames --by frame %s", strstr(command, "--db"));
    assert_integer(row_at(frames, 0), "number", 25);
    cr_assert_leq(row_count(frames), 2);
    assert_integer(ask("explain --db run.profd"), "number",
                   integer(row_at(ask("frames --db run.profd"), 0), "worst_number"));
    assert_integer(
        ask("explain --db run.profd --at %lldns", (long long)integer(answer, "start_ns") + 1000001),
        "number", 25);
}

Test(explain, a_held_lock_comes_first_with_its_holder) {
    yajl_val first = row_at(explain_slow_frame("", "lock", "update"), 0);
    assert_text(first, "cause", "lock_wait");
    assert_text(first, "why", "waited for nav_lock, held by loader in rebuild_nav");
    cr_assert_geq(integer(first, "lock_wait_ns"), HITCH_NS * 0.9);
    assert_text(row_at(ask("explain --db run.profd --frame 25 --thread main"), 0), "holder_thread",
                "loader");
    assert_contains(
        run_ok("COLUMNS=60 profctl explain --db run.profd --frame 25 | xargs -d '\\n' | tr -s ' '"),
        "waited for nav_lock, held by loader in rebuild_nav");
}

Test(explain, a_sleep_comes_first_without_context_switches) {
    yajl_val answer = explain_slow_frame("", "sleep", "present");
    cr_assert(is_null(row_at(answer, 0), "blocked_ns"));
    assert_contains(notes(answer), "--sample");
    run_ok("profctl record -o bare.profd -- slow-frame bare");
    assert_text(row_at(ask("explain --db bare.profd --frame 25"), 0), "path", "");
}

Test(explain, a_sleep_is_time_off_the_cpu_with_them) {
    yajl_val first = row_at(explain_slow_frame("--sample", "sleep", "present"), 0);
    if (is_null(first, "blocked_ns"))
        cr_skip_test("this kernel does not let context switches be recorded");
    assert_text(first, "cause", "blocked");
    cr_assert_geq(integer(first, "blocked_ns"), HITCH_NS * 0.9);
}

Test(explain, a_call_that_never_ended_is_explained_as_far_as_it_ran) {
    run("profctl record -o run.profd -- slow-frame hang");
    const char *at = run_ok("profctl sql --db run.profd --format csv"
                            " \"SELECT max(start_ns) FROM zones WHERE name = 'render'\" | tail -1");
    yajl_val answer = ask("explain --db run.profd --zone render --at %sns", at);
    cr_assert(boolean(answer, "open"));
    assert_text(row_at(answer, 0), "path", "render > present");
}

#define USUAL(count) "job:a.c:1:" #count ":100 { find:a.c:2:4:1000 draw:a.c:3:1:5000 } "

Test(explain, the_extra_times_of_a_zone_are_exact_and_the_daemon_agrees) {
    start_daemon();
    run_ok("profctl record -- exact-zones all:a.c:9:1:0 { " USUAL(
        30) "job:a.c:1:1:100 { "
            "find:a.c:2:40:1000 "
            "draw:a.c:3:1:7000 log:a.c:4:1:500 "
            "} " USUAL(30) "}");
    yajl_val answer = ask("explain --zone 'j*'");
    assert_integer(answer, "duration_ns", 47600);
    assert_between(integer(answer, "p50_ns"), 9100 * 0.99, 9100 * 1.01);
    assert_integer(answer, "count", 61);
    cr_assert_eq(row_count(answer), 3);
    assert_integer(row_at(answer, 0), "extra_ns", 36000);
    assert_text(row_at(answer, 0), "why", "more calls, same cost each");
    assert_integer(row_at(answer, 1), "extra_ns", 2000);
    assert_text(row_at(answer, 1), "cause", "slower_calls");
    assert_text(row_at(answer, 2), "why", "not usually called");
    cr_assert_str_eq(run_ok("profctl explain --zone job --format csv"),
                     run_ok("profctl explain --zone job --format csv --db store.db"));
    assert_contains(run_ok("profctl explain --zone job"),
                    "us over the median; worst of 61; 0 lost");

    long long start = integer(answer, "start_ns");
    assert_integer(ask("explain --zone job --at %lldns", start), "duration_ns", 47600);
    assert_integer(ask("explain --zone job --frame 31"), "start_ns", start);
    assert_text(ask("explain --at %lldns", start + 20001), "name", "job");
    assert_integer(ask("explain"), "start_ns", start);
    yajl_val next = ask("explain --zone job --at %lldns", start + 47600);
    assert_integer(next, "duration_ns", 9100);
    assert_contains(notes(next), "No call path took longer");
    assert_contains(notes(ask("explain --zone all")), "no usual one");
}

Test(explain, without_frames_the_worst_miss_comes_before_the_worst_outlier) {
    start_daemon();
    run_ok("profctl watch --zone draw --over 6us && profctl record -- exact-zones " USUAL(
        5) "job:a.c:1:1:100 { find:a.c:2:400:1000 draw:a.c:3:1:7000 } "
           "job:a.c:1:1:100 { draw:a.c:3:1:9000 } job:a.c:1:1:100 { draw:a.c:3:1:8000 }");
    wait_until("profctl misses | grep '^3 deadline misses'");
    yajl_val answer = ask("explain");
    assert_text(answer, "name", "draw");
    assert_integer(answer, "duration_ns", 9000);
    assert_contains(notes(answer), "this is miss 2,");
}

Test(explain, an_instance_too_long_to_decode_is_read_from_the_summaries) {
    run_ok("profctl record -o run.profd -- exact-zones " USUAL(
        9) "job:a.c:1:1:100 { find:a.c:2:2500000:100 draw:a.c:3:1:6000 } " USUAL(9));
    yajl_val answer = ask("explain --db run.profd --zone job");
    cr_assert_eq(row_count(answer), 2);
    assert_integer(row_at(answer, 0), "count", 2500000);
    assert_integer(row_at(answer, 0), "extra_ns", 250000000 - 4000);
    assert_integer(row_at(answer, 1), "extra_ns", 1000);
}

Test(explain, says_why_there_is_nothing_to_explain) {
    run_ok("profctl record -o zones -- exact-zones " USUAL(
        3) "&& profctl record -o frames -- slow-frame");
    assert_contains(notes(ask("explain --db zones")), "Mark them with PROFD_FRAME");
    assert_contains(notes(ask("explain --db zones --zone absent")), "match the filters");
    assert_contains(notes(ask("explain --db zones --at 1h")), "at that time");
    assert_refused("explain --db frames --frame 41", "no frame 41");
    assert_refused("explain --db frames --frame 1 --at 1s", "only one of");
    assert_refused("explain --db frames --at 12", "a time with a unit");
    assert_refused("explain --db frames --miss 1", "no miss 1");
}
