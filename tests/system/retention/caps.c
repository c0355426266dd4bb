/* A daemon whose store has a cap on its size or age. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(caps);

static int64_t time_of_message(const char *text) {
    return integer(row_at(ask("messages --grep '^%s$'", text), 0), "time_ns");
}

Test(caps, ten_times_the_cap_flows_through_and_totals_still_cover_all) {
    pid_t daemon = start_small_daemon();
    run_ok("profctl record -- fill-store say=first request=1 rounds=39990 request=2 rounds=10"
           " say=last");
    yajl_val ranking = ask("query");
    assert_integer(row_named(ranking, "round"), "count", 40000);
    cr_assert(boolean(ranking, "exact"));
    assert_contains(notes(ranking), "this rests on their summaries");
    assert_integer(row_named(ask("tree"), "note"), "count", 40000);

    yajl_val messages = ask("messages --grep '^(first|last)$'");
    cr_assert_eq(row_count(messages), 1);
    cr_assert_str_eq(string(row_at(messages, 0), "text"), "last");
    cr_assert_not(boolean(messages, "exact"));
    assert_contains(notes(messages), "retention has taken single events from");
    assert_contains(notes(ask("flows")), "retention has taken single events from");
    assert_between(number_in_run(1, "SELECT count(*) FROM zones WHERE name = 'round'"), 2000, 4000);
    assert_contains(notes(ask("sql 'SELECT count(*) FROM zones'")), "retention has taken");
    /* The span began, and got its attribute, in what is gone. */
    yajl_val request = ask("query --where id=1");
    assert_integer(row_named(request, "request"), "count", 1);
    cr_assert_not(boolean(request, "exact"));
    assert_integer(row_named(ask("query --where id=2"), "round"), "count", 10);
    assert_contains(run("profctl export --format chrome -o all.json").err, "retention has taken");
    assert_within_cap_and_sound(daemon);
}

Test(caps, a_dropped_functions_count_stays_withheld_once_its_events_are_gone) {
    start_small_daemon();
    run_ok("profctl record -- sh -c 'zones-budget phases; fill-store rounds=12000'");
    cr_assert_eq(number_in_run(1, "SELECT count(*) FROM zones WHERE name = 'late'"), 0);
    yajl_val ranking = ask("query");
    cr_assert(is_null(row_named(ranking, "late"), "count"));
    assert_integer(row_named(ranking, "slow"), "count", 50);
}

Test(caps, a_range_is_exact_where_events_are_left_and_says_so_where_they_are_not) {
    start_small_daemon();
    pid_t program =
        start("profctl record -- fill-store rounds=1 say=early slow=1 wait=go rounds=12000 "
              "say=mark rounds=100");
    wait_until("profctl messages --grep '^early$' --format csv | grep ,early");
    int64_t early = time_of_message("early");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    int64_t mark = time_of_message("mark");
    yajl_val recent = ask("query --since %lldns", (long long)mark);
    assert_integer(row_named(recent, "round"), "count", 100);
    cr_assert(boolean(recent, "exact"));
    cr_assert_null(strstr(notes(recent), "etention"));
    yajl_val old = ask("query --until %lldns", (long long)early);
    cr_assert_not(boolean(old, "exact"));
    assert_contains(notes(old), "reach past the range asked for");
}

Test(caps, a_pinned_run_and_the_end_of_a_crashed_one_outlast_later_runs) {
    pid_t daemon = start_small_daemon();
    run_ok("profctl record -- fill-store rounds=300 && profctl pin 1");
    run("PROFD_MEMORY=256K profctl record -- fill-store rounds=1500 say=dying crash");
    run_ok("profctl record -- fill-store rounds=300");
    turn_the_store_over();
    cr_assert_eq(number_in_run(1, "SELECT count(*) FROM messages"), 300);
    const char *postmortem = run_ok("profctl postmortem --run 2");
    assert_contains(postmortem, "doomed");
    assert_contains(postmortem, "dying");
    cr_assert_lt(number_in_run(2, "SELECT count(*) FROM messages"), 1500);
    cr_assert_eq(number_in_run(3, "SELECT count(*) FROM messages"), 0);
    run_ok("profctl unpin 1");
    turn_the_store_over();
    cr_assert_eq(number_in_run(1, "SELECT count(*) FROM messages"), 0);
    assert_contains(run("profctl pin 1").err, "Retention has taken part of run 1 already");
    assert_within_cap_and_sound(daemon);
}

Test(caps, pins_do_not_lift_the_cap) {
    pid_t daemon = start_small_daemon();
    pid_t program = start("profctl record -- fill-store rounds=1 wait=go rounds=8000");
    wait_until("profctl pin 1");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    assert_integer(row_named(ask("query"), "round"), "count", 8001);
    assert_within_cap_and_sound(daemon);
    assert_contains(read_file("daemon.log"), "pinned runs fill the store's cap");
}

