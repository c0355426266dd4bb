#include "common.h"

SYSTEM_SUITE(deadlocks);

static const char *const expected[] = {
    "one waits for b, which two took; two waits for c, which three took; three waits for a, which "
    "one took.",
    "reader waits for log, which writer took; writer waits for table, which reader took shared.",
    "again waits for own, which it took.",
    "heir waits for left, which quitter took before it exited.",
    "rereader waits for fair, behind the writer queued; queued waits for fair, which rereader took "
    "shared.",
};

static void assert_all_are_named(yajl_val answer) {
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(notes(answer), expected[i]);
    cr_assert_null(strstr(notes(answer), "deadlocks"), "%s", notes(answer));
}

Test(deadlocks, of_every_kind_are_named_once_with_their_cycles) {
    play("deadlocks");
    yajl_val postmortem = ASK("postmortem"), locks = ASK("locks");
    assert_all_are_named(postmortem);
    assert_all_are_named(locks);
    assert_all_are_named(ASK("explain"));
    assert_all_are_named(ASK("locks --thread one"));
    cr_assert_str_eq(joined(postmortem, "deadlock", "state"),
                     "cycle|cycle|cycle|cycle|cycle|self|orphaned|cycle|cycle");
    assert_integer(row_named(locks, "a"), "contended", 2);
    assert_integer(row_named(locks, "own"), "contended", 1);
    long long formed = integer(row_with(postmortem, "kind", "deadlock", "name", "a"), "time_ns");
    cr_assert_str_eq(joined(ASK("postmortem --until %lldns", formed - 1), "deadlock", "name"), "");
    cr_assert_str_eq(joined(ASK("postmortem --until %lldns", formed), "deadlock", "name"), "b|c|a");
}

Test(deadlocks, top_names_them_while_the_program_hangs) {
    start_daemon();
    start("scenes deadlocks 100");
    wait_until("profctl top | grep 'rereader waits'");
    assert_all_are_named(ask("top --since -1ms"));
}

Test(deadlocks, long_waits_and_cycles_that_came_apart_are_none) {
    play("long_waits");
    long long in_cycle = integer(row_at(ASK("messages"), 0), "time_ns");
    const char *const questions[] = {"locks", "postmortem", "top",
                                     text("postmortem --until %lldns", in_cycle)};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        cr_assert_null(strstr(notes(ASK("%s", questions[i])), "Deadlock"), "%s", questions[i]);
}
