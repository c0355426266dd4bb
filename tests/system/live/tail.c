#include "common.h"

SYSTEM_SUITE(tail);

static const char *picked(const char *flags, const char *jq) {
    return run_ok("profctl tail --db run.profd --format json %s | jq -c '%s' | tr -d '\"' | xargs",
                  flags, jq);
}

Test(tail, it_words_every_kind_of_event) {
    record_every_kind();
    const char *lines = run_ok("profctl tail --db run.profd --kind all | tr -s ' '");
    static const char *const expected[] = {
        "- process start: every-kind",
        "every-kind begin step\n",
        " = 42: level 3\n",
        "span download begin, id 2",
        "flow request start, id 7 in main",
        "message warning: 3 left in step",
        "lock map acquired at 0x2000, shared in step",
        "frame audio finish ",
        "plot count = 9,007,199,254,740,993",
        "plot heat = 0.5 K",
        "allocation meshes alloc 100 B at 0x1000 in main",
        "loader fiber loader enter on ",
        "loader zone job ",
        "pause main resume",
        ", open\n",
        "process end, exited",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(lines, expected[i]);
}

Test(tail, json_keeps_large_integers_exact) {
    record_every_kind();
    assert_contains(run_ok("profctl tail --db run.profd --format json --zone count"),
                    "\"value\":9007199254740993}");
}

Test(tail, live_zones_equal_the_stores_across_many_commits) {
    pid_t daemon = start_daemon();
    pid_t tail = start("profctl tail --since 0 --kind zone --count 6003 --format json >live");
    wait_until("grep -qx viewer /proc/%d/task/*/comm", daemon);
    run_ok("profctl record -- steady 3 500 40000");
    cr_assert_eq(finish(tail, 0), 0);
    run_ok(
        "jq -r '[.tid, .name, .start_ns, .duration_ns, .self_ns, .depth, .state] | join(\",\")'"
        " live | sort >told && profctl sql --format csv 'SELECT tid, name, start_ns, duration_ns,"
        " self_ns, depth, state FROM zones' | tr -d '\\r' | sed 1d | sort | cmp - told");
}

Test(tail, the_filters_mean_what_they_mean_elsewhere) {
    record_every_kind();
    cr_assert_str_eq(picked("--zone step", ".kind"), "message lock lock zone");
    cr_assert_str_eq(picked("--category game --kind zone", ".name"), "step");
    cr_assert_str_eq(picked("--thread loader", ".kind"), "fiber zone fiber");
    cr_assert_str_eq(picked("--kind plot,span --zone 'h*'", ".name"), "heat");
    cr_assert_str_eq(picked("--severity warning", ".text"), "3 left");
    cr_assert_str_eq(picked("--grep '^\\d l'", ".zone"), "step");
    cr_assert_str_eq(picked("--count 2 --kind flow,lock", ".step"), "start acquired");
    const char *time = picked("--zone heat", ".time_ns");
    cr_assert_str_eq(picked(text("--kind plot,flow --since %sns", time), ".name"), "heat request");
    cr_assert_str_eq(picked(text("--kind plot,flow --until %sns", time), ".name"),
                     "request count heat");
    static const char *const nothing[] = {"--severity error", "--process other", "--over 1h"};
    for (size_t i = 0; i < G_N_ELEMENTS(nothing); i++) {
        struct outcome outcome = run("profctl tail --db run.profd %s", nothing[i]);
        cr_assert(outcome.status == 0 && !outcome.out[0], "%s gave %s", nothing[i], outcome.out);
        assert_contains(outcome.err, "No events match");
    }
}

Test(tail, frames_are_timed_and_a_killed_programs_end_is_told) {
    start_daemon();
    pid_t game = start("endless-game");
    wait_until("profctl runs --format json | grep running");
    pid_t tail = start("profctl tail --run 1 --since 0 --format json >events");
    const char *frames = run_ok("profctl tail --kind frame --over 9ms --count 3 --format json |"
                                " jq '.duration_ns >= 9e6' | xargs");
    cr_assert_str_eq(frames, "true true true");
    finish(game, SIGKILL);
    cr_assert_eq(finish(tail, 0), 0, "it ends with its run");
    cr_assert_str_eq(run_ok("jq -r 'select(.kind == \"process\") | .step' events | uniq | xargs"),
                     "start end");
    cr_assert_str_eq(run_ok("grep -c '\"kind\":\"zone\"' events"),
                     run_ok("profctl sql --format csv 'SELECT count(*) FROM zones' | tr -dc 0-9"));
}

Test(tail, losses_are_told_once_whatever_the_filters) {
    pid_t daemon = start_daemon();
    start("profctl tail --since 0 --kind plot,process --format json >events 2>err");
    pid_t program = start("PROFD_MEMORY=256K steady 1 0 1000 >rounds");
    wait_until("grep -q start events");
    for (int i = 0; i < 2; i++) {
        wait_until(
            "kill -STOP %d; sleep 0.3; kill -CONT %d; test $(grep -c '\"loss\"' events) -gt %d",
            daemon, daemon, i);
    }
    cr_assert_eq(finish(program, SIGTERM), 0);
    wait_until("grep -q '\"step\":\"end\"' events");
    cr_assert_str_eq(run_ok("jq -s 'map(.count) | add' events"),
                     text("%lld", (long long)integer(ask("query"), "lost")));
}

Test(tail, samples_come_with_their_stacks) {
    struct outcome outcome = run("profctl record --sample -o run.profd -- steady 1 300000");
    if (outcome.status != 0 && strstr(outcome.err, "perf_event"))
        cr_skip_test("the kernel refuses perf_event_open");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    run_ok("profctl tail --db run.profd --kind sample --format json >samples");
    run_ok("jq -se 'all(.cpu_ns > 0) and any(.stack | test(\"(^|\\\\n)work\\\\n\"))' samples");
    cr_assert_str_eq(
        run_ok("wc -l <samples"),
        run_ok(
            "profctl sql --db run.profd --format csv 'SELECT count(*) FROM samples' | tr -dc 0-9"));
}

Test(tail, hostile_names_stay_text) {
    run_ok("profctl record -o run.profd -- odd-names \"$(printf '\\033[2Jx\\ny\\377')\"");
    assert_contains(run_ok("profctl tail --db run.profd"), " \\x1b[2Jx\\ny\uFFFD ");
    cr_assert_str_eq(run_ok("profctl tail --db run.profd --kind zone --format json | jq -r .name"),
                     "\033[2Jx\ny\uFFFD");
}

Test(tail, it_says_why_it_cannot_go_on) {
    struct outcome outcome = run("profctl tail");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "no daemon is running");
    assert_contains(run("profctl tail --format csv").err, "table json");
    assert_contains(run("profctl tail --count 0").err, "from 1 up");

    pid_t daemon = start_daemon();
    run_ok("profctl record -- steady 1 5000");
    outcome = run("profctl tail --since 0 | head -n 1");
    cr_assert(outcome.out[0] && !outcome.err[0], "%s", outcome.err);
    assert_contains(run("profctl tail --since 0 >/dev/full").err, "No space left");
    assert_contains(run("profctl tail --run 1").err, "That run has ended");
    assert_contains(run("profctl tail --since 2s --until 1s").err, "--since is later than --until");
    pid_t tail = start("profctl tail --since 0 --kind process >out 2>err");
    wait_until("test -s out");
    finish(daemon, SIGTERM);
    cr_assert_eq(finish(tail, 0), 2);
    assert_contains(read_file("err"), "has stopped");
}