Test(caps, a_pin_says_so_if_pins_have_more_than_their_share) {
    start_small_daemon();
    run_ok("profctl record -- fill-store rounds=2500 && profctl record -- fill-store rounds=650");
    cr_assert_null(strstr(run("profctl pin 1").err, "raise max_size"));
    assert_contains(run("profctl pin 2").err, "only 3.00 MiB of the cap is theirs");
    assert_between(integer(ask("status"), "pinned_bytes"), 3 << 20, SMALL_CAP);
}

Test(caps, when_names_and_summaries_fill_the_store_the_oldest_runs_go_whole) {
    pid_t daemon = start_small_daemon();
    run_ok("for run in $(seq 12); do profctl record -- fill-store names=2000; done");
    yajl_val runs = ask("runs");
    assert_between(row_count(runs), 2, 9);
    assert_integer(row_at(runs, row_count(runs) - 1), "run", 12);
    int64_t oldest = integer(row_at(runs, 1), "run");
    cr_assert_eq(oldest, 14 - (int64_t)row_count(runs));
    cr_assert_eq(row_count(ask("query --run %d", (int)oldest)), 2000);
    assert_within_cap_and_sound(daemon);
}

Test(caps, a_run_that_has_lost_a_whole_process_says_so) {
    start_configured_daemon("[store]\nmax_age = 1s");
    pid_t program =
        start("profctl record -- sh -c 'fill-store rounds=5; fill-store slow=1 wait=go'");
    wait_until("profctl query --run 1 | grep 'is no longer stored'");
    yajl_val ranking = ask("query");
    cr_assert_not(boolean(ranking, "exact"));
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
}

Test(caps, age_takes_all_but_what_is_pinned_and_gives_the_space_back) {
    finish(start_daemon(), SIGTERM);
    run_ok("profctl record -o store.db -- fill-store rounds=10 && profctl pin 1 --db store.db &&"
           " profctl record -o store.db -- fill-store rounds=3000 && profctl record -o store.db -- "
           "true");
    cr_assert_gt(store_bytes(), 3000000);
    pid_t daemon = start_configured_daemon("[store]\nmax_age = 1s");
    wait_until("test $(sqlite3 store.db 'SELECT group_concat(run) FROM runs') = 1 &&"
               " test $(sqlite3 store.db 'PRAGMA page_count') -lt 200");
    cr_assert_eq(number_in_run(1, "SELECT count(*) FROM messages"), 10);
    finish(daemon, SIGTERM);
    cr_assert_lt(store_bytes(), 1000000);
}

Test(caps, a_daemons_store_has_no_cap_while_record_writes_it_as_a_file) {
    finish(start_small_daemon(), SIGTERM);
    run_ok("profctl record -o store.db -- fill-store rounds=8000");
    cr_assert_eq(row_count(ask("messages --db store.db --grep . --top 0")), 8000);
    assert_within_cap_and_sound(start_daemon());
    assert_integer(row_named(ask("query --db store.db"), "round"), "count", 8000);
}

Test(caps, a_daemon_killed_while_it_trims_keeps_exact_totals) {
    pid_t daemon = start_small_daemon();
    pid_t program =
        start("env PROFD_ON_FULL=wait PROFD_MEMORY=1M fill-store rounds=30000 say=end wait=go");
    for (int kills = 1; kills <= 3; kills++) {
        wait_until("test $(sqlite3 store.db 'SELECT ifnull(sum(zones), 0) FROM runs') -gt %d",
                   kills * 12000);
        finish(daemon, SIGKILL);
        daemon = start_daemon();
    }
    wait_until("test $(profctl messages --grep '^end$' --format csv | wc -l) = 2");
    yajl_val ranking = ask("query");
    assert_integer(row_named(ranking, "round"), "count", 30000);
    assert_integer(ranking, "lost", 0);
    run_ok("touch go");
    finish(program, 0);
    assert_within_cap_and_sound(daemon);
}

Test(caps, a_recorded_file_is_trimmed_only_to_caps_that_are_named_for_it) {
    run_ok("profctl record -o store.db -- fill-store say=first rounds=8000 && touch empty.conf");
    const char *firsts = "$(profctl messages --grep '^first$' --format json | jq '.rows | length')";
    pid_t daemon = start_configured_daemon("[store]\nmax_size = 4 MiB\nmax_age = 1ms");
    run_ok("kill -HUP %d", daemon);
    wait_until("grep -q reloaded daemon.log");
    assert_contains(read_file("daemon.log"), "store.db is a recording");
    cr_assert(is_null(ask("status"), "max_size_bytes") && is_null(ask("status"), "max_age_ns"));
    run_ok("test %s = 1", firsts);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    cr_assert_gt(store_bytes(), SMALL_CAP);

    daemon = start("profd --db store.db --config empty.conf --ready-fd 3 3>second 2>>daemon.log");
    wait_until("test -s second");
    cr_assert(is_null(ask("status"), "max_size_bytes"));
    run_ok("printf '[store]\\nmax_size = 4M' >empty.conf && kill -HUP %d", daemon);
    wait_until("test %s = 0", firsts);
    assert_within_cap_and_sound(daemon);
}
