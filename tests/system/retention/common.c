#include "common.h"

#include <signal.h>

pid_t start_configured_daemon(const char *configuration) {
    run_ok("mkdir -p $XDG_CONFIG_HOME/profd && printf '%s\\n' >$XDG_CONFIG_HOME/profd/profd.conf",
           configuration);
    return start_daemon();
}

pid_t start_small_daemon(void) {
    return start_configured_daemon("[store]\nmax_size = 4 MiB");
}

void turn_the_store_over(void) {
    run_ok("profctl record -- fill-store rounds=8000");
}

int64_t store_bytes(void) {
    return g_ascii_strtoll(run_ok("stat -c %%s store.db"), NULL, 10);
}

int64_t number_in_run(int run, const char *sql) {
    return integer(row_at(ask("sql --run %d \"SELECT (%s) AS n\"", run, sql), 0), "n");
}

int64_t used_bytes(void) {
    return g_ascii_strtoll(run_ok("sqlite3 -cmd '.timeout 9000' store.db 'SELECT page_size *"
                                  " (page_count - freelist_count) FROM pragma_page_size,"
                                  " pragma_page_count, pragma_freelist_count'"),
                           NULL, 10);
}

void wait_until_within_cap(void) {
    wait_until("profctl status >/dev/null && test $(sqlite3 store.db 'PRAGMA page_count') -le %d",
               SMALL_CAP / 4096);
}

void assert_within_cap_and_sound(pid_t daemon) {
    wait_until_within_cap();
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    cr_assert_leq(store_bytes(), SMALL_CAP);
    cr_assert_str_eq(run_ok("sqlite3 store.db 'PRAGMA integrity_check'"), "ok");
}
