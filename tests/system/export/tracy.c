/* The Tracy export, judged by a decoder that Tracy's own client calibrates, and by Tracy itself. */
#include "../frontends/tracy_common.h"
#include "serving.h"

#include <signal.h>

SYSTEM_SUITE(tracy_export);

static const int protocols[] = {69, 74, 76, 82};

#define ODD_SCENES                                                                                 \
    "sh -c 'every-kind; ten-rounds; equal-times; mixed-rounds 50; tracy-limits straddle; for s "   \
    "in "                                                                                          \
    "contention readers odd_locks bad_memory inherited_memory extreme_plots odd_messages fibers "  \
    "mistakes unbalanced_frames unbalanced_fibers dying_child; do scenes $s; done'"

/* Tracy also has spans as zones, on rows of their own. */
static void assert_zones_equal_the_stores(const char *database) {
    run_ok("profctl sql %s --format csv \"SELECT name, start_ns, duration_ns, depth FROM zones\" |"
           " tail -n +2 | sort >stored && test -s stored",
           database);
    run_ok("grep '^zone\t' seen | grep -v 'span: ' | cut -f 3-6 | tr '\t' , | sort | diff stored - "
           ">&2");
}

/* Without the times, addresses and threads that differ from one run to the next. */
static const char *tour(void) {
    return run_ok("awk -F'\t' '$1 == \"zone\" { print $2, $3, $6, $7, $8, $9 } $1 == \"message\" { "
                  "print $3, $5 }"
                  " $1 ~ /^(frame|lock|plot)$/ && $2 !~ /^process/ { print $1, $2, $3 }"
                  " $1 ~ /^(alloc|free)$/ { print $1, $2, $4 }' seen | sort | tee tour | md5sum");
}

/* Tracy's client announces itself to the network, so it gets one that has only loopback. */
Test(tracy_export, a_program_looks_the_same_through_profd_as_with_tracys_own_client) {
    need_real_tracy();
    if (run("unshare -rn true").status != 0)
        cr_skip_test("there are no network namespaces to keep Tracy's client in");
    run_ok("cc -DTRACY_ENABLE" THEIRS "$SOURCE/tests/programs/export/tracy_tour.c -o theirs"
           " -L" ORACLE "lib -lTracyClient -Wl,-rpath," ORACLE "lib");
    run_ok("unshare -rn sh -ec \"/usr/bin/python3 -c 'import fcntl, socket, struct;"
           " fcntl.ioctl(socket.socket(), 0x8914, struct.pack(\\\"16sH22x\\\", b\\\"lo\\\", 1))';"
           " TRACY_NO_EXIT=1 TRACY_NO_SYS_TRACE=1 TRACY_NO_INVARIANT_CHECK=1"
           " TRACY_PORT=8086 timeout 100 ./theirs & " VIEWER " 127.0.0.1 8086 76 >seen; wait\"");
    const char *theirs = tour();
    cr_assert_str_eq(
        run_ok("grep -c '^Main thread ' tour; grep '^Main thread tour' tour; mv tour theirs.tour"),
        "20001\nMain thread tour 0 first\\nsecond  aabbcc");
    run_ok("profctl record -o run.profd -- tracy-tour");
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        view_in_tracy(protocols[i], "");
        cr_assert_str_eq(tour(), theirs, "%s", run("diff theirs.tour tour | head").out);
    }
}

Test(tracy_export, every_zones_start_duration_and_depth_equal_the_stores_in_each_protocol) {
    run_ok("profctl record -o run.profd -- sh -c 'ten-rounds; equal-times; mixed-rounds 50'");
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        view_in_tracy(protocols[i], "");
        assert_zones_equal_the_stores("--db run.profd");
    }
    cr_assert_str_eq(run_ok("grep -c '^thread\t.*\\[[0-9]*\\]/worker-[12]\t[1-9]$' seen"), "2");
    cr_assert_str_eq(
        seen("turn", "5 | awk '{ sum += $1 } END { printf \"%.0f\", sum }'"),
        text("%ld", integer(row_named(ask("fibers --db run.profd"), "fiber"), "running_ns")));
}

