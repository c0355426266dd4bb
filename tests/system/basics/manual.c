#include "harness.h"

SYSTEM_SUITE(manual);

Test(manual, the_readmes_program_is_recorded_and_ranked) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized library cannot be linked into a plain program");
    run_ok("sed -n '/^```c$/,/^```$/p' $SOURCE/README.md | grep -v '^```' >app.c &&"
           " cc -Wall -Wextra -Werror -I$SOURCE/include app.c $BUILD/client/libprofclient.a &&"
           " profctl record -o run.profd -- ./a.out");
    assert_integer(row_named(ask("query --db run.profd --top 20"), "physics"), "count", 1000);
}

Test(manual, it_lists_every_sql_view_with_the_columns_that_it_has) {
    run_ok("profctl record -o run.profd -- town && profctl export --db run.profd --format sqlite "
           "-o plain.db");
    g_auto(GStrv) views =
        g_strsplit(run_ok("sqlite3 plain.db 'SELECT name FROM sqlite_schema'"), "\n", -1);
    cr_assert_gt(g_strv_length(views), 10);
    for (char **view = views; *view; view++) {
        const char *listed =
            run_ok("grep '^| `%s` |' $SOURCE/docs/sql.md | cut -d'|' -f3 | tr -d '` '", *view);
        const char *actual = run_ok(
            "sqlite3 plain.db \"SELECT group_concat(name) FROM pragma_table_info('%s')\"", *view);
        if (!g_str_has_prefix(listed, "run,"))
            listed =
                text("run,pid,tid,name,%s,process,thread,thread_name,file,line,category", listed);
        cr_expect_str_eq(listed, actual);
    }
}

Test(manual, its_join_of_two_event_views_runs) {
    run_ok("profctl record -o run.profd -- every-kind");
    const char *query =
        "sed -n '/WITH slow/,/^$/p' $SOURCE/docs/sql.md | sed 's/update/step/; s/2e7/0/'";
    cr_assert_str_eq(string(row_at(ask("sql --db run.profd \"$(%s)\"", query), 0), "text"),
                     "3 left");
}
