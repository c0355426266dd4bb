#include "harness.h"

SYSTEM_SUITE(overhead);

static const char *first_line(const char *question) {
    return run_ok("profctl %s | sed -n 1p", question);
}

/* The codes of the answer's notes that have this severity, sorted. */
static const char *codes(const char *question, const char *severity) {
    return run_ok("profctl %s --format json | jq -r '[.note_codes[] | select(.severity == \"%s\")"
                  " | .code] | sort | join(\" \")'",
                  question, severity);
}

Test(overhead, a_run_that_is_mostly_measuring_says_so_in_its_first_line) {
    run_ok("profctl record -o busy --functions=all -- zones-budget phases");
    yajl_val answer = ask("query --db busy");
    /* No zone costs under 2 ns, and the overhead is part of the time that the program took. */
    assert_between(integer(answer, "overhead_ns"), 2 * 4000000,
                   2 * integer(row_named(answer, "main"), "total_ns"));
    assert_integer(ask("plots --db busy"), "overhead_ns", integer(answer, "overhead_ns"));

    /* The share depends on how busy the machine is, so the store is given one. */
    run_ok("sqlite3 busy 'UPDATE cost SET ring_wait_ns = 0,"
           " extra_ns = (SELECT end_ns - start_ns FROM process)'");
    assert_contains(first_line("query --db busy"), "of overhead");
    assert_contains(codes("query --db busy", "info"), "overhead");
    run_ok("sqlite3 busy 'UPDATE cost SET zone_ps = 1, extra_ns = 0'");
    cr_assert(g_str_has_suffix(first_line("query --db busy"), "; 0 lost"));
}

Test(overhead, the_wait_for_a_full_ring_is_measured) {
    pid_t daemon = start_daemon();
    run_ok("zones-script write calm 10");
    assert_integer(ask("query"), "ring_wait_ns", 0);
    pid_t program = start("PROFD_MEMORY=128K PROFD_ON_FULL=wait zones-script write first 1"
                          " touch joined await stopped touch writing write burst 20000");
    wait_until("test -e joined && profctl query --zone first | grep first");
    run_ok("kill -STOP %d && touch stopped", daemon);
    wait_until("test -e writing && grep -q '^State:.S' /proc/%d/status", program);
    run_ok("sleep 1; kill -CONT %d", daemon);
    cr_assert_eq(finish(program, 0), 0);
    yajl_val answer = ask("query");
    assert_integer(answer, "lost", 0);
    assert_between(integer(answer, "ring_wait_ns"), 500000000,
                   integer(row_at(ask("runs --run 2"), 0), "duration_ns"));
    assert_contains(first_line("query"), "waiting for a full ring");
    assert_contains(codes("tree", "info"), "ring_wait");
}

Test(overhead, an_answer_that_counts_a_dropped_functions_zones_is_inexact) {
    run_ok("profctl record -o run -- zones-budget phases");
    assert_contains(codes("query --db run", "info"), "dropped");
    cr_assert(boolean(ask("query --db run"), "exact"));
    cr_assert(boolean(ask("sql --db run 'SELECT sum(count) FROM zone_totals'"), "exact"));
    cr_assert(boolean(ask("sql --db run --zone slow 'SELECT count(*) FROM zones'"), "exact"));
    cr_assert_not(boolean(ask("sql --db run 'SELECT count(*) FROM zones'"), "exact"));
    cr_assert_str_eq(codes("sql --db run 'SELECT count(*) FROM zones'", "inexact"), "dropped");
    cr_assert_str_eq(codes("explain --db run --zone late", "inexact"), "dropped");
    assert_contains(run("profctl export --db run --format chrome --zone late -o trace").err,
                    "'late'");
}

Test(overhead, call_holds_no_call_against_the_partial_count_of_a_dropped_function) {
    run_ok("profctl record -o run -- zones-budget phases");
    yajl_val dropped = ask("call --db run --zone late");
    cr_assert_str_eq(string(dropped, "name"), "late");
    cr_assert(is_null(dropped, "count") && is_null(dropped, "p50_ns"));
    cr_assert_gt(integer(ask("call --db run --zone slow"), "count"), 0);
}

Test(overhead, top_shows_no_rate_for_a_dropped_function) {
    run_ok("profctl record -o run -- zones-budget phases");
    yajl_val pane = ask("top --db run --pane zones --since 0");
    cr_assert(is_null(row_named(pane, "late"), "per_second"));
    cr_assert_gt(real(row_named(pane, "slow"), "per_second"), 0);
}

Test(overhead, an_answer_is_inexact_if_it_covers_a_time_when_a_zone_was_switched_off) {
    start_daemon();
    run_ok("mkfifo turn reply");
    pid_t program = start("PROFD_OFF=never zones-script write never 5"
                          " repeat 3 [ write step 5 hand-over reply turn ]");
    run_ok("read line <reply");
    cr_assert(boolean(ask("query"), "exact"));
    run_ok("for verb in disable enable; do profctl $verb step && echo >turn && read line <reply;"
           " done; echo >turn");
    cr_assert_eq(finish(program, 0), 0);
    cr_assert_str_eq(codes("query", "inexact"), "switched_off");
    cr_assert_not(boolean(ask("query"), "exact"));
    yajl_val gap = row_at(ask("sql \"SELECT * FROM untraced WHERE name = 'step'\""), 0);
    cr_assert(boolean(ask("query --until %ldns", integer(gap, "start_ns") - 1), "exact"));
    yajl_val after = ask("query --since %ldns", integer(gap, "end_ns"));
    cr_assert(boolean(after, "exact"));
    assert_integer(row_named(after, "step"), "count", 5);
}

Test(overhead, or_if_another_site_of_that_name_was_never_on) {
    start_daemon();
    pid_t program = start("zones-script write step 5 touch on await disabled write step 5");
    wait_until("test -e on && profctl query | grep step");
    run_ok("profctl disable step && touch disabled");
    cr_assert_eq(finish(program, 0), 0);
    cr_assert_str_eq(codes("query", "inexact"), "switched_off");
    run_ok("profctl record -- sh -c 'zones-script write step 5;"
           " PROFD_OFF=step zones-script write step 5'");
    cr_assert_str_eq(codes("query", "inexact"), "switched_off");
}