Test(tracy_export, attributes_of_zones_and_spans_are_lines_of_their_text) {
    run_ok("profctl record -o run.profd -- zones-attributes types");
    view_in_tracy(82, "");
    cr_assert_str_eq(run_ok("grep -cF 'one\\ntwo\\nint: again\\nsize: 16\\n' seen"), "8");
}

Test(tracy_export, times_are_exact_on_both_sides_of_each_short_form) {
    run_ok("profctl record -o run.profd -- tracy-limits gaps");
    view_in_tracy(82, "");
    cr_assert_str_eq(seen("zone", "5"), "0\n65535\n65536\n4295032831\n4295032832");
}

Test(tracy_export, every_kind_of_event_arrives) {
    run_ok("profctl record -o run.profd -- every-kind");
    view_in_tracy(82, "");
    const char *zones = seen("zone", "2,3,7-9");
    const char *wanted[] = {"every-kind,step,level 3,42,0000ff", "loader,job,",
                            "span: upload,upload,", "span: download,download,",
                            "every-kind,main,state: open\\npaused_ns: "};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        assert_contains(zones, wanted[i]);
    cr_assert_str_eq(seen("message", "3,5,6"),
                     "flow request 7: start,,2\n3 left,ff0000,3\nflow request 7: finish,,2");
    cr_assert_str_eq(seen("plot", "2,3 | grep -v ^process"),
                     "count,9007199254740993\nheat (K),0.5");
    cr_assert_str_eq(seen("frame", "2,3"), ",mark\naudio,start\naudio,end");
    cr_assert_str_eq(seen("lock", "2,3"), "map,shared wait\nmap,shared obtain\nmap,shared release");
    cr_assert_str_eq(seen("alloc", "2-4"), "meshes,4096,100");
    cr_assert_str_eq(seen("free", "2-4"), "meshes,4096,100");
    cr_assert_str_eq(seen("turn", "2,3"), "loader,every-kind");
    view_in_tracy(69, "");
    assert_contains(seen("message", "3"), "warning: 3 left");
}

Test(tracy_export, a_window_starts_with_what_was_open_held_and_live) {
    run_ok("profctl record -o run.profd -- tracy-limits straddle");
    view_in_tracy(82, "");
    cr_assert_str_eq(seen("zone", "3,10 | grep -c '^renamed\t.*main'"), "1");
    const char *said = view_in_tracy(82, text("--since %sns", seen("message", "4")));
    assert_contains(said, "never ended: 1.");
    cr_assert_str_eq(seen("zone", "3,4"), "renamed,0");
    cr_assert_str_eq(seen("alloc", "4,5"), "2,0");
    cr_assert_str_eq(seen("free", "4"), "2");
    cr_assert_str_eq(seen("frame", "2,3"), "both,start\nboth,end\nboth (2),mark");
    cr_assert(g_str_has_prefix(seen("frame", "4"), "0\n"));
    cr_assert(g_str_has_prefix(seen("lock", "5"), "0\n0\n"));
    assert_contains(said, "hold of no length: 1.");
    cr_assert_str_eq(seen("lock", "3,4"),
                     "wait,main\nobtain,main\nwait,impatient\nobtain,impatient\nrelease,impatient\n"
                     "wait,main\nobtain,main\nrelease,main\nrelease,main");
}

Test(tracy_export, a_programs_mistakes_are_repaired_and_said_to_be_in_any_window) {
    run_ok("profctl record -o run.profd -- " ODD_SCENES);
    const char *said = view_in_tracy(76, "");
    const char *repairs[] = {"nothing held the lock: 3.",
                             "allocations are not known: ", "allocated again: 2.",
                             "for want of one: 4.", "cannot hold them: "};
    for (size_t i = 0; i < G_N_ELEMENTS(repairs); i++)
        assert_contains(said, repairs[i]);
    g_auto(GStrv) times = g_strsplit(
        run_ok("grep '^lock\t' seen | cut -f 5 | sort -n | awk 'NR %% 29 == 0'"), "\n", -1);
    cr_assert_geq(g_strv_length(times), 5);
    for (size_t i = 0; times[i + 1]; i++) {
        view_in_tracy(protocols[i % 4], text("--since %sns --until %sns", times[i], times[i + 1]));
        assert_contains(seen("lock", "5"), "0");
    }
}

