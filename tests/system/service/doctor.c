#include "common.h"

SYSTEM_SUITE(doctor);

/* Requires exactly these "level:code" findings, and the exit status that goes with them. */
static const char *expect_of(const char *command, const char *findings) {
    struct outcome outcome = run("%s --format csv >found; status=$?; tail -n +2 found | cut -d, "
                                 "-f1,2 | tr , : | xargs; exit $status",
                                 command);
    cr_assert_str_eq(outcome.out, text("%s\n", findings), "not %s:\n%s%s", findings,
                     read_file("found"), outcome.err);
    cr_assert_eq(outcome.status, strstr(findings, "problem") != NULL);
    return read_file("found");
}

static const char *expect(pid_t pid, const char *findings) {
    return expect_of(text("profctl doctor %d", pid), findings);
}

Test(doctor, without_a_pid_it_checks_the_daemon_and_the_shell) {
    assert_contains(expect_of("profctl doctor", "problem:no_daemon"), "profd &");
    start_daemon();
    expect_of("profctl doctor", "ok:daemon ok:reachable");
    expect_of("PROFD_ENABLE=0 profctl doctor", "problem:disabled ok:daemon");
    assert_contains(expect_of("PROFD_MEMORY=lots profctl doctor",
                              "warning:bad_variable ok:daemon ok:reachable"),
                    "PROFD_MEMORY must be");
    expect_of("mkdir far && ln -s ../run/view.sock far && PROFD_DIR=far profctl doctor",
              "problem:viewers_only ok:daemon");
    assert_contains(run("profctl doctor server").err, "takes a process id");
    assert_contains(run_ok("profctl doctor"), "A program started from here: no problems\n");
}

Test(doctor, it_does_not_hang_with_a_daemon_that_does) {
    pid_t daemon = start_daemon();
    kill(daemon, SIGSTOP);
    wait_until("grep -q '^State:.T' /proc/%d/status", daemon);
    expect_of("profctl doctor --timeout 100ms", "problem:daemon_silent ok:reachable");
    kill(daemon, SIGCONT);
    expect_of("profctl doctor", "ok:daemon ok:reachable");
    /* More viewers than it serves. */
    start("/usr/bin/python3 -S -c 'import signal, socket; held = [socket.socket(socket.AF_UNIX) "
          "for _ in "
          "range(512)]; [s.connect(\"run/view.sock\") for s in held]; open(\"held\", \"w\"); "
          "signal.pause()'");
    wait_until("test -e held");
    assert_contains(expect_of("profctl doctor", "problem:daemon_error ok:reachable"),
                    "too many viewers");
}

Test(doctor, a_program_that_records_may_still_be_out_of_sight) {
    start_daemon();
    pid_t first = start_idler("idler 3");
    assert_contains(expect(first, "ok:recording"), "run 1: 3 zones");
    pid_t silenced = start_idler("PROFD_OFF=wor* idler 3");
    assert_contains(expect(silenced, "problem:switched_off ok:recording"), "wor*");
    assert_contains(expect(first, "warning:older_run ok:recording"), "--run 1");
    finish(first, SIGKILL);
    assert_contains(expect(first, "ok:ended"), "profctl query --run 1");
    expect(INT32_MAX, "problem:no_process");
}

Test(doctor, a_program_whose_main_thread_has_exited_is_still_running) {
    start_daemon();
    assert_contains(expect(start_idler("idler 3 orphaned"), "ok:recording"), "run 1: 3 zones");
    cr_assert_str_eq(string(row_at(ask("runs"), 0), "command"), "idler 3 orphaned");
    wait_until("profctl plots --format json | jq -e '.rows[] | select(.name == \"process.rss\")'");
    expect(start_idler("idler 0 orphaned"), "problem:no_events");
    expect(start_idler("PROFD_ENABLE=0 idler 1 orphaned"), "problem:disabled");
    start_idler("LD_PRELOAD=$BUILD/client/libprofclient.so.0 ASAN_OPTIONS=verify_asan_link_order=0"
                " idler-functions 1 orphaned");
    wait_until("profctl query --format json | jq -e '.rows[] | select(.name == \"idle\")'");
}

Test(doctor, it_knows_how_a_program_was_built) {
    start_daemon();
    pid_t shell = start_idler("sh -c 'idler 1; true'");
    assert_contains(expect(shell, "problem:not_linked warning:child_records"),
                    text("pid %d", child_of(shell)));
    expect(start_idler("idler-functions 1"), "problem:functions_not_linked");
    expect(start_idler("idler-static 0"), "problem:no_events");
    pid_t quiet = start_idler("idler 0");
    expect(quiet, "problem:no_events");
    kill(quiet, SIGSTOP);
    wait_until("grep -q '^State:.T' /proc/%d/status", quiet);
    expect(quiet, "problem:stopped");
}

