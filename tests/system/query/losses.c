#include "common.h"

SYSTEM_SUITE(losses);

enum { EMITTED = 30000 };

static int64_t lost_of(const char *kind) {
    return integer(
        row_at(ask("sql \"SELECT sum(count) AS n FROM losses WHERE kind = '%s'\"", kind), 0), "n");
}

static void flood(void) {
    pid_t daemon = start_daemon(),
          program = start("PROFD_ON_FULL=drop PROFD_MEMORY=256K scenes flood %d", EMITTED);
    wait_until("test -e joined && profctl messages | grep -q note");
    kill(daemon, SIGSTOP);
    run_ok("touch stopped");
    wait_until("test -e flooded");
    kill(daemon, SIGCONT);
    run_ok("touch continued");
    cr_assert_eq(finish(program, 0), 0);
    wait_until("profctl processes | grep -q exited");
}

Test(losses, for_every_kind_stored_and_lost_add_up_and_the_answer_is_marked_inexact) {
    flood();
    const struct {
        const char *kind;
        int64_t stored;
    } kinds[] = {
        {"frames", integer(row_named(ask("frames"), "frame"), "count") + 1},
        {"plots", integer(row_named(ask("plots"), "level"), "count")},
        {"messages", (int64_t)row_count(ask("messages"))},
        {"memory", integer(row_named(ask("memory"), "heap"), "count")},
        {"locks", (int64_t)row_count(ask("locks"))},
        {"flows", integer(row_named(ask("flows"), "errand"), "count")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *kind = kinds[i].kind;
        cr_assert_lt(kinds[i].stored, EMITTED, "no %s were lost", kind);
        cr_assert_eq(kinds[i].stored + lost_of(kind), EMITTED, "%s do not add up", kind);
        yajl_val answer = ask("%s --top 1", kind);
        cr_assert_not(boolean(answer, "exact"), "%s claims to be exact", kind);
        assert_contains(notes(answer), "Inexact");
    }
    cr_assert_not(boolean(ask("mistakes"), "exact"));
    cr_assert_not(boolean(ask("postmortem"), "exact"));
    cr_assert(boolean(ask("query"), "exact"), "no zone was lost");
}

Test(losses, before_a_range_spoil_leaks_and_locks_in_it_but_not_plots) {
    flood();
    cr_assert_not(boolean(ask("memory --since 1000s"), "exact"));
    cr_assert_not(boolean(ask("locks --since 1000s"), "exact"));
    cr_assert(boolean(ask("plots --since 1000s"), "exact"));
    long long first = integer(row_at(ask("messages --top 1"), 0), "time_ns");
    cr_assert(boolean(ask("frames --until %lldns", first), "exact"));
}
