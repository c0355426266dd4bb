#include "load.h"

#include <signal.h>
#include <unistd.h>

pid_t load_start(const char *variables, const char *arguments) {
    pid_t pid = start("%s steady %s >rounds", variables, arguments);
    wait_until("test -e started-%d", pid);
    return pid;
}

pid_t neighbour_start(void) {
    return load_start("PROFD_ON_FULL=wait", "2 0 5000");
}

int64_t number_from(const char *command) {
    return strtoll(run_ok("%s", command), NULL, 10);
}

int64_t load_stop(pid_t pid) {
    cr_assert_eq(finish(pid, SIGTERM), 0);
    return number_from("cat rounds");
}

void assert_rounds_stored(const char *options, int64_t rounds) {
    yajl_val answer = ask("query %s", options);
    assert_integer(answer, "lost", 0);
    assert_integer(row_named(answer, "round"), "count", rounds);
    assert_integer(row_named(answer, "step"), "count", 3 * rounds);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

void neighbour_check(pid_t pid) {
    assert_rounds_stored(text("--all --process %d", pid), load_stop(pid));
}

void assert_store_is_sound(void) {
    cr_assert_str_eq(run_ok("sqlite3 store.db 'PRAGMA integrity_check'"), "ok");
}

pid_t start_daemon_with(const char *prefix) {
    unlink("ready");
    pid_t pid =
        start("sh -c '%s exec profd --db store.db --ready-fd 3' 3>ready 2>>daemon.log", prefix);
    wait_until("test -s ready");
    cr_assert_str_eq(read_file("ready"), "ready");
    return pid;
}
