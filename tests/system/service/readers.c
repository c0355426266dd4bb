/* Starting a daemon while stock sqlite3 is in a transaction on its store. */
#include "common.h"

SYSTEM_SUITE(readers);

static pid_t start_reader(const char *begin) {
    run_ok("rm -f held && { test -p input || mkfifo input; }");
    pid_t pid = start("sqlite3 -cmd '%s; SELECT * FROM run' -cmd '.once held' -cmd 'SELECT 1'"
                      " store.db 0<>input >/dev/null",
                      begin);
    wait_until("test -s held");
    return pid;
}

Test(readers, one_that_keeps_the_daemon_from_starting_is_named) {
    finish(start_daemon(), SIGTERM);
    const char *const begins[] = {"BEGIN", "BEGIN EXCLUSIVE"};
    for (size_t i = 0; i < G_N_ELEMENTS(begins); i++) {
        pid_t reader = start_reader(begins[i]);
        struct outcome refused =
            run("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                "LD_PRELOAD=$BUILD/tests/programs/service/no-sleep.so profd --db store.db");
        cr_assert_eq(refused.status, 2);
        assert_contains(refused.err, text("pid %d (sqlite3) has a transaction open", reader));
        finish(reader, SIGKILL);
    }
}

Test(readers, one_that_began_under_the_last_daemon_does_not_hinder_the_next) {
    pid_t daemon = start_daemon();
    start_reader("BEGIN");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    start_daemon();
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}
