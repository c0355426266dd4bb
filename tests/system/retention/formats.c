/* What earlier versions wrote, kept under frozen/ by freeze-formats, must read as it did then. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(formats);

static char **frozen_folders(void) {
    return g_strsplit(run_ok("ls -d $SOURCE/tests/system/retention/frozen/*"), "\n", -1);
}

/* Rows may have gained keys since. */
static void assert_same_answers(const char *folder, const char *name) {
    g_auto(GStrv) questions =
        g_strsplit(run_ok("jq -r .question %s/%s.answers", folder, name), "\n", -1);
    cr_assert_gt(g_strv_length(questions), 10);
    g_autoptr(GString) script = g_string_new(NULL);
    for (char **question = questions; *question; question++)
        g_string_append_printf(script, "profctl %s --db store.db --format json;", *question);
    const char *changed = run_ok(
        "{ %s } | jq -sr --slurpfile old %s/%s.answers '[$old, .] | transpose[] | .[0] as $was |"
        " select(.[1] | {lost, exact, rows: [.rows[]? |"
        " with_entries(select(.key | in($was.rows[0] // {})))]} != ($was | del(.question))) |"
        " $was.question'",
        script->str, folder, name);
    cr_assert_str_empty(changed, "%s gives other answers to:\n%s", folder, changed);
}

Test(formats, each_frozen_store_reads_unchanged_and_takes_new_runs) {
    g_auto(GStrv) folders = frozen_folders();
    for (char **folder = folders; *folder; folder++) {
        run_ok("gunzip <%s/store.profd.gz >store.db", *folder);
        assert_same_answers(*folder, "store");
        run_ok("gunzip <%s/store.profd.gz | cmp - store.db", *folder);
        cr_assert_eq(finish(start_daemon(), SIGTERM), 0);
        assert_same_answers(*folder, "store");
        run_ok("profctl record -o store.db -- fill-store rounds=7");
        assert_integer(row_named(ask("query --db store.db"), "round"), "count", 7);
    }
}

/* `unpin` is the quickest command that writes, and it changes no row here. */
Test(formats, an_upgrade_that_is_killed_at_any_write_loses_nothing) {
    const char *folder = "$SOURCE/tests/system/retention/frozen/1";
    const char *rows = "sqlite3 store.db 'PRAGMA integrity_check' .dump |"
                       " grep -e '^ok$' -e ^INSERT | md5sum";
    run_ok("gunzip <%s/store.profd.gz >store.db", folder);
    const char *before = run_ok("%s", rows);
    int kills[3] = {0}; /* by the format that they left */
    for (int write = 1;; write++) {
        run_ok("rm store.db*; gunzip <%s/store.profd.gz >store.db", folder);
        if (run("strace -o /dev/null -e inject=pwrite64:signal=KILL:when=%d"
                " -E ASAN_OPTIONS=detect_leaks=0 profctl unpin --db store.db 1",
                write)
                .status == 0)
            break;
        cr_assert_lt(write, 200);
        cr_assert_str_eq(run_ok("%s", rows), before, "killed at write %d", write);
        int64_t format =
            g_ascii_strtoll(run_ok("sqlite3 store.db 'PRAGMA user_version'"), NULL, 10);
        assert_between(format, 1, 2);
        kills[format]++;
        run_ok("profctl unpin --db store.db 1");
        cr_assert_str_eq(run_ok("%s", rows), before, "upgraded after a kill at write %d", write);
    }
    cr_assert(kills[1] && kills[2], "the kills must fall on both sides of the commit");
    assert_same_answers(folder, "store");
}

Test(formats, the_sqlite3_extension_reads_format_1_as_it_is) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized extension cannot be loaded into a plain host");
    run_ok("gunzip <$SOURCE/tests/system/retention/frozen/1/store.profd.gz >store.db");
    const char *query = "SELECT count(*) FROM frames";
    const char *count =
        run_ok("profctl sql --all --db store.db --format csv '%s' | tail -n 1", query);
    cr_assert_str_neq(count, "0");
    /* These two settings forbid temporary tables, and drop them. */
    cr_assert_str_eq(
        run_ok("sqlite3 -readonly store.db 'PRAGMA query_only = 1'"
               " \".load $BUILD/daemon/engine/sql/profd\" 'PRAGMA temp_store = MEMORY' '%s'",
               query),
        count);
    run_ok(
        "sqlite3 store.db \".load $BUILD/daemon/engine/sql/profd\" 'SELECT * FROM spans, zones'");
}

Test(formats, each_frozen_clients_hello_and_arena_are_read) {
    g_auto(GStrv) folders = frozen_folders();
    for (char **folder = folders; *folder; folder++) {
        run_ok("rm -f store.db; gunzip <%s/arena.gz >arena", *folder);
        pid_t daemon = start_daemon();
        run_ok("arena-file send arena && profctl status");
        cr_assert_eq(finish(daemon, SIGTERM), 0);
        assert_same_answers(*folder, "arena");
    }
}