Test(doctor, it_follows_a_program_to_the_wrong_daemon_or_to_none) {
    pid_t early = start_idler("idler 1");
    expect(early, "problem:no_daemon");
    pid_t daemon = start_daemon();
    expect(early, "problem:no_events");
    expect(start_idler("PROFD_ENABLE=0 idler 1"), "problem:disabled");
    expect(start_idler(text("PROFD_DIR=/%0100d idler 1", 0)), "problem:folder_too_long");
    assert_contains(expect(start_idler("PROFD_DIR=elsewhere idler 1"), "problem:wrong_folder"),
                    text("PROFD_DIR=%s.", getenv("PROFD_DIR")));

    start("profd --dir profd --db other.db --ready-fd 3 3>other");
    wait_until("test -s other && chmod 700 profd");
    assert_contains(expect(start_idler("-u PROFD_DIR idler 1"), "problem:other_daemon"),
                    text("PROFD_DIR=%s/profd profctl", run_ok("pwd")));
    if (access("/run/profd", F_OK) != 0) {
        run_ok("chmod 777 profd");
        expect(start_idler("-u PROFD_DIR idler 1"), "problem:folder_not_private");
    }

    pid_t sleeper = start_idler("idler 1");
    finish(daemon, SIGTERM);
    start_daemon();
    expect(sleeper, "problem:not_rejoined");
}

Test(doctor, it_finds_the_limit_that_keeps_a_program_from_joining) {
    start_daemon();
    expect(start_idler("prlimit --fsize=262143 idler 1"), "problem:file_size_limit");
    expect(start_idler("prlimit --fsize=262144 idler 1"), "ok:recording");
    expect(start_idler("prlimit --nofile=80 idler 1 crowded"), "problem:open_files_limit");
    expect(start_idler("idler 1 filtered"), "problem:refused warning:seccomp");
    if (!harness_is_sanitized())
        expect(start_idler("prlimit --as=3600000 idler 1"), "problem:address_limit");
}

Test(doctor, it_gives_the_daemons_reasons) {
    start_daemon_with("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                      "LD_PRELOAD=$BUILD/tests/programs/daemon/faulty-disk.so");
    pid_t newer = start("forger newer-arena"), broken = start("forger wild-head");
    finish(newer, 0);
    finish(broken, 0);
    assert_contains(expect(newer, "problem:refused"), "upgrade profd");
    expect(broken, "problem:cut_off");
    expect_of("profctl doctor", "warning:refusals ok:daemon ok:reachable");
    run_ok("touch disk-full");
    pid_t program = start_idler("idler 1");
    assert_contains(expect(program, "problem:store_error ok:joined"), "disk is full");
}

Test(doctor, it_sees_with_another_users_eyes) {
    require_root();
    share_programs("idler profctl");
    start_daemon();
    pid_t mine = start_idler("idler 1");
    assert_contains(expect_of(text(AS_NOBODY "./profctl doctor %d", mine),
                              "problem:no_access problem:cannot_inspect"),
                    "belongs to root");
    pid_t theirs = start_idler(AS_NOBODY "./idler 1");
    expect_of(text(AS_NOBODY "./profctl doctor %d", theirs), "problem:no_access ok:joined");
    run_ok("chmod 700 run");
    assert_contains(expect(start_idler(AS_NOBODY "./idler 1"), "problem:no_permission"),
                    text("uid 65534, which the mode of %s shuts out", getenv("PROFD_DIR")));
    run_ok("cp \"$(command -v idler-static)\" . && chgrp 65534 idler-static && chmod g+s "
           "idler-static");
    if (access("/run/profd", F_OK) != 0 && access("/tmp/profd-0", F_OK) != 0 &&
        run("findmnt -no OPTIONS -T . | grep nosuid").status != 0)
        expect(start_idler("./idler-static 1"), "problem:set_uid");
}

Test(doctor, it_looks_into_containers) {
    require_namespaces();
    pid_t daemon = start_daemon();
    const char *container = "-u PROFD_DIR unshare --mount --pid --kill-child --mount-proc sh -c "
                            "'mount -t tmpfs none /run && mkdir /run/profd &&";
    pid_t bare = child_of(start_idler(text("%s exec idler 1'", container)));
    assert_contains(expect(bare, "problem:not_mounted"), "sees no socket in /run/profd");
    pid_t sound =
        child_of(start_idler(text("%s mount --bind run /run/profd && exec idler 1'", container)));
    expect(sound, "ok:recording");
    assert_contains(run("profctl doctor 1 --format csv").out, text("recording as pid %d", sound));
    expect_of(text("nsenter -a -t %d env -u PROFD_DIR profctl doctor 1", sound), "ok:recording");

    pid_t by_file = child_of(
        start_idler(text("%s cd run && touch /run/profd/record.sock && mount --bind record.sock "
                         "/run/profd/record.sock && exec idler 1'",
                         container)));
    finish(daemon, SIGKILL);
    start_daemon();
    expect(by_file, "problem:stale_mount");
}
