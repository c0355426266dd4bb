#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(bad_input);

static void assert_refused(const char *command, int status, const char *cause) {
    struct outcome outcome = run("%s", command);
    cr_assert_eq(outcome.status, status, "status %d from: %s\n%s", outcome.status, command,
                 outcome.err);
    assert_contains(outcome.err, cause);
    cr_assert_eq(strchr(outcome.err, '\n')[1], '\0', "more than one line from %s:\n%s", command,
                 outcome.err);
    cr_assert_str_empty(outcome.out);
}

Test(bad_input, bad_usage_gets_one_line_that_names_it) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *cases[][2] = {
        {"profctl", "command is missing"},
        {"profctl qeury", "'qeury'"},
        {"profctl --db run.profd query", "after a command"},
        {"profctl query --colour", "--colour"},
        {"profctl query -x", "-x"},
        {"profctl query --top", "--top needs a value"},
        {"profctl query --db run.profd --top ten", "'ten'"},
        {"profctl query --db run.profd --top -1", "'-1'"},
        {"profctl query --db run.profd --sort speed", "'speed'"},
        {"profctl query --db run.profd --format xml", "'xml'"},
        {"profctl query --db run.profd --since 5", "unit"},
        {"profctl query --db run.profd --since 2s --until 1s", "later than"},
        {"profctl query --db run.profd --run 9", "no run 9"},
        {"profctl query run.profd", "'run.profd'; name a store with --db"},
        {"profctl tree update", "'update'; see"},
        {"profctl tail --db run.profd --since -1s --until -2s", "later than"},
        {"profctl query", "nothing has been recorded"},
        {"profctl query --db run.profd >/dev/full", "No space left"},
        {"profctl export --db run.profd --format sqlite", "-o FILE"},
        {"profctl rm --db run.profd all", "not 'all'"},
        {"profctl disable physics", "no daemon"},
        {"profd --colour", "--colour"},
        {"profd store.db", "'store.db'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], 2, cases[i][1]);
}

Test(bad_input, record_fails_with_125_before_it_makes_a_file) {
    run_ok("touch plain");
    const char *cases[][2] = {
        {"profctl record -o run.profd", "needs a command"},
        {"profctl record -o run.profd --colour -- ten-rounds", "--colour"},
        {"profctl record -o run.profd -- no-such-program", "no-such-program: command not found"},
        {"profctl record -o run.profd -- ./plain", "Permission denied"},
        {"profctl record -o run.profd -- /", "Is a directory"},
        {"profctl record -o run.profd --min-duration 5 -- ten-rounds", "unit"},
        {"PROFD_MEMORY=lots profctl record -o run.profd -- ten-rounds", "PROFD_MEMORY"},
        {"PROFD_ON_FULL=block profctl record -o run.profd -- ten-rounds", "drop or wait"},
        {"profctl record -o missing/run.profd -- ten-rounds", "missing/run.profd: No such file"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], 125, cases[i][1]);
    cr_assert_str_eq(run_ok("ls"), "plain");
}

Test(bad_input, a_file_that_is_no_store_is_refused_and_left_as_it_was) {
    run_ok("mkdir files && cd files && echo 'my notes, which are long enough to be mistaken for a "
           "header' > notes &&"
           " printf x > byte && sqlite3 other.db 'CREATE TABLE t (x)' && sqlite3 wal.db 'PRAGMA "
           "journal_mode = WAL' &&"
           " cp /bin/sh program");
    const char *before = run_ok("sha256sum files/*");
    const char *names[] = {"notes", "byte", "other.db", "wal.db", "program"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_refused(text("profctl query --db files/%s", names[i]), 2, "is not a profd store");
        assert_refused(text("profctl record -o files/%s -- ten-rounds", names[i]), 125,
                       "is not a profd store");
        assert_refused(text("profd --db files/%s", names[i]), 2, "is not a profd store");
    }
    cr_assert_str_eq(run_ok("sha256sum files/*"), before);
    assert_refused("profctl query --db files", 2, "is not a profd store");
    assert_refused("mkfifo pipe && profctl query --db pipe", 2, "is not a profd store");
    assert_refused("profctl query --db absent", 2, "absent: No such file");
}

Test(bad_input, a_newer_store_is_refused_naming_both_versions) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *ours = run_ok("sqlite3 run.profd 'PRAGMA user_version' 'PRAGMA user_version = 99'");
    const char *before = run_ok("sha256sum run.profd*");
    const char *cause = text("format 99, and this profd reads up to format %s", ours);
    assert_refused("profctl query --db run.profd", 2, cause);
    assert_refused("profctl record -o run.profd -- ten-rounds", 125, cause);
    cr_assert_str_eq(run_ok("sha256sum run.profd*"), before);
}

Test(bad_input, an_unwritable_folder_is_named_and_a_store_in_one_still_reads) {
    /* Without the capability that lets root ignore modes. */
    const char *plainly =
        geteuid() == 0 ? "setpriv --bounding-set -dac_override --inh-caps -dac_override" : "";
    run_ok("mkdir shut && profctl record -o shut/old.profd -- ten-rounds && chmod 555 shut");
    assert_refused(text("%s profctl record -o shut/run.profd -- ten-rounds", plainly), 125,
                   "shut/run.profd: Permission denied");
    assert_refused(text("%s profd --dir shut --db store.db", plainly), 2,
                   "shut: Permission denied");
    assert_contains(run_ok("%s profctl query --db shut/old.profd", plainly), "round");
    run_ok("chmod 755 shut");
}

Test(bad_input, a_socket_that_nobody_serves_is_given_up_on) {
    pid_t daemon = start_daemon();
    kill(daemon, SIGSTOP);
    assert_refused("profctl query", 2, "has not taken the request");
    kill(daemon, SIGCONT);
    run_ok("profctl query");
}

Test(bad_input, a_socket_path_that_is_too_long_is_named) {
    setenv("PROFD_DIR", text("%s/%0120d", run_ok("pwd"), 0), 1);
    assert_refused("profd --db store.db", 2, "too long");
    assert_refused("profctl query", 2, "too long");
    assert_refused("profctl record -- ten-rounds", 125, "too long");
    run_ok("ten-rounds");
    cr_assert_str_empty(run_ok("ls"));
}
