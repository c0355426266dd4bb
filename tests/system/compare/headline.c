/* What diff says first, and what it says and does about data that it lacks or leaves out. */
#include "common.h"

SYSTEM_SUITE(headline);

#define GATE " --fail-if 'total>10%'"

static const char *first_line(const char *arguments) {
    return run_ok("profctl diff %s >answer && head -n 1 answer", arguments);
}

#define assert_headline(arguments, start)                                                          \
    do {                                                                                           \
        const char *line = first_line(arguments);                                                  \
        cr_assert(g_str_has_prefix(line, start), "%s", line);                                      \
    } while (0)

/* Three zones whose calls take @ns or a tenth more, but for one that takes @longest times that. */
static void record_server(const char *file, int ns, int longest) {
    run_ok("profctl record -o %s -- exact-zones $(for zone in parse command write; do"
           " echo $zone:a.c:1:150:%d $zone:a.c:1:150:%d $zone:a.c:1:1:%d; done)",
           file, ns, ns + ns / 10, ns * longest);
}

Test(headline, a_long_tail_does_not_hide_that_every_zone_is_slower) {
    record_server("base", 20000, 1000);
    record_server("triple", 60000, 1000);
    record_server("half-more", 30000, 1000);
    assert_headline("base triple", "3 slower of 3 zones");
    assert_text(row_at(ask("diff base triple"), 0), "metric", "p50");
    assert_headline("triple base", "3 faster of 3 zones");
    cr_assert(g_regex_match_simple("^most zones are (49|50)\\..% slower",
                                   first_line("base half-more"), 0, 0));
    assert_headline("base base", "cannot tell: 3 too noisy of 3 zones");
    diff_to(3, "base triple" GATE);
}

Test(headline, no_change_is_said_only_where_a_change_would_have_shown) {
    run_ok(
        "profctl record -o empty -- true && profctl record -o few -- exact-zones rare:a.c:1:3:90000"
        " && profctl record -o steady -- exact-zones main:a.c:1:1:1000 { hot:a.c:2:200:1000000 }"
        " && cp steady lossy && sqlite3 lossy \"INSERT INTO loss"
        " SELECT id, 0, 0, 'zones', start_ns, end_ns, 7 FROM process\"");
    assert_headline("steady steady", "no change beyond the noise in 1 of 2 zones;");
    assert_headline("steady steady --sort count",
                    "no change beyond the noise in 2 zones, by count");
    assert_headline("empty empty", "no zones to compare");
    assert_headline("steady steady --zone absent", "no zones to compare");
    assert_headline("steady empty", "2 removed of 2 zones");
    assert_headline("few few", "cannot tell: 1 with too few calls of 1 zone");
    assert_headline("steady lossy", "cannot tell");
}

Test(headline, the_runs_of_a_file_that_are_left_out_are_counted) {
    run_ok("profctl record -o base -- exact-zones solve:a.c:1:200:100000 && for ns in 300000 "
           "100000; do"
           " profctl record --repeat 2 -o new -- exact-zones solve:a.c:1:200:$ns; done");
    assert_contains(first_line("base new"),
                    "new (2 repeats) (2 other runs left out) against base;");
    yajl_val answer = ask("diff base new");
    assert_integer(answer, "base_runs_left_out", 0);
    assert_integer(answer, "new_runs_left_out", 2);
    assert_contains(notes(answer), "`profctl runs --db new`");
    diff_to(0, "base new" GATE);
}

Test(headline, a_second_benchmark_in_a_file_is_found_by_name_and_never_passed_over) {
    run_ok(
        "for name in physics audio; do ln -s $(command -v exact-zones) $name; done &&"
        " profctl record -o base -- ./physics solve:a.c:1:200:100000 &&"
        " profctl record -o new -- ./physics solve:a.c:1:200:300000 &&"
        " for file in base new; do profctl record -o $file -- ./audio mix:b.c:1:200:100000; done");
    assert_contains(diff_to(3, "base new" GATE), "such as 'solve'");
    assert_headline("base new", "cannot tell");
    diff_to(1, "base new --process physics" GATE);
    diff_to(0, "base new --process audio" GATE);
    diff_to(0, "base new --zone mix" GATE);

    /* An earlier recording does not stand in for one that failed to record. */
    run_ok("profctl record -o new -- env PROFD_ENABLE=0 ./audio mix:b.c:1:200:900000");
    diff_to(3, "base new --process audio" GATE);
}

Test(headline, a_repeat_that_recorded_nothing_or_a_worker_that_died_is_no_speedup) {
    run_ok("profctl record --repeat 3 -o base -- exact-zones solve:a.c:1:200:100000 &&"
           " profctl record --repeat 3 -o gap -- sh -c"
           " 'if [ -e ran ]; then exact-zones solve:a.c:1:200:100000; fi; touch ran'");
    assert_contains(diff_to(3, "base gap" GATE), "run 1 lacks the processes");
    run_ok("profctl record -o whole -- one-zone job && profctl record -o died -- sh -c"
           " 'one-zone job die; true'");
    assert_contains(diff_to(3, "whole died --fail-if 'count>10%'"), "no clean exit");
    diff_to(0, "died died --fail-if 'count>10%'");
}
