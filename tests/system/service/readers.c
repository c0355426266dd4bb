/* The daemon, while another process is in a transaction on its store. */
#include "common.h"

#include <sys/stat.h>
#include <unistd.h>

SYSTEM_SUITE(readers);

#define IMPATIENT                                                                                  \
    "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "                                         \
    "LD_PRELOAD=$BUILD/tests/programs/service/no-sleep.so"

/* Returns all that sqlite3 prints for @sql. */
static const char *tell_sqlite(const char *sql) {
    run_ok(": >said; printf '%%s\\n' \"%s;\" \"SELECT 'done';\" >input", sql);
    wait_until("grep -qx done said");
    return run_ok("sed '$d' said");
}

static pid_t start_sqlite(const char *begin) {
    run_ok("test -p input || mkfifo input");
    pid_t pid = start("stdbuf -oL sqlite3 store.db 0<>input >>said 2>&1");
    tell_sqlite(text("%s; SELECT count(*) FROM runs", begin));
    return pid;
}

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static pid_t start_capped_daemon(void) {
    run_ok("mkdir -p config/profd; printf '[store]\\nmax_size = 16M\\n' >config/profd/profd.conf");
    return start_daemon();
}

/* Some 50 MiB once compressed. Returns the largest size of the WAL that it saw. */
static int64_t record_much(void) {
    enum { ROUNDS = 8000 };
    start("sh -c 'PROFD_ON_FULL=wait steady 1 %d 0 8000 >/dev/null; touch finished'", ROUNDS);
    int64_t largest = 0;
    for (gint64 deadline = g_get_monotonic_time() + 100 * (gint64)G_USEC_PER_SEC;
         access("finished", F_OK) != 0; g_usleep(2000)) {
        largest = MAX(largest, size_of("store.db-wal"));
        cr_assert_lt(g_get_monotonic_time(), deadline);
    }
    run_ok("rm finished");
    yajl_val answer = ask("query");
    assert_integer(answer, "lost", 0);
    assert_integer(row_named(answer, "round"), "count", ROUNDS);
    return MAX(largest, size_of("store.db-wal"));
}

static void wait_until_old_files_are_closed(pid_t daemon) {
    wait_until("profctl status && test -z \"$(find /proc/%d/fd -lname '*store.db*(deleted)')\"",
               daemon);
}

Test(readers, one_that_never_ends_neither_grows_the_wal_nor_costs_an_event) {
    pid_t daemon = start_capped_daemon();
    run_ok("steady 1 100 && profctl pin 1 && chmod 640 store.db");
    pid_t reader = start_sqlite("BEGIN");
    cr_assert_lt(record_much(), 32 << 20);
    assert_contains(read_file("daemon.log"), text("pid %d (sqlite3) keeps a transaction", reader));
    assert_rounds_stored("--run 1", 100);
    assert_store_is_sound();
    cr_assert_str_eq(run_ok("stat -c %%a store.db"), "640");
    assert_contains(run("profd --dir other --db store.db").err, "in use by another profd");

    cr_assert_str_eq(tell_sqlite("SELECT count(*) FROM runs; PRAGMA integrity_check"), "1\nok");
    assert_contains(tell_sqlite("COMMIT; SELECT count(*) FROM runs"), "open it again");
    run_ok("echo .quit >input");
    finish(reader, 0);
    wait_until_old_files_are_closed(daemon);
    run_ok("steady 1 200");
    assert_rounds_stored("", 200);
    finish(daemon, SIGKILL);
    assert_rounds_stored("--db store.db", 200);
    assert_store_is_sound();
}

Test(readers, nor_does_a_query_that_waits_for_its_pager_and_its_answer_is_whole) {
    start_capped_daemon();
    run_ok("steady 1 10000 && profctl runs && mkfifo pipe go");
    pid_t pager = start("sh -c 'exec <pipe; read header; touch reading; read line <go; wc -l >n'");
    pid_t query = start("profctl sql --db store.db --format csv --timeout 5min"
                        " 'SELECT name, start_ns FROM zones' >pipe");
    wait_until("test -e reading");
    cr_assert_lt(record_much(), 32 << 20);
    run_ok("echo >go");
    cr_assert_eq(finish(query, 0), 0);
    finish(pager, 0);
    cr_assert_eq(number_from("cat n"), 40001);
}

Test(readers, those_that_follow_the_store_go_on_in_its_copy) {
    start_capped_daemon();
    run_ok("steady 1 1");
    start("profctl tail --all --kind zone --zone life >tailed");
    start("profctl export --all --follow --format perfetto --zone life -o exported");
    wait_until("steady 1 1 && grep -q life tailed && grep -q life exported");
    start_sqlite("BEGIN");
    record_much();
    assert_contains(read_file("daemon.log"), "goes on in a copy");
    run_ok("ln -s $(command -v steady) latecomer && ./latecomer 1 1");
    wait_until("grep -q latecomer tailed && grep -q latecomer exported");
}

