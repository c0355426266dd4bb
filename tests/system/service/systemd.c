/* The installed units, under the real systemd; see boot.sh. */
#include "common.h"
#include "kernel.h"

#define READER "setpriv --reuid reader --regid reader --init-groups env HOME=/home/reader "
#define WRITER                                                                                     \
    "setpriv --reuid writer --regid writer --init-groups env HOME=/home/writer "                   \
    "XDG_RUNTIME_DIR=/run/user/1002 "

static pid_t machine, init;
static const char *enter;

static void shut_down(void) {
    /* The script then removes its control group. */
    if (init && kill(init, SIGKILL) == 0)
        finish(machine, 0);
    harness_teardown();
}

TestSuite(systemd, .init = harness_setup, .fini = shut_down);

static const char *inside(const char *line) {
    g_autofree char *quoted = g_shell_quote(line);
    return text("%s sh -c %s", enter, quoted);
}

#define RUN_INSIDE(...) run_ok("%s", inside(text(__VA_ARGS__)))
#define TRY_INSIDE(...) run("%s", inside(text(__VA_ARGS__)))
#define WAIT_INSIDE(...) wait_until("%s", inside(text(__VA_ARGS__)))

static void boot(void) {
    require_root();
    require_namespaces();
    require_tool("systemctl");
    if (run("test -w \"$(findmnt -nft cgroup2 -o TARGET)\" && grep -q overlay /proc/filesystems")
            .status != 0)
        cr_skip_test("systemd needs a control group of its own, and the test an overlay");
    machine = start("$SOURCE/tests/system/service/boot.sh >boot.log 2>&1");
    wait_until("test -s init.pid || { cat boot.log; false; }");
    init = (pid_t)number_from("cat init.pid");
    enter = text("timeout 60 nsenter -a -t %d env -i -C /tmp PATH=/mnt/bin:/usr/bin:/usr/sbin:/bin "
                 "LD_LIBRARY_PATH=/mnt/bin",
                 init);
    wait_until("test $(cat /proc/%d/comm) = systemd || { cat boot.log; false; }", init);
    WAIT_INSIDE("systemctl is-active default.target && systemctl is-active profd-view.socket");
}

static const char *property(const char *name) {
    return RUN_INSIDE("systemctl show profd --value -p %s", name);
}

static void wait_for_property(const char *name, const char *value) {
    WAIT_INSIDE("test $(systemctl show profd --value -p %s) = %s", name, value);
}

static void change_unit(const char *settings) {
    RUN_INSIDE("mkdir -p /mnt/system/profd.service.d && printf '[Service]\\n%s\\n' "
               ">/mnt/system/profd.service.d/test.conf && systemctl daemon-reload",
               settings);
}

static const char *sql(const char *as, const char *query) {
    return RUN_INSIDE("%s profctl sql --all --format csv \"%s\" | tail -n +2 | tr -d '\\r'", as,
                      query);
}

static int start_last_words(const char *as) {
    int pid = (int)number_from(inside(text("%s last-words >/dev/null 2>&1 & echo $!", as)));
    WAIT_INSIDE("test -e joined-%d", pid);
    return pid;
}

static void hear_last_words(int pid) {
    RUN_INSIDE("kill -USR1 %d", pid);
    WAIT_INSIDE("test ! -e /proc/%d", pid);
}

static void assert_last_words_stored(const char *as, int pid) {
    cr_assert_str_eq(
        sql(as, text("SELECT name, count(*), state FROM zones WHERE pid = %d GROUP BY 1, 3", pid)),
        "last_word,1000,closed\nlife,1,open\nmain,1,open");
    /* Another user's signal is told only after the reaping, which a running daemon may precede. */
    cr_assert_str_eq(sql(as, text("SELECT uid, state IN ('killed', 'no clean exit'), lost FROM "
                                  "processes WHERE pid = %d",
                                  pid)),
                     "1002,1,0");
}

Test(systemd, the_units_are_sound_and_the_system_service_is_well_confined) {
    require_tool("systemd-analyze");
    for (const char *const *kind = (const char *const[]){"system", "user", NULL}; *kind; kind++) {
        run_ok("mkdir %1$s && cp $SOURCE/systemd/%1$s/*.socket %1$s && sed -E \"s,=/.*/profd( |$),"
               "=$(command -v profd) ,; /^ReadWrite/s,=.*,=/run/profd,\" "
               "$BUILD/systemd/%1$s/profd.service >%1$s/profd.service",
               *kind);
        cr_assert_str_eq(
            run_ok("systemd-analyze --%1$s --man=no --recursive-errors=no verify %1$s/* 2>&1",
                   *kind),
            "");
    }
    run_ok("systemd-analyze security --offline=true --threshold=20 system/profd.service");
}

#define SCRAPE "curl -sf 127.0.0.1:9464/metrics"

