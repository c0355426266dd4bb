/* A running program that makes names without end. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(names);

#define FILL "env PROFD_ON_FULL=wait PROFD_MEMORY=1M fill-store "
#define FOLDED "(other names)"

static int64_t count_zones(const char *condition) {
    return number_in_run(1, text("SELECT sum(count) FROM zone_totals WHERE %s", condition));
}

static void assert_says_folded(yajl_val answer) {
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "reached its quota of names");
}

/* Past 65,536, names travel with their events, so this covers both ways. */
Test(names, past_the_quota_they_fold_into_their_site_and_every_zone_is_counted) {
    pid_t daemon = start_small_daemon();
    pid_t program = start(FILL "users=100000 plots=3 touch=done wait=go");
    wait_until("test -e done");
    yajl_val status = ask("status"), ranking = ask("query");
    int64_t folded = integer(row_named(ranking, FOLDED), "count");
    assert_between(folded, 90000, 97000);
    cr_assert_eq(row_count(ranking), 100000 - folded + 2);
    assert_integer(row_named(ranking, FOLDED), "line",
                   integer(row_named(ranking, "GET /user/0"), "line"));
    assert_integer(row_named(ranking, "after users"), "count", 1);
    assert_integer(ranking, "lost", 0);
    assert_says_folded(ranking);
    assert_says_folded(ask("query --zone 'GET /user/99999'"));
    assert_says_folded(ask("plots"));
    assert_integer(row_at(status, 0), "names_folded", folded + 2);
    assert_contains(notes(status), "1 program has reached the quota of names");
    yajl_val mistake = row_at(ask("mistakes"), 0);
    cr_assert_str_eq(string(mistake, "kind"), "name_folded");
    assert_integer(mistake, "count", folded);

    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    run_ok("profctl export --format profd --since 1ms -o part.profd");
    assert_says_folded(ask("query --db part.profd"));
    assert_within_cap_and_sound(daemon);
}

Test(names, a_flood_leaves_names_to_the_other_programs_of_its_user) {
    start_small_daemon();
    start(FILL "users=20000 touch=done wait=never");
    wait_until("test -e done");
    assert_says_folded(ask("query"));
    run_ok("profctl record -- fill-store users=1000");
    cr_assert(boolean(ask("query --run 2"), "exact"));
}

Test(names, the_quota_comes_back_when_its_program_ends) {
    start_small_daemon();
    for (int run = 1; run <= 3; run++) {
        run_ok("profctl record -- fill-store users=20000");
        assert_between(number_in_run(run, "SELECT count(*) FROM sites"), 4000, 10000);
    }
}

Test(names, a_restart_gives_no_new_quota) {
    pid_t daemon = start_small_daemon();
    pid_t program = start(FILL "users=20000 touch=done wait=go users=20000 wait=end");
    wait_until("test -e done");
    int64_t before = number_in_run(1, "SELECT count(*) FROM sites");
    finish(daemon, SIGKILL);
    run_ok("touch go");
    start_daemon();
    run_ok("touch end");
    cr_assert_eq(finish(program, 0), 0);
    assert_between(number_in_run(1, "SELECT count(*) FROM sites"), before, before + 10);
    cr_assert_eq(count_zones("name != 'after users'"), 40000);
}

Test(names, endless_source_lines_fold_into_one_site) {
    pid_t daemon = start_small_daemon();
    start(FILL "lines=60000 touch=done wait=never");
    wait_until("test -e done");
    yajl_val ranking = ask("query --zone '" FOLDED "'");
    cr_assert_eq(row_count(ranking), 1);
    assert_integer(row_at(ranking, 0), "count",
                   60000 - number_in_run(1, "SELECT count(*) FROM sites WHERE name = 'line'"));
    assert_within_cap_and_sound(daemon);
}
