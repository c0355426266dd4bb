/* Picking by the clock and by label, series over time, and comparing two parts of one store. */
#include "common.h"

SYSTEM_SUITE(clock_times);

#define SECOND INT64_C(1000000000)

/* One request a second, unless @more says otherwise. The date is in UTC. */
static void add_run(const char *date, int seconds, const char *labels, const char *more) {
    setenv("TZ", "UTC0", 1);
    run_ok("past-service run.profd $(date -d '%s' +%%s) %d %s %s", date, seconds, labels, more);
}

static int64_t requests(const char *options) {
    yajl_val answer = ASK("query --zone request %s", options);
    return row_count(answer) ? integer(row_at(answer, 0), "count") : 0;
}

static const char *refusal(const char *command) {
    struct outcome outcome = run("profctl %s --db run.profd", command);
    cr_assert_eq(outcome.status, 2, "%s: %s", command, outcome.out);
    return outcome.err;
}

Test(clock_times, a_range_or_a_label_picks_every_run_that_has_a_match) {
    add_run("2025-01-06 07:00", 60, "service=shop,version=1", "");
    add_run("2025-01-06 07:02", 60, "service=shop,version=2", "");
    add_run("2025-01-06 07:02", 30, "service=other", "");
    cr_assert_eq(requests("--label service=shop"), 120);
    cr_assert_eq(requests("--label service=shop --label ' version = 1'"), 60);
    cr_assert_eq(requests("--label service=shop --since -130s"), 70);
    cr_assert_eq(requests("--since '2025-01-06 07:00:50' --until 07:02:10"), 30);
    cr_assert_eq(requests("--since 07:00:50 --until 07:02:10 --label service=shop"), 20);
    cr_assert_eq(requests("--since 07:00:50 --run 1"), 10);
    cr_assert_eq(requests("--until 07:00:05"), 5);
    cr_assert_eq(requests("--since 2025-01-06 --until 2025-01-06"), 150);
    cr_assert_eq(requests("--since 07:00:03 --until 07:00:03"), 1);
    assert_rows(ASK("runs --label service=shop"), 2);
    assert_contains(notes(ASK("query --label service=sho")), "No process with service=sho");
    assert_contains(notes(ASK("tree --since 09:00")), "was recorded at that time");
    assert_contains(refusal("query --label shop"), "labels are key=value");
    assert_contains(refusal("query --since 07:02 --until 07:01"), "--since is later than --until");
    assert_contains(refusal("export --format chrome --since 09:00"), "no run matches the filters");
    assert_contains(run_ok("profctl explain --db run.profd --zone request --at 07:00:20.5005"),
                    "20.500000 s into run 1");
    cr_assert_str_eq(run_ok("profctl sql --db run.profd --label service=shop --since 07:00:58 "
                            "--until 07:02:01 --format csv \"SELECT count(*) AS n FROM zones "
                            "WHERE name = 'request'\" | tr -d '\\r'"),
                     "n\n3");
}

Test(clock_times, a_time_of_day_takes_the_one_day_that_it_can_mean) {
    add_run("2025-01-06 23:59", 120, "a=1", "");
    cr_assert_eq(requests("--since 23:59:50"), 70);
    cr_assert_eq(requests("--since 00:00:50"), 10);
    cr_assert_eq(requests("--since 23:00"), 120);
    cr_assert_eq(requests("--until 23:59:10"), 10);
    cr_assert_eq(requests("--since 23:59:50 --until 00:00:10"), 20);
    cr_assert_eq(requests("--since 23:59:50Z --until 00:00:10"), 20);
    cr_assert_eq(requests("--since 00:59:50+01 --until 01:00:10+01"), 20);
    cr_assert_eq(requests("--since '2025-01-07 00:59:50+01' --until now"), 70);
    assert_contains(refusal("query --since 00:59:50 --until 01:00:10+01"), "only --until names");
    assert_contains(refusal("diff '2025-01-07 00:59+01..01:00' 00:00.."), "only --since names");
    add_run("2025-01-08 00:00", 60, "a=2", "");
    assert_contains(refusal("query --since 00:00:50"), "ambiguous");
    assert_contains(refusal("query --since 00:00:10 --until 00:00:20"), "'2025-01-08 00:00:10'");
    cr_assert_eq(requests("--since 00:00:50 --label a=2"), 10);
    cr_assert_eq(requests("--since 23:59:10 --until 23:59:20"), 10);
}

