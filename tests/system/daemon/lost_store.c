/* The daemon, when its store is deleted, replaced or damaged under it. */
#include "load.h"

#include <signal.h>

SYSTEM_SUITE(lost_store);

/* The first run takes some 2 MiB of the file itself. The second is only in the WAL. */
static void record_two_runs(void) {
    run_ok("PROFD_ON_FULL=wait steady 1 300 0 8000 && profctl runs");
    wait_until("sqlite3 store.db 'PRAGMA wal_checkpoint(FULL)' | grep '^0|'");
    run_ok("steady 1 400");
    assert_rounds_stored("", 400);
}

static pid_t start_with_two_runs(void) {
    pid_t daemon = start_daemon();
    record_two_runs();
    return daemon;
}

/* It notices by itself, without a question or a program to wake it. */
static void assert_loss_is_told(const char *story) {
    wait_until("grep -q 'store was lost.*store.db %s' daemon.log", story);
    yajl_val status = ask("status");
    assert_integer(status, "stores_lost", 1);
    assert_contains(string(status, "store_loss"), story);
    cr_assert(is_null(status, "store_error"));
}

static void assert_goes_on(pid_t daemon, size_t runs_before) {
    run_ok("steady 1 200");
    assert_rounds_stored("", 200);
    cr_assert_eq(row_count(ask("runs")), runs_before + 1);
    assert_contains(run("profd --dir other --db store.db").err, "in use by another profd");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    assert_rounds_stored("--db store.db", 200);
    assert_store_is_sound();
}

Test(lost_store, a_deleted_one_is_told_of_everywhere_and_the_next_has_its_mode_and_settings) {
    run_ok("mkdir -p config/profd; printf '[store]\\nmax_size = 1G\\n"
           "[watch w]\\nzone = life\\nover = 1ns\\n' >config/profd/profd.conf");
    pid_t daemon = start_with_two_runs();
    run_ok("chmod 640 store.db && rm store.db*");
    assert_loss_is_told("was deleted");
    cr_assert_str_eq(run_ok("stat -c %%a store.db"), "640");
    assert_contains(run_ok("profctl status"), "was deleted");
    assert_contains(run_ok("profctl status --format prometheus"), "\nprofd_stores_lost_total 1\n");
    struct outcome doctor = run("profctl doctor");
    cr_assert_eq(doctor.status, 1);
    assert_contains(doctor.out, "was deleted");
    assert_contains(run("profctl query --run 2").err, "was deleted");
    assert_contains(notes(ask("runs")), "was deleted");

    run_ok("profctl record -- steady 1 1");
    cr_assert_eq(row_count(ask("misses")), 1);
    assert_integer(ask("status"), "max_size_bytes", 1 << 30);
    wait_until("profctl status && test -z \"$(find /proc/%d/fd -lname '*store.db*(deleted)')\"",
               daemon);
    assert_goes_on(daemon, 1);
}

Test(lost_store, so_is_one_that_went_with_its_folder) {
    run_ok("mkdir folder && ln -s folder/store.db store.db");
    pid_t daemon = start_with_two_runs();
    run_ok("rm -r folder");
    assert_loss_is_told("was deleted");
    assert_goes_on(daemon, 0);
}

Test(lost_store, one_that_is_moved_away_without_its_wal_is_whole) {
    pid_t daemon = start_with_two_runs();
    run_ok("mv store.db moved.db");
    assert_loss_is_told("was moved away");
    assert_goes_on(daemon, 0);
    assert_rounds_stored("--db moved.db --run 1", 300);
    assert_rounds_stored("--db moved.db --run 2", 400);
}

/* The caps would trim it, were it taken for the daemon's own. */
static void check_recording_is_taken_over(const char *command, const char *story) {
    run_ok("profctl record -o other.db -- steady 1 500");
    pid_t daemon = start_with_two_runs();
    run_ok("%s other.db store.db", command);
    assert_loss_is_told(story);
    assert_rounds_stored("--run 1", 500);
    cr_assert(is_null(ask("status"), "max_size_bytes"));
    assert_goes_on(daemon, 1);
}

Test(lost_store, a_recording_that_is_moved_there_is_taken_over_without_the_old_wal) {
    check_recording_is_taken_over("mv", "was replaced");
}

Test(lost_store, and_so_is_one_that_is_copied_over_it) {
    check_recording_is_taken_over("cp", "was overwritten");
}

Test(lost_store, and_so_is_an_earlier_backup_of_itself) {
    pid_t daemon = start_daemon();
    run_ok("steady 1 500 && profctl runs && sqlite3 store.db '.backup backup.db'");
    record_two_runs();
    run_ok("cp backup.db store.db");
    assert_loss_is_told("was truncated or damaged");
    assert_rounds_stored("--run 1", 500);
    assert_goes_on(daemon, 1);
}

static void check_file_is_kept(const char *command, const char *story) {
    pid_t daemon = start_with_two_runs();
    run_ok("seq 100000 >precious && cp precious copy && %s copy store.db", command);
    assert_loss_is_told(story);
    assert_goes_on(daemon, 0);
    run_ok("cmp precious store.db.damaged-1");
}

Test(lost_store, a_file_that_is_no_store_is_kept_under_another_name) {
    check_file_is_kept("mv", "was replaced by a file that is no store");
}

Test(lost_store, even_if_it_was_copied_over_the_store) {
    check_file_is_kept("cp", "was overwritten");
}

Test(lost_store, one_that_is_emptied_is_followed_by_a_new_one) {
    pid_t daemon = start_with_two_runs();
    run_ok(": >store.db");
    assert_loss_is_told("was truncated");
    assert_goes_on(daemon, 0);
    cr_assert_str_eq(run_ok("echo store.db*"), "store.db");
}