Test(systemd, the_metrics_service_reads_the_store_and_serves_one_user) {
    boot();
    RUN_INSIDE(WRITER "steady 1 100");
    RUN_INSIDE("mkdir /etc/profd && echo METRICS_USER=reader >/etc/profd/metrics.env &&"
               " systemctl start profd-metrics");
    WAIT_INSIDE(READER SCRAPE " || { journalctl -u profd-metrics; false; }");
    assert_contains(RUN_INSIDE(READER SCRAPE),
                    "_count{program=\"steady\",uid=\"1002\",zone=\"round\"} 100\n");
    cr_assert_neq(TRY_INSIDE(WRITER SCRAPE).status, 0);
}

Test(systemd, anyone_records_and_only_the_group_reads) {
    boot();
    cr_assert_str_eq(property("ActiveState"), "inactive");
    RUN_INSIDE(WRITER "steady 1 100");
    cr_assert_str_eq(sql(READER, "SELECT uid, zones, state FROM processes"), "1002,401,exited");
    cr_assert_str_eq(RUN_INSIDE("stat -c %%U /proc/%s", property("MainPID")), "profd");
    assert_contains(RUN_INSIDE(READER "profctl export --format folded"), "life;round;step");
    assert_contains(RUN_INSIDE(READER "profctl record -- steady 1 10 2>&1"), "recorded run 2");

    const char *const attempts[] = {"query", "status", "export --format folded", "doctor",
                                    "query --db /var/lib/profd/profd.db"};
    for (size_t i = 0; i < G_N_ELEMENTS(attempts); i++) {
        struct outcome refused = TRY_INSIDE(WRITER "profctl %s 2>&1 | tr '\\n' ' '", attempts[i]);
        assert_contains(refused.out, "sudo usermod -aG profd $USER");
    }
    cr_assert_str_eq(RUN_INSIDE("find /run/profd -type s"), "/run/profd/record.sock");
    cr_assert_neq(TRY_INSIDE(WRITER "ls /var/lib/profd").status, 0);
    assert_contains(
        TRY_INSIDE("setpriv --reuid reader --regid reader --clear-groups profctl runs").err,
        "log in again, or run `newgrp profd`");

    /* Someone outside the group still records, and reads, for themselves. */
    RUN_INSIDE(WRITER "profctl record -- steady 1 7");
    cr_assert_str_eq(sql(WRITER, "SELECT zones FROM processes"), "29");
    RUN_INSIDE("kill $(" WRITER
               "profctl status --format json | grep -o '\"pid\":[0-9]*' | cut -d: -f2)");
    WAIT_INSIDE("test ! -e /run/user/1002/profd/view.sock");
    cr_assert_str_eq(sql(WRITER, "SELECT zones FROM processes"), "29");
    assert_contains(TRY_INSIDE(WRITER "profctl runs").err, "your own store, not the system's");
    assert_contains(TRY_INSIDE("profd --dir /run/profd --db other.db").err, "stop profd.socket");
}

Test(systemd, a_program_that_dies_while_the_daemon_is_down_loses_nothing) {
    boot();
    /* The daemon then stays down until the test starts it. */
    change_unit("RestartSec=1h");
    for (const char *const *signal = (const char *const[]){"KILL", "TERM", NULL}; *signal;
         signal++) {
        int before = start_last_words(WRITER), survivor = start_last_words(WRITER);
        /* An arena, a pidfd and the program's file, of each. */
        wait_for_property("NFileDescriptorStore", "6");
        assert_contains(RUN_INSIDE("profctl status --format json"), "\"held_by_systemd\":2");
        RUN_INSIDE("kill -%s %s", *signal, property("MainPID"));
        wait_for_property("SubState", "auto-restart");
        /* With the socket out of sight, nothing but the descriptor store can have saved it. */
        RUN_INSIDE("mv /run/profd /run/hidden");
        hear_last_words(before);
        RUN_INSIDE("mv /run/hidden /run/profd");
        int meanwhile = start_last_words(WRITER);
        hear_last_words(meanwhile);

        RUN_INSIDE("systemctl restart profd");
        assert_last_words_stored(READER, before);
        cr_assert_str_eq(sql(READER, text("SELECT state FROM processes WHERE pid = %d", before)),
                         kernel_keeps_exit_status() ? "killed" : "no clean exit");
        assert_last_words_stored(READER, meanwhile);
        cr_assert_str_eq(sql(READER, text("SELECT state FROM processes WHERE pid = %d", survivor)),
                         "running");
        RUN_INSIDE("systemctl restart profd");
        hear_last_words(survivor);
        assert_last_words_stored(READER, survivor);
        wait_for_property("NFileDescriptorStore", "0");
    }
}