Test(tracy_export, more_hours_than_tracy_holds_are_refused_and_a_window_of_them_is_not) {
    run_ok("jq -n '[0, 40] | map({ph: \"X\", name: \"hour \\(.)\", pid: 1, tid: 1, ts: (. * "
           "3.6e9), dur: 1})'"
           " >long.json && profctl import long.json -o run.profd");
    struct outcome refused = run("profctl export --db run.profd --format tracy --port 0");
    cr_assert_eq(refused.status, 2);
    assert_contains(refused.err, "Tracy holds 39 hours, and these events span 40");
    view_in_tracy(82, "--since -1h");
    cr_assert_str_eq(seen("zone", "3,5"), "hour 40,1000");
}

Test(tracy_export, a_hold_has_the_place_of_its_mark_or_stack) {
    run_ok("profctl record -o run.profd -- tracy-conditions");
    view_in_tracy(82, "");
    cr_assert_str_eq(seen("mark", "2,3 | grep -c wrapped.marked"), "2");
    need_plain_libraries();
    run_ok("rm run.profd && profctl record --locks -o run.profd -- lock-user contended");
    view_in_tracy(82, "");
    cr_assert_str_eq(seen("mark", "2,3"), "mutex,contended\nmutex,wait_for_mutex");
}

Test(tracy_export, sampled_blocks_add_up_to_the_estimate) {
    need_plain_libraries();
    run_ok("profctl record --memory=sampled -o run.profd -- awk"
           " 'BEGIN { for (i = 0; i < 2e5; i++) kept[i] = sprintf(\"%%200d\", i) }'");
    assert_contains(view_in_tracy(82, ""), "Sampled blocks, each enlarged");
    assert_integer(row_at(ask("memory --db run.profd"), 0), "total_bytes",
                   atoll(seen("alloc", "4 | jq -s add")));
}

Test(tracy_export, a_killed_program_is_a_crash) {
    run("profctl record -o run.profd -- mixed-rounds 10 kill");
    view_in_tracy(76, "");
    assert_contains(seen("crash", "2"), "was killed: signal 9");
}

Test(tracy_export, a_thousand_threads_on_one_lock_get_sixteen_locks) {
    run_ok("profctl record -o run.profd -- scenes crowd");
    assert_contains(view_in_tracy(82, ""), "64 threads on one: 1.");
    cr_assert_str_eq(seen("lock", "2 | sort -u | wc -l"), "16");
    cr_assert_str_eq(seen("lock", "3 | grep -c obtain"), "1001");
}

Test(tracy_export, names_past_tracys_limit_share_a_location_and_keep_their_names) {
    run_ok("profctl record -o run.profd -- tracy-limits names 34000");
    assert_contains(view_in_tracy(82, ""), "30,000 source locations: 4,000.");
    assert_zones_equal_the_stores("--db run.profd");
}

Test(tracy_export, threads_past_the_limit_share_lanes) {
    run_ok("profctl record -o run.profd -- tracy-limits threads 4500");
    assert_contains(view_in_tracy(82, ""), "past the first 4,096");
    assert_zones_equal_the_stores("--db run.profd");
    cr_assert_lt(strtol(run_ok("grep -c '^thread\t' seen"), NULL, 10), 4200);
}

Test(tracy_export, spans_past_the_limit_share_a_lane) {
    run_ok("profctl record -o run.profd -- tracy-limits spans 4500");
    view_in_tracy(82, "");
    cr_assert_str_eq(seen("zone", "3 | grep -c '^span '"), "4500");
    cr_assert_str_eq(seen("zone", "2 | grep other | sort -u"), "(other threads 1)");
}

