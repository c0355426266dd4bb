#include "common.h"

pid_t start_configured_daemon(const char *configuration) {
    run_ok("mkdir -p $XDG_CONFIG_HOME/profd && printf '%s\\n' >$XDG_CONFIG_HOME/profd/profd.conf",
           configuration);
    return start_daemon();
}

pid_t start_small_daemon(void) {
    return start_configured_daemon("[store]\nmax_size = 4 MiB");
}

void turn_the_store_over(void) {
    run_ok("profctl record -- bulky rounds=8000");
}

int64_t store_bytes(void) {
    return g_ascii_strtoll(run_ok("stat -c %%s store.db"), NULL, 10);
}

int64_t number_in_run(int run, const char *sql) {
    return integer(row_at(ask("sql --run %d \"SELECT (%s) AS n\"", run, sql), 0), "n");
}
