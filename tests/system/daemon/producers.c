#include "load.h"

#include <signal.h>
#include <unistd.h>

SYSTEM_SUITE(producers);

enum { SOUND_ZONES = 10 };

struct fault {
    const char *name, *reason;
};

static void assert_logged(const char *verb, const char *reason) {
    wait_until("profctl status && tail -n 1 daemon.log | grep -F '%s' | grep -F \"%s\"", verb,
               reason);
}

/* Returns the options that pick what it recorded. */
static const char *assert_cut_off(struct fault fault) {
    pid_t pid = start("forger %s", fault.name);
    cr_assert_eq(finish(pid, 0), 0);
    assert_logged(text("cut off forged (pid %d,", pid), fault.reason);
    const char *options = text("--all --process %d", pid);
    yajl_val process = row_at(ask("processes %s", options), 0);
    cr_assert_str_eq(string(process, "state"), "cut off");
    assert_contains(string(process, "cause"), fault.reason);
    return options;
}

static int64_t peak_bytes(pid_t pid) {
    return 1024 * number_from(text("awk '/VmHWM/ {print $2}' /proc/%d/status", pid));
}

Test(producers, a_bad_hello_or_arena_is_refused_with_its_reason) {
    static const struct fault faults[] = {
        {"unsealed", "not a memfd sealed against shrinking"},
        {"short", "shorter than its header says"},
        {"huge-arena", "past the limits"},
        {"no-hello", "did not send a hello"},
        {"cut-hello", "wrong length"},
        {"no-descriptor", "wrong descriptors"},
        {"other-id", "different ids"},
        {"newer-hello", "speaks version 2, and this profd speaks version 1"},
        {"newer-arena", "has version 2, and this profd reads version 1"},
    };
    start_daemon();
    pid_t neighbour = neighbour_start();
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        run_ok("forger %s", faults[i].name);
        assert_logged("refused pid", faults[i].reason);
    }
    assert_integer(ask("status"), "refused", (int64_t)G_N_ELEMENTS(faults));
    /* Those that said who they are: short, other-id, and the two newer ones, which forger has
     * waited to see told to stop. */
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT state, count(*) FROM processes GROUP BY 1'"),
                     "incomplete|4\nrunning|1");
    neighbour_check(neighbour);
}

Test(producers, wild_positions_are_cut_off) {
    start_daemon();
    pid_t neighbour = neighbour_start();
    assert_cut_off((struct fault){"wild-head", "impossible position"});
    assert_cut_off((struct fault){"wild-rings", "claims 4294967295 rings"});
    assert_cut_off((struct fault){"wild-block", "block 4294967295, which does not exist"});
    neighbour_check(neighbour);
}

Test(producers, a_record_of_a_later_clients_type_is_counted_as_lost_and_the_rest_is_read) {
    start_daemon();
    run_ok("forger later-type");
    yajl_val answer = ask("query");
    assert_integer(row_named(answer, "sound"), "count", SOUND_ZONES + 1);
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT kind, count FROM losses'"), "other|1");
}

Test(producers, a_wild_record_is_cut_off_and_what_came_before_it_is_kept) {
    static const struct fault faults[] = {
        {"wild-link", "a block that is not there"},
        {"wild-length", "longer than what was published"},
        {"wild-site", "outside the names table"},
        {"wild-kind", "unknown kind 15"},
        {"surplus-end", "a zone that is not open"},
        {"wild-fiber", "out of turn"},
    };
    start_daemon();
    pid_t neighbour = neighbour_start();
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        yajl_val answer = ask("query %s", assert_cut_off(faults[i]));
        assert_integer(row_named(answer, "sound"), "count", SOUND_ZONES);
        cr_assert_not(boolean(answer, "exact"));
    }
    neighbour_check(neighbour);
}

Test(producers, bytes_that_change_while_they_are_read_harm_only_their_writer) {
    pid_t daemon = start_daemon(), neighbour = neighbour_start();
    assert_cut_off((struct fault){"changing-bytes", ""});
    neighbour_check(neighbour);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(producers, a_module_that_is_no_elf_file_is_cut_off) {
    start_daemon();
    pid_t neighbour = neighbour_start();
    run_ok("echo 'INPUT(-lc)' >module.txt");
    const char *const faults[] = {"text-module", "folder-module"};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        pid_t pid = start("forger %s 1", faults[i]);
        assert_logged(text("cut off forged (pid %d,", pid), "no ELF file");
    }
    neighbour_check(neighbour);
}

Test(producers, a_module_is_heard_after_the_hello_that_was_sent_before_it) {
    pid_t forger = start("FORGER_STOPS=%d forger folder-module 1", start_daemon());
    assert_logged(text("cut off forged (pid %d,", forger), "no ELF file");
}

