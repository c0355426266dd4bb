/* Two users under one cap. Root's runs are the older, so age alone would take them first. */
#include "common.h"

#include <signal.h>
#include <unistd.h>

SYSTEM_SUITE(users);

#define STRANGER                                                                                   \
    "setpriv --reuid 65534 --regid 65534 --clear-groups env LD_LIBRARY_PATH=. PROFD_ON_FULL=wait " \
    "PROFD_MEMORY=1M ./fill-store "

static pid_t start_shared_daemon(void) {
    if (geteuid() != 0)
        cr_skip_test("only root can run a program as another user");
    run_ok("chmod 777 . && cp $BUILD/client/libprofclient.so.0 \"$(command -v fill-store)\" .");
    return start_small_daemon();
}

static void assert_whole(int run, int rounds) {
    yajl_val answer = ask("sql --run %d 'SELECT count(*) AS n FROM messages'", run);
    assert_integer(row_at(answer, 0), "n", rounds);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

/* It goes on running, so that nothing of it can go with its process. */
static void flood(const char *steps) {
    start(STRANGER "%s touch=flooded wait=never", steps);
    wait_until("test -e flooded");
}

static void assert_only_the_flood_pays(const char *steps) {
    pid_t daemon = start_shared_daemon();
    run_ok("profctl record -- fill-store rounds=300 && profctl pin 1");
    run_ok("profctl record -- fill-store rounds=600");
    flood(steps);
    wait_until_within_cap();
    assert_whole(1, 300);
    assert_whole(2, 600);
    assert_within_cap_and_sound(daemon);
}

Test(users, a_flood_of_events_trims_only_its_own_user) {
    assert_only_the_flood_pays("rounds=12000");
}

Test(users, a_flood_of_fibers_trims_only_its_own_user) {
    assert_only_the_flood_pays("fibers=60000");
    cr_assert_null(strstr(read_file("daemon.log"), "cut off"));
}

Test(users, a_flood_of_names_trims_only_its_own_user_and_leaves_room_for_other_names) {
    pid_t daemon = start_shared_daemon();
    run_ok("profctl record -- fill-store rounds=300 && profctl pin 1");
    run_ok("profctl record -- fill-store rounds=600");
    flood("users=100000 plots=20000");
    wait_until_within_cap();
    assert_whole(1, 300);
    assert_whole(2, 600);
    run_ok("profctl record -- fill-store users=1000");
    yajl_val answer = ask("query --run 4");
    cr_assert_eq(row_count(answer), 1001);
    cr_assert(boolean(answer, "exact"));
    assert_contains(notes(ask("status")), "Of the rest, uid 65534 has");
    assert_within_cap_and_sound(daemon);
    cr_assert_null(strstr(read_file("daemon.log"), "cut off"));
}

/* Each fifty are stored before the next begin. The names of a longer backlog would be folded, and
 * then no process would have to go. */
Test(users, a_flood_of_processes_trims_only_its_own_user) {
    start("sh -c 'for i in $(seq 14); do until test -e made-$i; do sleep 0.01; done;"
          " profctl status >/dev/null; touch stored-$i; done'");
    g_autoptr(GString) steps = g_string_new(NULL);
    for (int i = 1; i <= 14; i++)
        g_string_append_printf(steps, " forks=50 touch=made-%d wait=stored-%d", i, i);
    assert_only_the_flood_pays(steps->str);
    cr_assert_lt(row_count(ask("processes --db store.db --run 3")), 600);
}

Test(users, a_program_whose_open_zones_fill_the_store_is_cut_off_and_no_other_pays) {
    assert_only_the_flood_pays("deep=700");
    assert_contains(read_file("daemon.log"), "fill that user's share of the store");
}

Test(users, two_floods_end_with_about_half_each_even_across_a_restart) {
    pid_t daemon = start_shared_daemon();
    turn_the_store_over();
    finish(daemon, SIGTERM);
    start_daemon();
    flood("rounds=12000");
    wait_until_within_cap();
    /* The store holds 3,300 messages, and the last window to be taken may have 700. */
    for (int run = 1; run <= 2; run++)
        assert_between(number_in_run(run, "SELECT count(*) FROM messages"), 900, 2400);
}

Test(users, a_flood_leaves_a_pinned_run_that_has_more_than_half_of_the_store) {
    pid_t daemon = start_shared_daemon();
    run_ok("profctl record -- fill-store rounds=2400 && profctl pin 1");
    cr_assert_gt(used_bytes(), SMALL_CAP / 10 * 6);
    flood("users=30000 rounds=6000");
    wait_until_within_cap();
    assert_whole(1, 2400);
    cr_assert_null(strstr(read_file("daemon.log"), "cut off"));
    assert_within_cap_and_sound(daemon);
}

Test(users, a_run_that_is_pinned_after_a_flood_of_names_stays_whole) {
    pid_t daemon = start_shared_daemon();
    flood("users=30000");
    pid_t program = start("profctl record -- fill-store rounds=1 wait=go rounds=2499");
    wait_until("profctl pin 2");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    turn_the_store_over();
    wait_until_within_cap();
    assert_whole(2, 2500);
    assert_within_cap_and_sound(daemon);
}

Test(users, one_users_pins_leave_another_its_runs_pinned_or_not) {
    pid_t daemon = start_shared_daemon();
    run_ok("profctl record -- fill-store rounds=200 && profctl pin 1");
    run_ok("profctl record -- fill-store rounds=200");
    pid_t program = start(STRANGER "rounds=1 wait=go rounds=12000");
    wait_until("profctl pin 3");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    wait_until_within_cap();
    assert_whole(1, 200);
    assert_whole(2, 200);
    assert_contains(read_file("daemon.log"), "the oldest events of uid 65534");
    assert_within_cap_and_sound(daemon);
}