Test(clock_times, what_tail_and_misses_print_is_taken_by_a_daemon_in_another_zone) {
    setenv("TZ", "WWW+7", 1);
    start_daemon();
    setenv("TZ", "EEE-9", 1);
    run_ok("profctl watch --zone download --over 1ms && profctl record -- scenes fibers");
    wait_until("profctl misses | grep -q download");
    const char *when = run_ok("profctl misses | grep -o '20[0-9-]* [0-9:]*' | head -1");
    assert_rows(ask("misses --since '%s' --until '%s'", when, when), 1);
    assert_rows(ask("misses --until '%s'", when), 0);
    const char *line = run_ok("profctl tail --since 0 --until 1h --kind zone | sed -n 1p");
    const char *time = text("%.15s", line);
    assert_contains(run_ok("profctl tail --since %s --until %s --kind zone", time, time), line);
}

Test(clock_times, a_series_has_each_call_once_and_no_rows_between_runs) {
    add_run("2025-01-06 07:00:20", 100, "service=shop", "5 1000");
    add_run("2025-01-06 07:05:00", 60, "service=shop", "2 9000");
    yajl_val series = ASK("query --label service=shop --zone request --every 1min");
    static const int64_t starts[] = {0, 40, 280}, counts[] = {200, 300, 120};
    assert_rows(series, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_integer(row_at(series, i), "start_ns", starts[i] * SECOND);
        assert_integer(row_at(series, i), "count", counts[i]);
        cr_assert_float_eq(real(row_at(series, i), "calls_per_second"), i < 2 ? 5 : 2, 1e-6);
        cr_assert_not(boolean(row_at(series, i), "estimated"));
    }
    assert_between(integer(row_at(series, 2), "p50_ns"), 9e6, 18e6);
    cr_assert(boolean(series, "exact"));
    assert_contains(notes(series), "▁▁█ request: p50");
    assert_rows(ASK("query --run 1 --every 10s --top 2"), 20);
    assert_integer(row_at(ASK("query --since 07:00:33 --every 1min"), 0), "count", 300);
    assert_contains(refusal("query --every 1us"), "give a longer --every");
    assert_contains(refusal("query --every 0"), "above 0");
}

Test(clock_times, a_series_says_where_only_summaries_remain) {
    add_run("2025-01-06 07:00", 600, "a=1", "10 1000 200");
    yajl_val series = ASK("query --zone request --every 1min");
    assert_rows(series, 10);
    int64_t calls = 0;
    for (size_t i = 0; i < 10; i++) {
        yajl_val row = row_at(series, i);
        calls += integer(row, "count");
        assert_between(integer(row, "count"), 598, 602);
        cr_assert_eq(boolean(row, "estimated"), i < 7, "period %zu", i);
    }
    cr_assert_eq(calls, 6000);
    cr_assert_not(boolean(series, "exact"));
    assert_contains(notes(series), "7 periods are estimated");
}

Test(clock_times, diff_compares_ranges_and_labels_by_the_call) {
    add_run("2025-01-06 07:00", 60, "version=1", "20 1000");
    add_run("2025-01-06 07:10", 20, "version=2", "200 1000");
    add_run("2025-01-06 07:20", 30, "version=3", "10 2000");
    yajl_val busier = ASK("diff version=1 version=2 --sort total");
    cr_assert_str_neq(string(row_named(busier, "request"), "verdict"), "slower");
    assert_between(integer(row_named(busier, "request"), "new_total_ns"), 1.4e6, 1.6e6);
    static const char *const slower[] = {"version=2 version=3", "07:00..07:01 07:20..",
                                         "'..2025-01-06 07:15' version=3"};
    for (size_t i = 0; i < G_N_ELEMENTS(slower); i++) {
        struct outcome gate = run("profctl diff --db run.profd --fail-if 'p50>20%%' %s", slower[i]);
        cr_assert_eq(gate.status, 1, "%s: %s%s", slower[i], gate.out, gate.err);
    }
    assert_contains(run("profctl diff --db run.profd version=1 version=9").out, "No process with");
    assert_contains(refusal("diff 1 version=2"), "only with another one");
    assert_contains(refusal("diff 0s..1s 1s..2s --since 1s"), "takes the place of --since");
}