Test(lost_store, one_that_is_cut_short_is_kept_under_another_name) {
    pid_t daemon = start_with_two_runs();
    run_ok("truncate -s 1M store.db");
    assert_loss_is_told("was truncated or damaged");
    assert_goes_on(daemon, 0);
    cr_assert_eq(number_from("stat -c %s store.db.damaged-1"), 1 << 20);
}

Test(lost_store, and_so_is_one_in_which_a_write_meets_damage) {
    finish(start_with_two_runs(), SIGTERM);
    run_ok("dd if=/dev/zero of=store.db bs=4096 count=1 conv=notrunc seek=$(sqlite3 store.db"
           " \"SELECT rootpage - 1 FROM sqlite_master WHERE name = 'chunk_by_time'\")");
    pid_t daemon = start_daemon();
    /* So that its first commit has all of its events. */
    kill(daemon, SIGSTOP);
    run_ok("steady 1 100");
    kill(daemon, SIGCONT);
    assert_loss_is_told("was truncated or damaged");
    assert_rounds_stored("", 100);
    assert_goes_on(daemon, 1);
    cr_assert_eq(row_count(ask("runs --db store.db.damaged-1")), 2);
}

Test(lost_store, a_truncated_wal_costs_only_what_was_in_it) {
    pid_t daemon = start_with_two_runs();
    run_ok(": >store.db-wal && profctl status");
    assert_loss_is_told("was truncated");
    assert_rounds_stored("--run 1", 300);
    assert_goes_on(daemon, 1);
}

Test(lost_store, and_is_noticed_when_a_commit_has_made_it_as_long_as_before) {
    pid_t daemon = start_with_two_runs();
    kill(daemon, SIGSTOP);
    run_ok("size=$(stat -c %%s store.db-wal) && truncate -s 32 store.db-wal &&"
           " truncate -s $size store.db-wal");
    kill(daemon, SIGCONT);
    run_ok("profctl status");
    assert_loss_is_told("was truncated");
    assert_rounds_stored("--run 1", 300);
}

/* As under the system service, whose readers are in the store's group. */
Test(lost_store, the_next_keeps_the_groups_access_where_chown_is_forbidden) {
    start("ASAN_OPTIONS=detect_leaks=0 strace -D -f -o calls -e trace=fchown -e "
          "inject=fchown:error=EPERM profd --db store.db --ready-fd 3 3>ready 2>daemon.log");
    wait_until("test -s ready");
    run_ok("chmod 640 store.db && rm store.db");
    assert_loss_is_told("was deleted");
    cr_assert_str_eq(run_ok("stat -c %%a store.db"), "640");
}

Test(lost_store, a_deleted_wal_a_vacuum_and_a_checkpoint_cost_nothing) {
    pid_t daemon = start_with_two_runs(), program = neighbour_start();
    run_ok("rm store.db-wal store.db-shm");
    assert_rounds_stored("--run 2", 400);
    assert_contains(read_file("daemon.log"), "nothing is lost");
    run_ok("profctl rm 1 && sqlite3 store.db '.timeout 20000' VACUUM"
           " 'PRAGMA wal_checkpoint(TRUNCATE)'");
    neighbour_check(program);
    assert_integer(ask("status"), "stores_lost", 0);
    assert_goes_on(daemon, 2);
}

Test(lost_store, a_running_program_starts_over_and_one_with_nothing_stored_loses_nothing) {
    pid_t daemon = start_daemon(), program = load_start("", "1 0 200");
    wait_until("profctl query | grep step");
    pid_t follower = start("profctl tail --all >tailed 2>follower.err");
    wait_until("test -s tailed");
    kill(daemon, SIGSTOP);
    run_ok("ln -s $(command -v steady) latecomer && ./latecomer 1 100 && rm store.db");
    kill(daemon, SIGCONT);
    assert_rounds_stored("--all --process latecomer", 100);
    wait_until("profctl query --all --process steady | grep step");
    load_stop(program);
    yajl_val answer = ask("query --all --process steady");
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "the store that had its events was lost");
    cr_assert_eq(finish(follower, 0), 2);
    assert_contains(read_file("follower.err"), "deleted or replaced");
}

Test(lost_store, a_quiet_program_starts_over_at_its_next_zone) {
    start_daemon();
    pid_t program = start("zones-script repeat 2 [ write work 5 await go ]");
    wait_until("profctl query | grep work");
    run_ok("rm store.db && profctl status && sleep 0.3 && touch go");
    cr_assert_eq(finish(program, 0), 0);
    assert_integer(row_named(ask("query --all"), "work"), "count", 4);
}

Test(lost_store, record_fails_and_says_why) {
    start_daemon();
    const char *const cases[][2] = {{"", "store.db"}, {"-o run.profd", "run.profd"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome record =
            run("profctl record %s -- sh -c 'steady 1 100; rm %s'", cases[i][0], cases[i][1]);
        cr_assert_eq(record.status, 125);
        assert_contains(record.err, text("%s was deleted", cases[i][1]));
    }
}

Test(lost_store, while_no_store_can_be_made_it_says_so_and_events_wait) {
    pid_t daemon = start_with_two_runs();
    kill(daemon, SIGSTOP);
    run_ok("rm store.db && mkdir store.db");
    kill(daemon, SIGCONT);
    run_ok("steady 1 100");
    assert_contains(string(ask("status"), "store_error"), "no regular file");
    run_ok("rmdir store.db");
    assert_loss_is_told("was deleted");
    assert_rounds_stored("", 100);
    assert_goes_on(daemon, 1);
}
