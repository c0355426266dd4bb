#include "harness.h"

SYSTEM_SUITE(documented_views);

Test(documented_views, it_lists_every_sql_view_with_the_columns_that_it_has) {
    run_ok("profctl record -o run.profd -- ten-rounds && profctl export --db run.profd --format "
           "sqlite "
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
            listed = text("run,pid,tid,name,%s,process_key,thread_key,thread,file,line,category",
                          listed);
        cr_expect_str_eq(listed, actual);
    }
}