Test(tracy_export, a_follower_gets_all_of_a_run_and_ends_with_it) {
    start_daemon();
    pid_t program = start("PAUSE_US=20000 mixed-rounds 0 >rounds");
    wait_until("profctl query | grep round");
    struct served served = serve("--format tracy --follow");
    pid_t viewer = start(VIEWER " 127.0.0.1 %s 82 >seen", served.port);
    wait_until("grep -q 'has connected' log");
    run_ok("sleep 0.2; touch stop");
    cr_assert_eq(finish(program, 0), 0);
    cr_assert_eq(finish(viewer, 0), 0);
    cr_assert_eq(finish(served.pid, 0), 0);
    assert_zones_equal_the_stores("");
    cr_assert_str_eq(run_ok("grep -c '^plot\tplot\t' seen"), run_ok("cut -d' ' -f1 rounds"));
}

Test(tracy_export, ctrl_c_ends_a_follower_with_its_zones_closed_and_named) {
    start_daemon();
    start("ten-rounds wait >out");
    wait_until("grep -q waiting out");
    struct served served = serve("--format tracy --follow --all");
    pid_t viewer = start(VIEWER " 127.0.0.1 %s 76 >seen", served.port);
    wait_until("grep -q 'has connected' log");
    run_ok("odd-names latecomer");
    cr_assert_eq(finish(served.pid, SIGINT), 0);
    cr_assert_eq(finish(viewer, 0), 0);
    assert_contains(seen("zone", "7"), "state: open");
    assert_contains(seen("zone", "3"), "latecomer");
}

static int64_t anonymous_kb(pid_t pid) {
    return strtol(run_ok("awk '/RssAnon/ { print $2 }' /proc/%d/status", pid), NULL, 10);
}

Test(tracy_export, followers_keep_nothing_of_ended_processes_and_still_name_their_events) {
    enum { ROUNDS = 12, EACH = 5 };
    start_daemon();
    run_ok("odd-names first");
    pid_t perfetto = start("profctl export --format perfetto --follow --all -o trace");
    struct served served = serve("--format tracy --follow --all");
    pid_t viewer = start(VIEWER " 127.0.0.1 %s 82 >seen", served.port);
    int64_t tracy_kb = 0, perfetto_kb = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        run_ok("for _ in $(seq %d); do tracy-limits long-names; done", EACH);
        wait_until("test $(grep -c ^joined seen) = %d", 1 + round * EACH);
        /* Each has that message, as a name and as a body. */
        wait_until("test $(grep -ao middle trace | wc -l) = %d", 2 * round * EACH);
        tracy_kb = round == 2 ? anonymous_kb(served.pid) : tracy_kb;
        perfetto_kb = round == 2 ? anonymous_kb(perfetto) : perfetto_kb;
    }
    /* The names of the last fifty take 20 MB. AddressSanitizer holds freed memory back. */
    if (!getenv("PROFD_TEST_SANITIZED")) {
        cr_assert_lt(anonymous_kb(served.pid) - tracy_kb, 10000);
        cr_assert_lt(anonymous_kb(perfetto) - perfetto_kb, 10000);
    }
    cr_assert_eq(finish(served.pid, SIGINT), 0);
    cr_assert_eq(finish(viewer, 0), 0);
    assert_contains(read_file("log"), "exported 61 runs; 61 processes; ");
    const char *kinds[] = {"thread", "frame", "lock", "alloc"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        cr_assert_str_eq(
            seen(kinds[i], "2 | grep -o '^tracy-limits\\[[0-9]*\\]' | sort -u | wc -l"), "60", "%s",
            kinds[i]);
    /* A stack that was stored a round after its zone's begin is in the zone's text. */
    cr_assert_str_eq(seen("zone", "3,7,10 | grep -c '^renamed\t.*main'"), "60");
}

static bool has_ipv6(void) {
    return run("grep -q '^0*1 ' /proc/net/if_inet6").status == 0;
}

