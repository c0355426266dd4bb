#include "common.h"

SYSTEM_SUITE(postmortem);

static void assert_deadlock(yajl_val answer) {
    assert_string(answer, "state", "killed");
    assert_integer(answer, "signal", SIGKILL);
    cr_assert_str_eq(joined(answer, "thread", "name"), "main|saver");
    cr_assert_str_eq(joined(answer, "deadlock", "name"), "journal|index");
    cr_assert_str_eq(joined(answer, "zone", "name"), "serve|compact|save");
    cr_assert_str_eq(joined(answer, "lock", "name"), "index|journal|journal|index");
    cr_assert_str_eq(joined(answer, "lock", "state"), "held|waiting|held|waiting");
    cr_assert(g_str_has_suffix(joined(answer, "event", "state"),
                               "|begin|message|lock_waiting|begin|lock_acquired|lock_waiting"));
    cr_assert_str_eq(joined(answer, "message", "text"),
                     "request 17|request 18|request 19|request 20|journal is stuck");
    assert_integer(row_with(answer, "kind", "plot", "name", "requests"), "value", 20);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

Test(postmortem, after_sigkill_shows_open_zones_held_locks_and_the_last_of_everything) {
    const char *truth = play_to(128 + SIGKILL, "deadlock");
    yajl_val answer = ASK("postmortem");
    assert_deadlock(answer);
    yajl_val compact = row_with(answer, "kind", "zone", "name", "compact");
    assert_integer(compact, "depth", 1);
    assert_between(integer(compact, "duration_ns"), sum_of(truth, "compact").least * 0.999,
                   integer(row_at(answer, 0), "duration_ns"));
    assert_string(row_with(answer, "state", "waiting", "name", "index"), "text", "held by main");
    assert_contains(run_ok("profctl postmortem --db run.profd | head -3"), "killed, signal 9");
}

Test(postmortem, follows_the_filters) {
    play_to(128 + SIGKILL, "deadlock");
    yajl_val saver = ASK("postmortem --thread saver --last 2");
    cr_assert_str_eq(joined(saver, "event", "text"), "locked journal|asked for index");
    assert_string(row_with(saver, "state", "waiting", "name", "index"), "text", "held by main");
    cr_assert_str_eq(joined(saver, "message", "text"), "");
    assert_contains(notes(ASK("postmortem --top 1")), "1 more thread");

    long long third = integer(row_at(ASK("messages"), 2), "time_ns");
    yajl_val then = ASK("postmortem --until %lldns", third);
    cr_assert_str_eq(joined(then, "zone", "name"), "serve|request");
    cr_assert_str_eq(joined(then, "lock", "name"), "cache");
    cr_assert(g_str_has_suffix(joined(then, "event", "text"), "requests = 3|said: request 3"));
    assert_deadlock(ASK("postmortem --since %lldns", third));
}

Test(postmortem, reads_only_the_chunks_that_it_needs) {
    play_to(128 + SIGKILL, "deadlock 3000000");
    const char *ruined = run_ok("sqlite3 run.profd \"UPDATE chunk SET data = x'00' WHERE types < 4"
                                " AND id < (SELECT max(id) - 2 FROM chunk WHERE types & 3);"
                                " SELECT changes()\"");
    cr_assert_gt(strtol(ruined, NULL, 10), 10);
    assert_deadlock(ASK("postmortem"));
}

Test(postmortem, says_when_a_lock_may_be_older_than_what_it_read) {
    play("old_hold 6000");
    yajl_val quick = ASK("postmortem");
    cr_assert_not(boolean(quick, "exact"));
    assert_contains(notes(quick), "--since 0");
    yajl_val whole = ASK("postmortem --since 0");
    cr_assert(boolean(whole, "exact"));
    cr_assert_str_eq(joined(whole, "lock", "name"), "old");
}

Test(postmortem, leads_with_the_process_that_died_and_does_not_guess_why) {
    play("dying_child");
    yajl_val answer = ASK("postmortem");
    cr_assert_str_eq(joined(answer, "process", "state"), "no clean exit|exited");
    assert_string(answer, "state", "no clean exit");
    cr_assert(is_null(answer, "cause"));
    assert_integer(answer, "exit_status", 0);
    assert_string(row_with(answer, "kind", "zone", "name", "parse"), "text", "input.txt");
}

Test(postmortem, a_deep_stack_is_whole_in_json_and_short_on_a_terminal) {
    play_to(128 + SIGABRT, "bottomless");
    assert_integer(row_with(ASK("postmortem"), "kind", "zone", "name", "bottom"), "depth", 1000);
    const char *shown = run_ok("profctl postmortem --db run.profd");
    assert_contains(shown, "in bottom");
    assert_contains(shown, "1,001 zones open");
    assert_contains(shown, "signal 6");
    cr_assert_lt(strlen(shown), 5000);
}
