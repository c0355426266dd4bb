#include "load.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <unistd.h>

SYSTEM_SUITE(disk);

static pid_t start_on_faulty_disk(void) {
    return start_daemon_with("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                             "LD_PRELOAD=$BUILD/tests/programs/daemon/faulty-disk.so");
}

static void check_outage(const char *fault, const char *reason) {
    pid_t daemon = start_on_faulty_disk();
    run_ok("steady 1 1000");
    assert_rounds_stored("", 1000);
    pid_t program = load_start("PROFD_MEMORY=256K", "1 0 1000");
    wait_until("profctl query --run 2 | grep step");

    run_ok("touch %s", fault);
    wait_until("grep -q 'cannot write the store.*%s' daemon.log", reason);
    int64_t lost_before = integer(ask("status"), "lost");
    wait_until(
        "test $(profctl status --format csv | awk -F, '$3 == \"steady\" {print $6}') -gt %lld",
        (long long)lost_before);
    assert_contains(string(ask("status"), "store_error"), reason);
    yajl_val answer = ask("query --run 1");
    assert_integer(row_named(answer, "round"), "count", 1000);
    assert_contains(notes(answer), "cannot store new events");
    run_ok("steady 1 500");
    assert_contains(run("profctl record -- true").err, reason);

    run_ok("rm %s", fault);
    wait_until("grep -q 'can be written again' daemon.log");
    int64_t rounds = load_stop(program);
    answer = ask("query --run 2");
    cr_assert_not(boolean(answer, "exact"));
    cr_assert_gt(integer(answer, "lost"), 0);
    cr_assert_eq(integer(row_named(answer, "round"), "count") +
                     integer(row_named(answer, "step"), "count") + integer(answer, "lost"),
                 4 * rounds);
    assert_rounds_stored("--run 3", 500);
    cr_assert_eq(number_from("grep -c 'cannot write' daemon.log"), 1);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    assert_store_is_sound();
}

Test(disk, a_full_disk_is_reported_survived_and_every_drop_counted) {
    check_outage("disk-full", "disk is full");
}

Test(disk, so_is_an_io_error_that_tears_its_writes) {
    check_outage("disk-broken", "I/O error");
}

Test(disk, stopping_while_the_disk_is_full_fails_and_the_next_daemon_loses_nothing) {
    pid_t daemon = start_on_faulty_disk(), program = neighbour_start();
    wait_until("profctl query | grep step");
    run_ok("touch disk-full");
    cr_assert_eq(finish(daemon, SIGTERM), 2);
    assert_contains(read_file("daemon.log"), "the last events were not stored");
    start_daemon();
    wait_until("profctl status | grep steady");
    neighbour_check(program);
}

static void leave_small_disk(void) {
    umount2("small", MNT_DETACH);
    harness_teardown();
}

TestSuite(small_disk, .init = harness_setup, .fini = leave_small_disk);

/* store.db is then a link to a disk of 16 MiB that only this test sees. */
static void use_small_disk(void) {
    run_ok("mkdir small && ln -s small/store.db store.db");
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("small", "small", "tmpfs", 0, "size=16m") != 0)
        cr_skip_test("only root can mount a small disk");
}

static void fill_disk(void) {
    run_ok("! cat /dev/zero >>small/filler");
}

static int64_t free_bytes(void) {
    return number_from("df -B1 --output=avail small | tail -1");
}

/* Run 1 takes some 6 MiB, and run 2 has 100 rounds. */
static pid_t record_two_runs(void) {
    use_small_disk();
    pid_t daemon = start_daemon();
    run_ok("PROFD_ON_FULL=wait steady 1 1000 0 8000 && profctl runs && steady 1 100");
    assert_rounds_stored("--run 2", 100);
    return daemon;
}

static void check_rm_makes_room(const char *options) {
    assert_rounds_stored(text("%s --run 1", options), 1000);
    run_ok("profctl rm 1 %s", options);
    wait_until("test $(df -B1 --output=avail small | tail -1) -gt 3000000");
    assert_rounds_stored(text("%s --run 2", options), 100);
    assert_store_is_sound();
}

Test(small_disk, rm_makes_room_under_a_running_daemon) {
    record_two_runs();
    fill_disk();
    check_rm_makes_room("");
}

Test(small_disk, rm_makes_room_in_a_store_at_rest) {
    finish(record_two_runs(), SIGTERM);
    fill_disk();
    check_rm_makes_room("--db store.db");
}

Test(small_disk, and_in_one_that_is_marked_for_a_wal_but_has_no_room_for_its_index) {
    finish(record_two_runs(), SIGTERM);
    run_ok("sqlite3 store.db 'PRAGMA journal_mode = WAL'");
    fill_disk();
    check_rm_makes_room("--db store.db");
}

Test(small_disk, and_in_one_that_has_no_room_to_take_in_its_wal) {
    finish(record_two_runs(), SIGTERM);
    run_ok("sqlite3 store.db '.dbconfig no_ckpt_on_close on' 'PRAGMA journal_mode = WAL'"
           " 'CREATE TABLE ballast AS SELECT randomblob(2000000) AS data'");
    fill_disk();
    check_rm_makes_room("--db store.db");
    cr_assert_eq(number_from("sqlite3 store.db 'SELECT length(data) FROM ballast'"), 2000000);
}

Test(small_disk, and_in_a_recording_that_filled_the_disk_and_whose_daemon_was_killed) {
    use_small_disk();
    pid_t daemon = start("profd --private --db store.db --ready-fd 3 3>ready 2>daemon.log");
    wait_until("test -s ready");
    pid_t program = load_start("", "1 0 5000 8000");
    wait_until("grep -q 'disk is full' daemon.log");
    finish(daemon, SIGKILL);
    finish(program, SIGKILL);
    fill_disk();
    cr_assert_gt(integer(row_named(ask("query --db store.db"), "round"), "count"), 0);
    run_ok("profctl rm 1 --db store.db");
    cr_assert_gt(free_bytes(), 8 << 20);
    assert_store_is_sound();
}