static const char *listening_addresses(const char *port) {
    return run_ok("awk '$4 == \"0A\" && $2 ~ /:%04lX$/ { print substr($2, 1, length($2) - 5) }'"
                  " /proc/net/tcp*",
                  strtol(port, NULL, 10));
}

Test(tracy_export, it_listens_on_loopback_and_turns_others_away_by_name) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    struct served served = serve("--db run.profd --format tracy");
    cr_assert_str_eq(listening_addresses(served.port),
                     has_ipv6() ? "0100007F\n00000000000000000000000001000000" : "0100007F");
    assert_contains(run("profctl export --db run.profd --format tracy --port %s", served.port).err,
                    "choose a --port");
    assert_contains(run(VIEWER " 127.0.0.1 %s 64", served.port).err, "turned away with 2");
    assert_contains(run(VIEWER " 127.0.0.1 %s 99", served.port).err, "turned away with 2");
    run("curl --noproxy '*' -s http://127.0.0.1:%s/", served.port);
    run_ok(VIEWER " %s %s 82 >seen", has_ipv6() ? "::1" : "127.0.0.1", served.port);
    cr_assert_eq(finish(served.pid, 0), 0);
    assert_contains(read_file("log"), "Tracy 0.10, which speaks protocol 64; use Tracy 0.11.1");
    assert_contains(read_file("log"), "protocol 99");
    assert_contains(read_file("log"), "not from Tracy");

    served = serve("--db run.profd --format tracy --listen 127.0.0.2");
    cr_assert_str_eq(listening_addresses(served.port), "0200007F");
    run_ok(
        "bash -c 'exec 3<>/dev/tcp/127.0.0.2/%s; printf \"TracyPrfR\\0\\0\\0\" >&3; head -c1 <&3'",
        served.port);
    cr_assert_eq(finish(served.pid, 0), 0);
    assert_contains(read_file("log"), "The viewer left before the end.");
}

/* A greeting in protocol 82, which prints how many bytes come back. */
#define GREET(address)                                                                             \
    "bash -c 'exec 3<>/dev/tcp/" address "/%s; trap \"\" PIPE;"                                    \
    " printf \"TracyPrfR\\0\\0\\0\" >&3; head -c 99 <&3 | wc -c' 2>/dev/null"

static void assert_owner_gets_it_all(struct served served, const char *address) {
    run_ok(VIEWER " %s %s 82 >seen", address, served.port);
    cr_assert_eq(finish(served.pid, 0), 0);
    assert_zones_equal_the_stores("--db run.profd");
}

Test(tracy_export, another_user_gets_nothing_and_the_owner_still_gets_it_all) {
    need_another_user();
    run_ok("profctl record -o run.profd -- ten-rounds");
    struct served served = serve("--db run.profd --format tracy");
    cr_assert_str_eq(run_ok(AS_STRANGER GREET("127.0.0.1"), served.port), "0");
    if (has_ipv6())
        cr_assert_str_eq(run_ok(AS_STRANGER GREET("::1"), served.port), "0");
    /* The kernel reports a socket that has been closed as root's. */
    kill(served.pid, SIGSTOP);
    wait_until("grep -q '^State:.T' /proc/%d/status", served.pid);
    run_ok(AS_STRANGER "bash -c 'printf \"TracyPrfR\\0\\0\\0\" >/dev/tcp/127.0.0.1/%s'",
           served.port);
    kill(served.pid, SIGCONT);
    cr_assert_str_eq(run_ok(AS_STRANGER GREET("127.0.0.1"), served.port), "0");
    assert_owner_gets_it_all(served, "127.0.0.1");
    cr_assert_str_eq(run_ok("grep -c 'turned away uid 61003' log"), "1");

    /* An IPv6 socket that IPv4 reaches. */
    if (!has_ipv6())
        return;
    served = serve("--db run.profd --format tracy --listen ::ffff:127.0.0.1");
    cr_assert_str_eq(run_ok(AS_STRANGER GREET("127.0.0.1"), served.port), "0");
    assert_owner_gets_it_all(served, "127.0.0.1");
}

