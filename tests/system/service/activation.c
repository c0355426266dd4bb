/* What systemd does, without it: these need no root. */
#include "common.h"

SYSTEM_SUITE(activation);

static const char *listen_for_notifications(void) {
    start("/usr/bin/python3 -S $SOURCE/tests/system/service/notifications.py >said");
    wait_until("test -S notify");
    return "NOTIFY_SOCKET=$PWD/notify";
}

static pid_t activate(const char *sockets) {
    require_tool("systemd-socket-activate");
    pid_t pid =
        start("systemd-socket-activate -E XDG_CONFIG_HOME -E ASAN_OPTIONS %s profd --db store.db "
              "2>daemon.log",
              sockets);
    wait_until("grep -q Listening daemon.log");
    return pid;
}

Test(activation, the_first_program_starts_the_daemon_and_is_recorded_whole) {
    pid_t daemon = activate("--seqpacket -l $PROFD_DIR/record.sock");
    run_ok("test ! -e store.db && steady 2 500");
    wait_until("grep -q 'listening in' daemon.log");
    assert_rounds_stored("", 1000);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    cr_assert_str_eq(run_ok("echo run/*.sock"), "run/record.sock");
}

Test(activation, so_does_the_first_question) {
    pid_t daemon = activate("-l $PROFD_DIR/view.sock");
    assert_integer(ask("status"), "pid", daemon);
    run_ok("steady 1 100");
    assert_rounds_stored("", 100);
}

Test(activation, a_socket_that_programs_would_not_find_is_refused) {
    pid_t daemon = activate("-l $PROFD_DIR/other.sock");
    run_ok("ln -s other.sock run/view.sock && ! profctl status");
    cr_assert_eq(finish(daemon, 0), 2);
    assert_contains(read_file("daemon.log"), "/run/other.sock', should be /tmp/");
}

Test(activation, a_second_daemon_leaves_a_socket_that_waits_for_the_first) {
    activate("--seqpacket -l $PROFD_DIR/record.sock sh -c 'sleep 100' --");
    struct outcome second = run("profd --db other.db");
    cr_assert_eq(second.status, 2);
    assert_contains(second.err, "which systemd starts on demand");
    run_ok("test -S run/record.sock");
}

Test(activation, the_watchdog_is_fed_only_while_the_collector_runs) {
    pid_t daemon = start("%s WATCHDOG_USEC=80000 profd --db store.db 2>daemon.log",
                         listen_for_notifications());
    wait_until("test $(grep -c WATCHDOG=1 said) -ge 3");
    assert_contains(run_ok("grep -v WATCHDOG said"), "READY=1 STATUS=max_size 2.00 GiB");
    if (geteuid() != 0)
        cr_skip_test("only root is sure to be allowed to trace");

    pid_t halter =
        start("halt-thread $(grep -l collector /proc/%d/task/*/comm | cut -d/ -f5)", daemon);
    wait_until("test -e halted");
    /* The main thread still runs, as its word on a failed reload shows. One beat may be owed. */
    write_file("config/profd/profd.conf", "nonsense\n");
    for (int reloads = 1; reloads <= 4; reloads++) {
        kill(daemon, SIGHUP);
        wait_until("test $(grep -c 'READY=1 STATUS=kept the old' said) = %d", reloads);
        g_usleep(50000);
    }
    cr_assert_leq(number_from("sed -n '/RELOADING=1/,${/WATCHDOG/p}' said | wc -l"), 1);
    finish(halter, SIGKILL);
    wait_until("test $(sed -n '/RELOADING=1/,$p' said | grep -c WATCHDOG) -ge 3");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    wait_until("grep -q STOPPING=1 said");
}

Test(activation, a_daemon_that_profctl_starts_says_nothing_to_profctls_service) {
    const char *variable = listen_for_notifications();
    run_ok("%s profctl record -o file.profd -- steady 1 10", variable);
    start("%s profd --db store.db 2>daemon.log", variable);
    wait_until("grep -q READY said");
    cr_assert_eq(number_from("wc -l <said"), 1, "%s", read_file("said"));
}