Test(readers, if_no_copy_can_be_made_the_wal_stops_growing_and_the_reader_is_named) {
    start_capped_daemon();
    run_ok("mkdir store.db-profd-copy");
    pid_t reader = start_sqlite("BEGIN");
    pid_t program = load_start("", "1 0 500 8000");
    wait_until("grep -q 'cannot write the store: pid %d ' daemon.log", reader);
    assert_contains(string(ask("status"), "store_error"), "cannot make the copy");
    int64_t rounds = load_stop(program);
    cr_assert_lt(size_of("store.db-wal"), 32 << 20);
    finish(reader, SIGKILL);
    wait_until("grep -q 'can be written again' daemon.log");
    yajl_val answer = ask("query");
    cr_assert_geq(integer(row_named(answer, "round"), "count") + integer(answer, "lost"), rounds);
}

Test(readers, one_of_a_store_at_rest_does_not_hinder_the_daemon) {
    pid_t daemon = start_daemon();
    run_ok("steady 1 50");
    finish(daemon, SIGTERM);
    pid_t reader = start_sqlite("BEGIN");
    daemon = start_daemon();
    run_ok("steady 1 100");
    wait_until("profctl query --run 2");
    assert_rounds_stored("--run 1", 50);
    assert_rounds_stored("--run 2", 100);
    cr_assert_str_eq(tell_sqlite("SELECT count(*) FROM runs; PRAGMA integrity_check"), "1\nok");
    /* It must not read its old file with the new file's WAL. */
    assert_contains(tell_sqlite("COMMIT; SELECT count(*) FROM runs"), "locked");
    finish(reader, SIGKILL);
    wait_until_old_files_are_closed(daemon);
    assert_store_is_sound();
}

Test(readers, one_that_began_under_the_last_daemon_does_not_hinder_the_next) {
    pid_t daemon = start_daemon();
    start_sqlite("BEGIN");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    start_daemon();
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

static void assert_writer_is_named(pid_t writer) {
    const char *cause = text("pid %d (sqlite3) has a transaction open", writer);
    wait_until("grep -qF '%s' daemon.log", cause);
    assert_contains(string(ask("status"), "store_error"), cause);
    assert_contains(run("profctl doctor").out, cause);
}

Test(readers, a_writer_is_named_and_what_it_costs_is_counted) {
    start_daemon_with(IMPATIENT);
    pid_t writer = start_sqlite("BEGIN IMMEDIATE");
    run_ok("PROFD_MEMORY=256K steady 1 100000");
    assert_writer_is_named(writer);
    tell_sqlite("COMMIT");
    yajl_val answer = ask("query");
    cr_assert_not(boolean(answer, "exact"));
    cr_assert_gt(integer(answer, "lost"), 0);
    cr_assert_eq(integer(row_named(answer, "round"), "count") +
                     integer(row_named(answer, "step"), "count") + integer(answer, "lost"),
                 400000);
}

static void check_start_under_writer(const char *begin) {
    finish(start_daemon(), SIGTERM);
    run_ok("mkdir -p config/profd; printf '[store]\\nmax_size = 1G\\n"
           "[watch w]\\nzone = life\\nover = 1ns\\n' >config/profd/profd.conf");
    pid_t writer = start_sqlite(begin);
    start_daemon();
    assert_writer_is_named(writer);
    tell_sqlite("COMMIT");
    wait_until("grep -q 'can be written again' daemon.log");
    assert_integer(ask("status"), "max_size_bytes", 1 << 30);
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
    cr_assert_eq(row_count(ask("misses")), 1);
}

Test(readers, the_daemon_starts_under_a_writer_and_takes_up_its_settings_afterwards) {
    check_start_under_writer("BEGIN IMMEDIATE");
}

Test(readers, and_under_one_that_keeps_readers_out_too) {
    check_start_under_writer("BEGIN EXCLUSIVE");
}

Test(readers, a_program_that_rejoins_before_the_store_can_be_recovered_loses_nothing) {
    pid_t daemon = start_daemon(), program = neighbour_start();
    run_ok("profctl query");
    finish(daemon, SIGKILL);
    pid_t writer = start_sqlite("BEGIN IMMEDIATE");
    start_daemon();
    assert_writer_is_named(writer);
    wait_until("test -n \"$(profctl status | grep steady)\"");
    tell_sqlite("COMMIT");
    neighbour_check(program);
}
