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
        run_ok("profctl record -o store.db -- bulky rounds=7");
        assert_integer(row_named(ask("query --db store.db"), "round"), "count", 7);
    }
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
