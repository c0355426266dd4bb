/* A daemon that is run by hand, or by a careless script. */
#include "common.h"

SYSTEM_SUITE(terminal);

Test(terminal, a_daemon_without_standard_streams_records_and_stops_cleanly) {
    pid_t daemon = start("profd --db store.db --ready-fd 3 3>ready <&- >&- 2>&-");
    wait_until("test -s ready");
    run_ok("steady 2 500");
    assert_rounds_stored("", 1000);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(terminal, a_daemon_that_is_stopped_while_it_waits_for_names_still_gets_them) {
    pid_t daemon = start_daemon(), program = start("last-words");
    wait_until("test -e joined-%d && profctl query --format csv | grep -q main", program);
    pid_t reader = child_of(daemon);
    kill(reader, SIGSTOP);
    cr_assert_eq(finish(program, SIGUSR2), 0);
    wait_until("sqlite3 store.db 'SELECT state FROM processes' | grep -q exited");
    kill(daemon, SIGSTOP);
    wait_until("! grep -L '^State:.T' /proc/%d/task/*/status | grep .", daemon);
    kill(daemon, SIGCONT);
    kill(reader, SIGCONT);
    assert_integer(row_named(ask("query"), "last_word"), "count", 1000);
}