Test(systemd, nor_does_one_whose_hello_was_on_its_way) {
    boot();
    change_unit("RestartSec=1h");
    RUN_INSIDE("systemctl start profd");
    /* A program connects, makes its arena, and then speaks. */
    int program = (int)number_from(
        inside(WRITER "LD_PRELOAD=/mnt/bin/slow-start.so last-words >/dev/null 2>&1 & echo $!"));
    wait_for_property("NFileDescriptorStore", "1");
    RUN_INSIDE("kill -STOP %s && touch go", property("MainPID"));
    WAIT_INSIDE("test -e joined-%d", program);
    hear_last_words(program);
    RUN_INSIDE("kill -KILL %s", property("MainPID"));
    wait_for_property("SubState", "auto-restart");
    RUN_INSIDE("systemctl restart profd");
    cr_assert_str_eq(sql(READER, "SELECT uid, zones FROM processes"), "1002,1002");
    wait_for_property("NFileDescriptorStore", "0");
}

Test(systemd, stopping_empties_the_descriptor_store_and_programs_hand_over_again) {
    boot();
    int program = start_last_words(WRITER);
    wait_for_property("NFileDescriptorStore", "3");
    RUN_INSIDE("systemctl stop profd");
    wait_for_property("NFileDescriptorStore", "0");
    RUN_INSIDE("kill -USR2 %d", program);
    WAIT_INSIDE("test ! -e /proc/%d", program);
    cr_assert_str_eq(sql(READER, "SELECT zones, state FROM processes"), "1002,exited");
}

Test(systemd, a_hung_collector_is_replaced_and_a_bad_reload_fails_with_its_line) {
    boot();
    RUN_INSIDE("mkdir /etc/profd && printf '[store]\\nmax_size = 64M\\n' >/etc/profd/profd.conf");
    RUN_INSIDE("systemctl start profd");
    assert_contains(property("StatusText"), "max_size 64.0 MiB");
    RUN_INSIDE("echo 'max_age = 7d' >>/etc/profd/profd.conf && systemctl reload profd");
    WAIT_INSIDE("systemctl show profd -p StatusText | grep 'max_age 7 d'");
    RUN_INSIDE("cp /etc/profd/profd.conf good && echo 'oops = 1' >>/etc/profd/profd.conf");
    cr_assert_neq(TRY_INSIDE("systemctl reload profd").status, 0);
    WAIT_INSIDE("journalctl -p err -t profd -o cat | grep '^/etc/profd/profd.conf, line 4: '");
    WAIT_INSIDE("journalctl -p info..info -t profd -o cat | grep '^listening in /run/profd, '");
    RUN_INSIDE("cp good /etc/profd/profd.conf");

    change_unit("WatchdogSec=1s\\nRestartSec=0\\nLimitCORE=0");
    RUN_INSIDE("systemctl restart profd");
    int program = start_last_words(WRITER);
    wait_for_property("NFileDescriptorStore", "3");
    RUN_INSIDE("halt-thread $(grep -l collector /proc/%s/task/*/comm | cut -d/ -f5)",
               property("MainPID"));
    WAIT_INSIDE("journalctl -o cat | grep 'profd.service: Watchdog timeout'");
    hear_last_words(program);
    assert_last_words_stored(READER, program);
}

Test(systemd, a_user_has_units_of_their_own) {
    boot();
    RUN_INSIDE("systemctl start writer");
    int program = start_last_words(WRITER);
    WAIT_INSIDE(WRITER "systemctl --user show profd -p NFileDescriptorStore | grep =3");
    RUN_INSIDE(WRITER "systemctl --user restart profd");
    hear_last_words(program);
    assert_last_words_stored(WRITER, program);
    RUN_INSIDE("test -s /home/writer/.local/state/profd/profd.db");
    cr_assert_str_eq(property("ActiveState"), "inactive");
}

/* What the package's postinst does, on a machine whose view.sock is a socket as it was in 0.1.0. */
Test(systemd, an_upgrade_moves_the_socket_for_questions_and_loses_nothing) {
    boot();
    RUN_INSIDE(
        "mkdir /mnt/system/profd-view.socket.d && systemctl stop profd-view.socket && printf "
        "'[Socket]\\nListenStream=\\nListenStream=/run/profd/view.sock\\nSymlinks=\\n"
        "RemoveOnStop=no\\n' >/mnt/system/profd-view.socket.d/old.conf && "
        "systemctl daemon-reload && systemctl start profd-view.socket && "
        "test -S /run/profd/view.sock && test ! -L /run/profd/view.sock");
    int program = start_last_words(WRITER);
    wait_for_property("NFileDescriptorStore", "3");
    RUN_INSIDE("rm -r /mnt/system/profd-view.socket.d && systemctl daemon-reload && "
               "systemctl try-restart profd-view.socket profd.service");
    cr_assert_str_eq(RUN_INSIDE("find /run/profd -type s"), "/run/profd/record.sock");
    cr_assert_str_eq(property("NFileDescriptorStore"), "3");
    hear_last_words(program);
    assert_last_words_stored(READER, program);
}