Test(tracy_export, a_user_without_privilege_serves_that_user_and_root) {
    need_another_user();
    run_ok("profctl record -o run.profd -- ten-rounds && chmod a+r run.profd &&"
           " cp \"$(command -v profctl)\" .");
    const char *viewers[] = {AS_OWNER, ""};
    for (size_t i = 0; i < G_N_ELEMENTS(viewers); i++) {
        struct served served = serve_as(AS_OWNER, "--db run.profd --format tracy");
        cr_assert_str_eq(run_ok(AS_STRANGER GREET("127.0.0.1"), served.port), "0");
        cr_assert_str_eq(run_ok("%s" GREET("127.0.0.1"), viewers[i], served.port), "99");
        cr_assert_eq(finish(served.pid, 0), 0);
    }
}

/* The viewer would time out if each of them were waited for. */
Test(tracy_export, connections_that_stay_silent_hold_up_no_viewer) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    struct served served = serve("--db run.profd --format tracy");
    start("bash -c 'for _ in {1..100}; do exec {fd}<>/dev/tcp/127.0.0.1/%s; printf T >&$fd; done;"
          " touch held; exec sleep 1000'",
          served.port);
    wait_until("test -e held");
    assert_owner_gets_it_all(served, "127.0.0.1");
}

Test(tracy_export, flags_that_do_not_fit_are_refused_by_name) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *cases[][2] = {
        {"tracy -o file", "tracy takes no --output"},
        {"tracy --port 65536", "from 0 to 65535"},
        {"tracy --listen here", "an IP address, not 'here'"},
        {"chrome --listen ::1", "chrome takes no --listen; these do: tracy"},
        {"folded --follow", "folded takes no --follow"},
        {"perfetto --port 1 -o file", "are for --open"},
        {"perfetto --open -o file", "takes no --output"},
        {"perfetto --open --follow", "only once it is whole"},
        {"perfetto --open --origin '*'", "--origin takes an address"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("profctl export --db run.profd --format %s", cases[i][0]);
        cr_assert_eq(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
    cr_assert_str_eq(run_ok("ls"), "run.profd");
}

/* It exits with 0 even after a failure of instrumentation. */
static void capture(void) {
    struct served served = serve("--db run.profd --format tracy");
    const char *said = run_ok("tracy-capture -a 127.0.0.1 -p %s -f -o run.tracy 2>&1", served.port);
    cr_assert_null(strstr(said, "failure"), "%s", said);
    cr_assert_eq(finish(served.pid, 0), 0);
    cr_assert_null(strstr(read_file("log"), "left before"));
}

Test(tracy_export, tracy_capture_takes_it_all_and_csvexport_lists_the_stores_zones) {
    if (run("command -v tracy-capture && command -v tracy-csvexport").status != 0)
        cr_skip_test("tracy-capture and tracy-csvexport are not on PATH");
    run_ok("profctl record -o run.profd -- " ODD_SCENES);
    capture();
    cr_assert_str_eq(run_ok("tracy-csvexport -m run.tracy | grep -ac '3 left,'"), "1");
    assert_contains(run_ok("tracy-csvexport -u -p run.tracy | grep -a 'heat (K)'"), "0.5");
    run_ok("rm run.profd; profctl record -o run.profd --"
           " sh -c 'ten-rounds; mixed-rounds 50; scenes crowd; tracy-limits threads 100'");
    capture();
    /* Its statistics, from which the list is made, leave out zones of no length. */
    run_ok(
        "profctl sql --db run.profd --format csv \"SELECT name, start_ns, duration_ns FROM zones"
        " WHERE duration_ns > 0\" | tail -n +2 | sort >stored && test -s stored &&"
        " tracy-csvexport -u run.tracy | grep '[.]c,' | grep -v '^span,' | cut -d, -f1,4,5 | sort |"
        " diff stored - >&2");
}