Test(producers, endless_nesting_or_text_is_cut_off_before_it_costs_much_memory) {
    pid_t daemon = start_daemon(), neighbour = neighbour_start();
    assert_cut_off((struct fault){"endless-nesting", "nest deeper than 65536"});
    assert_cut_off((struct fault){"deep-threads", "take more than 64 MiB"});
    assert_cut_off((struct fault){"endless-texts", "take more than 16 MiB"});
    if (!harness_is_sanitized())
        cr_assert_lt(peak_bytes(daemon), 512 << 20);
    neighbour_check(neighbour);
}

Test(producers, a_flood_of_names_is_folded_before_it_uses_up_the_numbers_of_sites) {
    start_daemon();
    pid_t neighbour = neighbour_start();
    run_ok("forger endless-names && profctl processes");
    cr_assert_str_eq(run_ok("sqlite3 store.db 'SELECT name FROM mistake m JOIN site s"
                            " ON (s.process, s.id) = (m.process, m.site)'"),
                     "(other names)");
    cr_assert_null(strstr(read_file("daemon.log"), "cut off"));
    neighbour_check(neighbour);
}

/* No question is asked, since an answer would have to wait for the whole backlog. */
Test(producers, events_that_are_slow_to_read_do_not_starve_a_neighbour) {
    pid_t daemon = start_daemon();
    run_ok("forger deep-pauses && PROFD_ON_FULL=wait PROFD_MEMORY=1M steady 1 50000");
    wait_until("sqlite3 store.db 'SELECT name, state FROM processes' | grep -x 'steady|exited'");
    finish(daemon, SIGKILL);
    assert_rounds_stored("--db store.db --all --process steady", 50000);
}

Test(producers, threads_that_have_ended_cost_the_daemon_no_memory) {
    pid_t daemon = start_daemon(), neighbour = neighbour_start();
    for (int i = 0; i < 3; i++)
        run_ok("forger endless-threads && profctl status");
    if (!harness_is_sanitized())
        cr_assert_lt(peak_bytes(daemon), 64 << 20);
    assert_integer(row_at(ask("processes"), 0), "threads", 100001);
    neighbour_check(neighbour);
}

Test(producers, lies_about_losses_cannot_overflow_anyones_answer) {
    start_daemon();
    run_ok("forger endless-losses 4 & while ! test -e forged-*; do sleep 0.01; done; kill $!");
    cr_assert_gt(integer(ask("runs"), "lost"), 0);
    cr_assert_gt(integer(row_at(ask("sql 'SELECT lost FROM runs'"), 0), "lost"), 0);
}

static pid_t flood(const char *as, const char *arguments) {
    run_ok("rm -f forged-*");
    pid_t pid = start("%s %s %s", as, as[0] ? "./forger" : "forger", arguments);
    wait_until("test -e forged-* && profctl status");
    return pid;
}

Test(producers, a_flood_of_silent_connections_is_refused_and_keeps_nobody_out) {
    start_daemon_with("ulimit -n 400;");
    flood("", "silence 600");
    assert_contains(read_file("daemon.log"), "too many silent connections");
    cr_assert_lt(number_from("wc -l <daemon.log"), 500);
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

Test(producers, a_user_with_too_many_threads_loses_the_processes_that_have_most) {
    start_daemon();
    pid_t neighbour = neighbour_start();
    flood("", "all-rings 18");
    cr_assert_eq(number_from("grep -c 'cut off forged.*more than 262144 threads' daemon.log"), 3);
    neighbour_check(neighbour);
}

Test(producers, memory_is_charged_to_the_user_across_its_processes) {
    start_daemon();
    pid_t neighbour = neighbour_start();
    flood("", "last-name 70");
    assert_logged("cut off forged", "more than 536870912 bytes");
    assert_between(row_count(ask("status")), 60, 65);
    neighbour_check(neighbour);
}

Test(producers, one_users_flood_of_arenas_leaves_room_for_another_user) {
    if (geteuid() != 0)
        cr_skip_test("only root can run a program as another user");
    run_ok("chmod 777 . && cp \"$(command -v forger)\" .");
    start_daemon_with("ulimit -n 400;");
    flood("setpriv --reuid 65534 --regid 65534 --clear-groups", "none 300");
    assert_logged("(uid 65534)", "half of the daemon");
    cr_assert_eq(row_count(ask("status")), 100);
    neighbour_check(neighbour_start());
}

Test(producers, a_program_that_gives_up_root_is_still_heard_and_can_rejoin) {
    if (geteuid() != 0)
        cr_skip_test("only root can give up root");
    run_ok("chmod 777 .");
    pid_t daemon = start_daemon();
    pid_t program = load_start("STEADY_UID=65534 PROFD_ON_FULL=wait PROFD_MEMORY=256K", "1 0 1000");
    wait_until("test $(sqlite3 store.db 'SELECT count(*) FROM chunk') -gt 5");
    finish(daemon, SIGKILL);
    start_daemon();
    wait_until("profctl status | grep -q steady");
    neighbour_check(program);
    cr_assert_str_eq(read_file("daemon.log"), "");
}
