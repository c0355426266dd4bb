/* `profctl compare`. The zones have exact durations, so the machine's load decides nothing. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(turns);

#define BASE_BUILD "'exact-zones solve:a.c:1:20:100000 draw:a.c:2:20:300000'"
#define SLOWER_BUILD "'exact-zones solve:a.c:5:20:111000 draw:a.c:6:20:300000'"
#define GATE "--fail-if 'p50>5%' "

static struct outcome compare_to(int status, const char *arguments) {
    struct outcome outcome = run("mkdir -p tmp && TMPDIR=$PWD/tmp profctl compare %s", arguments);
    cr_assert_eq(outcome.status, status, "%s gave %d:\n%s%s", arguments, outcome.status,
                 outcome.out, outcome.err);
    cr_assert_str_empty(run_ok("ls -A tmp"));
    return outcome;
}

Test(turns, a_slower_zone_fails_and_diff_says_the_same_of_the_file) {
    struct outcome outcome =
        compare_to(1, GATE "-o both --label ci=7 " BASE_BUILD " " SLOWER_BUILD);
    assert_contains(outcome.out, "FAILED p50>5% in 1 of 2 zones");
    const char *suggested = strstr(outcome.err, "profctl diff");
    cr_assert_not_null(suggested, "%s", outcome.err);
    g_autofree char *diff = g_strchomp(g_strdup(suggested + strlen("profctl ")));
    cr_assert_eq(run("profctl %s %s", diff, GATE).status, 1);
    yajl_val answer = ask("%s", diff);
    cr_assert(boolean(answer, "took_turns"));
    assert_between(integer(answer, "new_repeats"), 8, 15);
    assert_text(row_at(answer, 0), "name", "solve");
    cr_assert_eq(real(row_at(answer, 0), "change_percent"), 11);
    assert_contains(run_ok("profctl processes --db both --format json"), "ci=7");
    cr_assert_str_empty(run_ok("find . -name 'both?*'"));
}

Test(turns, equal_builds_pass_and_their_output_stays_out_of_the_answer) {
    const char *command = "'echo out; echo err >&2; cat; exact-zones solve:a.c:1:20:100000'";
    yajl_val answer =
        ask("compare --fail-if 'p50>5%%,count>0%%' %s %s </dev/zero", command, command);
    assert_text(answer, "gate", "pass");
    assert_documented(answer, "diff.md");
}

Test(turns, each_pair_has_both_commands_in_an_order_of_its_own) {
    /* Thirty calls are too few for a p99, so it goes on to the limit. */
    struct outcome outcome = compare_to(3, "--fail-if 'p99>5%' --repeat 30 --warmup 2"
                                           " 'printf b >>order; exact-zones solve:a.c:1:1:1000'"
                                           " 'printf n >>order; exact-zones solve:a.c:1:1:1000'");
    assert_contains(outcome.out, "limit of --repeat");
    const char *order = read_file("order");
    cr_assert(g_regex_match_simple("^bnbn(bn|nb){30}$", order, 0, 0), "%s", order);
    cr_assert_not(g_regex_match_simple("^bnbn(..)\\1*$", order, 0, 0), "%s", order);
}

Test(turns, too_few_pairs_cannot_tell) {
    assert_contains(compare_to(3, GATE "--max-time 1ns " BASE_BUILD " " BASE_BUILD).out,
                    "limit of --max-time");
    compare_to(3, GATE "--repeat 3 " BASE_BUILD " " SLOWER_BUILD);
}

Test(turns, processes_are_added_up_and_a_zone_of_one_side_is_never_passed) {
    const char *out =
        compare_to(3, "--fail-if 'total>5%' 'exact-zones solve:a.c:1:20:1000'"
                      " 'exact-zones solve:a.c:1:10:1000; exact-zones solve:a.c:1:10:1000"
                      " extra:a.c:2:10:1000'")
            .out;
    cr_assert(g_regex_match_simple("solve .* same +pass", out, 0, 0), "%s", out);
    assert_contains(out, "'extra' (added)");
    cr_assert_null(strstr(out, "limit of"));
}

Test(turns, a_command_that_fails_records_nothing_or_loses_events_is_an_error) {
    static const struct {
        const char *arguments, *reason;
    } cases[] = {
        {"'echo why >&2; exit 7'", "why\nprofctl: 'echo why >&2; exit 7' ended with status 7"},
        {"--warmup 0 'kill -KILL $$'", "ended with signal 9"},
        {"'echo >>runs; test $(wc -l <runs) = 4 || exact-zones solve:a.c:1:20:100000'",
         "recorded nothing"},
        {"'PROFD_ON_FULL=drop PROFD_MEMORY=64K exact-zones solve:a.c:1:3000000:10'", "were lost"},
        {"./absent", "cannot run ./absent"},
        {"''", "cannot run ''"},
        {"", "two commands"},
        {"--max-time 5 true", "a time with a unit"},
        {"--samples true", "needs --sample"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = compare_to(2, text("%s %s", GATE BASE_BUILD, cases[i].arguments));
        assert_contains(outcome.err, cases[i].reason);
        cr_assert_str_empty(outcome.out);
    }
}

Test(turns, a_signal_gives_the_answer_so_far_and_leaves_whole_pairs) {
    pid_t compare = start("profctl compare --warmup 0 -o both " BASE_BUILD
                          " 'echo >>runs; test $(wc -l <runs) = 4 && touch stuck && exec sleep 100;"
                          " exact-zones solve:a.c:1:20:100000' >answer 2>&1");
    wait_until("test -e stuck");
    cr_assert_eq(finish(compare, SIGTERM), 130);
    assert_contains(read_file("answer"), "(3 repeats)");
    assert_contains(read_file("answer"), "Stopped by a signal");
    cr_assert_eq(row_count(ask("runs --db both")), 6);
}