Test(small_disk, a_daemon_starts_on_a_full_disk_answers_and_records_after_rm) {
    finish(record_two_runs(), SIGTERM);
    fill_disk();
    pid_t daemon = start_daemon();
    assert_contains(string(ask("status"), "store_error"), "disk is full");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    start_daemon();
    run_ok("steady 1 200");
    assert_integer(row_named(ask("query --run 1"), "round"), "count", 1000);
    run_ok("profctl rm 1");
    assert_rounds_stored("--run 3", 200);
    assert_rounds_stored("--run 2", 100);
    assert_store_is_sound();
}

#define INTO_FORMAT_1                                                                              \
    " 'DROP TABLE extract; DROP TABLE tracker_snapshot; PRAGMA user_version = 1'"                  \
    " 'PRAGMA incremental_vacuum'"

Test(small_disk, rm_makes_room_in_a_store_that_has_none_for_its_upgrade) {
    finish(record_two_runs(), SIGTERM);
    run_ok("sqlite3 store.db" INTO_FORMAT_1);
    fill_disk();
    check_rm_makes_room("--db store.db");
}

Test(small_disk, and_under_a_daemon_that_finds_such_a_store_with_its_wal) {
    finish(record_two_runs(), SIGKILL);
    run_ok("sqlite3 store.db '.dbconfig no_ckpt_on_close on'" INTO_FORMAT_1);
    fill_disk();
    start_daemon();
    check_rm_makes_room("");
    run_ok("steady 1 200");
    assert_rounds_stored("--run 3", 200);
    cr_assert_eq(number_from("sqlite3 store.db 'PRAGMA user_version'"), 2);
}

/* Returns the number of rounds in store.db, which has several chunks and one window. */
static int64_t record_some_chunks(void) {
    enum { ROUNDS = 100000 };
    run_ok("profctl record -o store.db -- steady 1 %d", ROUNDS);
    cr_assert_gt(number_from("sqlite3 store.db 'SELECT count(*) FROM chunk'"), 3);
    return ROUNDS;
}

#define LARGEST_CHUNK "(SELECT id FROM chunk ORDER BY length(data) DESC LIMIT 1)"
#define COUNT_ZONES "sql --db store.db 'SELECT count(*) AS zones FROM zones'"

/* A chunk holds about 128 Ki events, two to a zone. */
static void assert_one_chunk_is_skipped(int64_t rounds) {
    yajl_val answer = ask(COUNT_ZONES);
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "1 damaged chunk");
    assert_between(integer(row_at(answer, 0), "zones"), 4 * rounds - 70000, 4 * rounds - 1);
    assert_rounds_stored("--db store.db", rounds);
}

Test(disk, a_damaged_chunk_is_reported_and_skipped_and_the_rest_reads) {
    int64_t rounds = record_some_chunks();
    run_ok("sqlite3 store.db \"UPDATE chunk SET data = CAST(substr(data, 1, 999) || 'damage' ||"
           " substr(data, 1006) AS BLOB) WHERE id = " LARGEST_CHUNK "\"");
    assert_one_chunk_is_skipped(rounds);
}

/* An overflow page starts with the number of the next. */
static void tear_a_chunk(void) {
    int64_t page =
        number_from("sqlite3 store.db \"SELECT pageno FROM dbstat WHERE name = 'chunk' AND"
                    " path IN (SELECT replace(path, '+000001', '+000000') FROM dbstat"
                    " WHERE name = 'chunk' AND path LIKE '%+000001') LIMIT 1\"");
    cr_assert_gt(page, 1);
    run_ok("printf '\\177\\177\\177\\177' | dd of=store.db bs=4096 seek=%d conv=notrunc",
           (int)page - 1);
}

Test(disk, so_is_a_chunk_with_a_torn_page) {
    int64_t rounds = record_some_chunks();
    tear_a_chunk();
    assert_one_chunk_is_skipped(rounds);
}

Test(disk, a_damaged_window_is_reported_and_its_events_are_counted_again) {
    int64_t rounds = record_some_chunks();
    run_ok("sqlite3 store.db 'UPDATE window SET tallies = substr(tallies, 1, 20)'");
    assert_rounds_stored("--db store.db", rounds);
    assert_contains(run("profctl query --db store.db").err, "is damaged");
}

/* A killed daemon leaves a running process whose last chunks have no window. */
static void check_recovery_after(void (*damage)(void)) {
    record_some_chunks();
    run_ok("sqlite3 store.db \"DELETE FROM window; DELETE FROM total;"
           " UPDATE process SET state = 'running', summarised_chunk = 0, windows = 0\"");
    damage();
    start_daemon();
    assert_contains(read_file("daemon.log"), "is damaged");
    yajl_val answer = ask("query");
    cr_assert_gt(integer(row_named(answer, "step"), "count"), 0);
    assert_contains(notes(answer), "damaged");
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

static void cut_a_chunk(void) {
    run_ok(
        "sqlite3 store.db 'UPDATE chunk SET data = substr(data, 1, 999) WHERE id = " LARGEST_CHUNK
        "'");
}

Test(disk, a_daemon_recovers_past_a_damaged_chunk_and_answers_still_say_so) {
    check_recovery_after(cut_a_chunk);
}

Test(disk, a_daemon_recovers_past_a_torn_page_too) {
    check_recovery_after(tear_a_chunk);
}
