/* What is promised of zones under overload and death, for every other kind of event. */
#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(every_kind);

static int64_t count(const char *rows) {
    return integer(row_at(ask("sql \"SELECT count(*) AS n FROM %s\"", rows), 0), "n");
}

static void assert_all_stored(int64_t rounds) {
    const char *once[] = {"zones WHERE name = 'round'",
                          "zones WHERE name = 'job' AND depth = 0",
                          "spans WHERE state = 'closed'",
                          "flows",
                          "frames",
                          "messages",
                          "plots WHERE name = 'plot'"};
    const char *twice[] = {"allocations", "locks", "fiber_switches"};
    for (size_t i = 0; i < G_N_ELEMENTS(once); i++)
        cr_assert_eq(count(once[i]), rounds, "%s", once[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(twice); i++)
        cr_assert_eq(count(twice[i]), 2 * rounds, "%s", twice[i]);
    yajl_val ranking = ask("query");
    cr_assert(boolean(ranking, "exact"), "%s", notes(ranking));
    assert_integer(row_named(ranking, "job"), "count", rounds);
    assert_integer(row_named(ranking, "job"), "open", 1);
    cr_assert_eq(row_count(ask("mistakes")), 0);
}

Test(every_kind, leaves_memory_flat_without_a_daemon) {
    const char *printed = run_ok("mixed-rounds 3000000");
    cr_assert(g_str_has_prefix(printed, "3000000 "));
    assert_between(strtol(strchr(printed, ' '), NULL, 10), 0, 2048);
}

Test(every_kind, is_stored_when_the_program_is_killed) {
    start_daemon();
    cr_assert_eq(run("mixed-rounds 5000 kill").status, 128 + SIGKILL);
    assert_all_stored(5000);
}

Test(every_kind, is_stored_once_when_the_daemon_is_killed_again_and_again) {
    pid_t daemon = start_daemon();
    pid_t program = start("PROFD_ON_FULL=wait PROFD_MEMORY=512K mixed-rounds 0 >out");
    for (int kills = 0;; kills++) {
        wait_until("profctl status --format csv | grep -q mixed-rounds");
        if (kills == 10)
            break;
        g_usleep((gulong)kills * 3000);
        finish(daemon, SIGKILL);
        daemon = start_daemon();
    }
    run_ok("touch stop");
    cr_assert_eq(finish(program, 0), 0);
    assert_all_stored(strtol(read_file("out"), NULL, 10));
}

Test(every_kind, spans_and_fibers_zones_are_stored_or_counted_when_the_ring_overflows) {
    start_daemon();
    run_ok("PROFD_MEMORY=128K mixed-rounds 300000");
    cr_assert_str_eq(string(row_at(ask("processes"), 0), "state"), "exited");
    int64_t lost = integer(
        row_at(ask("sql \"SELECT sum(count) AS n FROM losses WHERE kind = 'zones'\""), 0), "n");
    cr_assert_gt(lost, 0);
    cr_assert_eq(count("zones") + count("spans") + lost, 3 * 300000);
    cr_assert_eq(count("zones WHERE depth > 0"), 0);
    cr_assert_not(boolean(ask("fibers"), "exact"));
}
