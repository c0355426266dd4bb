#include "common.h"

#include <signal.h>

SYSTEM_SUITE(diff);

#define BASE_BUILD "tick:a.c:5:200:1000 { solve:a.c:10:1:1000000 draw:a.c:20:1:3000000 }"
#define SLOWER_BUILD "tick:a.c:5:200:1000 { solve:a.c:17:1:1200000 draw:a.c:27:1:3000000 }"

static void record(const char *file, const char *calls) {
    run_ok("profctl record -o %s -- exact-zones %s", file, calls);
}

Test(diff, a_zone_that_is_a_fifth_slower_and_has_moved_ranks_first_and_fails) {
    record("base", BASE_BUILD);
    record("same", BASE_BUILD);
    record("new", SLOWER_BUILD);
    yajl_val answer = ask("diff base new"), first = row_at(answer, 0);
    cr_assert_eq(row_count(answer), 3);
    assert_text(first, "name", "solve");
    assert_text(first, "verdict", "slower");
    assert_integer(first, "line", 17);
    assert_integer(first, "base_self_ns", 200000000);
    assert_integer(first, "new_p99_ns", 1200000);
    cr_assert_eq(real(first, "change_percent"), 20);
    assert_text(row_named(answer, "draw"), "verdict", "same");
    assert_documented(answer, "diff.md");
    const char *const metrics[] = {"self", "total", "p50", "p90", "p99"};
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        assert_contains(diff_to(1, text("base new --fail-if '%s>10%%'", metrics[i])), "FAILED");
        assert_contains(diff_to(0, text("base same --fail-if '%s>10%%'", metrics[i])), "passed");
    }
    diff_to(0, "new base --fail-if 'p99>10%'");
    diff_to(0, "base new --fail-if 'p99>25%'");
    diff_to(0, "base new --fail-if 'count>0%'");
    diff_to(1, "base new --fail-if ' P99 > 10 % ' --fail-if 'count>0%'");
    diff_to(0, "base new --fail-if 'p99>10%' --zone draw");
    diff_to(0, "base new --fail-if 'p99>10%' --min-change 250us");
    diff_to(1, "base new --fail-if 'p99>10%' --min-change 150us");
    assert_contains(diff_to(1, "base new --fail-if 'p50>10%' --format markdown"),
                    "| solve | 1.00 ms | 1.20 ms | +20.0% |");
}

Test(diff, zones_match_by_name_and_file_even_from_another_folder) {
    record("base", "work:old/a.c:1:20:1000 work:old/b.c:1:20:9000 gone:old/a.c:2:20:1000");
    record("new", "work:new/a.c:1:10:1000 work:new/a.c:9:20:1000 work:new/b.c:1:20:9000 "
                  "come:new/a.c:2:20:1000");
    yajl_val answer = ask("diff base new --sort count");
    cr_assert_eq(row_count(answer), 4);
    assert_text(row_named(answer, "gone"), "verdict", "removed");
    assert_text(row_named(answer, "come"), "verdict", "added");
    assert_text(row_named(answer, "work"), "file", "new/a.c");
    assert_text(row_named(answer, "work"), "verdict", "more calls");
    assert_integer(row_named(answer, "work"), "new_count", 30);
    diff_to(1, "base new --fail-if 'count>10%'");
    diff_to(0, "base new --fail-if 'count>10%' --zone work --min-change 10");
    assert_contains(diff_to(3, "base new --fail-if 'count>10%' --zone gone"), "removed");
}

Test(diff, a_side_is_all_the_repeats_of_a_recording) {
    start_daemon();
    run_ok("profctl record --repeat 3 -- exact-zones " BASE_BUILD);
    run_ok("profctl record --repeat 4 -- exact-zones " SLOWER_BUILD);
    yajl_val answer = ask("diff 2 7");
    assert_integer(answer, "base_repeats", 3);
    assert_integer(answer, "new_repeats", 4);
    assert_integer(row_at(answer, 0), "new_count", 200);
    assert_integer(ask("diff 1 store.db"), "new_repeats", 4);
    assert_integer(ask("diff --db store.db 4 5"), "base_repeats", 1);
    diff_to(1, "1 4 --fail-if 'self>10%'");
}

Test(diff, too_few_calls_or_no_match_cannot_tell) {
    record("few", "rare:a.c:1:3:1000000");
    record("mixed", "main:a.c:1:1:1000 { hot:a.c:2:200:1000000 }");
    record("heavy", "load:a.c:1:1:90000000 hot:a.c:2:200:1000000");
    run_ok("profctl record -o empty -- true");
    assert_contains(diff_to(3, "few few --fail-if 'p50>10%'"), "too few calls");
    assert_contains(diff_to(3, "few few --fail-if 'p50>10%' --zone absent"), "No zone");
    assert_contains(diff_to(3, "empty empty --fail-if 'count>10%'"), "No process");
    diff_to(3, "mixed empty --fail-if 'total>10%'");
    assert_contains(diff_to(0, "mixed mixed --fail-if 'p99>10%'"), "'main' (too few calls)");
    diff_to(3, "mixed mixed --fail-if 'p99>10%' --zone '*'");
    diff_to(3, "heavy heavy --fail-if 'p99>10%'");
}

Test(diff, lost_events_a_failed_command_or_an_unfinished_recording_cannot_tell) {
    record("base", BASE_BUILD);
    run_ok("cp base lossy && sqlite3 lossy \"INSERT INTO loss"
           " SELECT id, 0, 0, 'zones', start_ns, end_ns, 7 FROM process\"");
    assert_contains(diff_to(3, "base lossy --fail-if 'p50>10%'"), "7 lost");
    cr_assert_not(boolean(ask("diff lossy base"), "exact"));
    run("profctl record -o failed -- sh -c 'exact-zones " BASE_BUILD "; exit 9'");
    assert_contains(diff_to(3, "base failed --fail-if 'p50>10%'"), "status 9");

    pid_t daemon = start_daemon();
    pid_t program = start("slow-frame wait");
    wait_until("profctl query | grep -q pathfind");
    assert_contains(diff_to(3, "1 1 --fail-if 'count>10%'"), "still running");
    finish(daemon, SIGKILL);
    finish(program, SIGKILL);
    assert_contains(diff_to(3, "store.db store.db --fail-if 'count>10%'"), "incomplete");
}

Test(diff, bad_usage_is_an_error_and_never_a_pass) {
    record("a", BASE_BUILD);
    assert_refused("diff a", "BASE and NEW");
    assert_refused("diff a a a", "unexpected");
    assert_refused("diff a absent", "absent");
    assert_refused("diff --db a 1 9", "no run 9");
    assert_refused("diff a a --fail-if ''", "--fail-if takes");
    assert_refused("diff a a --fail-if p99", "Quote it");
    assert_refused("diff a a --fail-if 'p98>10%'", "p50 p90 p99");
    assert_refused("diff a a --fail-if 'p99>10'", "'p99>10%'");
    assert_refused("diff a a --fail-if 'p99>1%,p99>2%'", "two rules");
    assert_refused("diff a a --fail-if 'p99>1%' --min-change 5", "a time with a unit");
    assert_refused("diff a a --min-change 5us", "needs --fail-if");
}
