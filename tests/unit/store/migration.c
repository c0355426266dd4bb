#include "stream.h"

#include "store/db/schema.h"

#include <criterion/criterion.h>
#include <errno.h>

/* Returns the number of tables and views that it took away. */
static int turn_into_format_1(struct database *database) {
    int count = 0;
    for (const struct schema_addition *added = schema_additions; added->name; added++, count++) {
        g_autofree char *sql = g_strdup_printf("DROP %s %s", added->type, added->name);
        cr_assert_eq(sqlite3_exec(database->handle, sql, NULL, NULL, NULL), SQLITE_OK);
    }
    EXECUTE(database, "PRAGMA user_version = 1");
    return count;
}

static char *schema_of(struct database *database) {
    QUERY(row, database,
          "SELECT group_concat(sql) FROM (SELECT sql FROM main.sqlite_schema ORDER BY name)");
    cr_assert(rows_next(&row));
    return g_strdup(rows_text(&row, 0));
}

Test(migration, an_upgraded_store_has_the_schema_of_a_new_one) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){21, 500, 3, 40});
    g_autofree char *fresh = schema_of(stream->database);
    cr_assert_gt(turn_into_format_1(stream->database), 0);
    CLEANUP(database_free) struct database *writer = NULL;
    struct error err;
    cr_assert_eq(database_open_for_writing(&writer, stream->database->path, &err), 0, "%s",
                 err.text);
    g_autofree char *upgraded = schema_of(writer);
    cr_assert_str_eq(upgraded, fresh);
    cr_assert_eq(EXECUTE(writer, "PRAGMA user_version"), STORE_VERSION);
    cr_assert_eq(EXECUTE(writer, "SELECT count(*) FROM temp.sqlite_schema"), 0);
}

Test(migration, a_reader_of_format_1_sees_the_new_tables_once_a_writer_has_added_them) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){22, 500, 3, 40});
    const char *path = stream->database->path, *count = "SELECT count(*) FROM extract";
    turn_into_format_1(stream->database);
    CLEANUP(database_free) struct database *reader = NULL;
    CLEANUP(database_free) struct database *writer = NULL;
    struct error err;
    cr_assert_eq(database_open_for_reading(&reader, path, &err), 0, "%s", err.text);
    cr_assert_eq(EXECUTE(reader, count), 0);
    cr_assert_eq(EXECUTE(reader, "PRAGMA user_version"), 1);
    cr_assert_eq(database_open_for_writing(&writer, path, &err), 0, "%s", err.text);
    EXECUTE(writer, "INSERT INTO extract VALUES (1, 1, 0, x'')");
    cr_assert_eq(EXECUTE(reader, count), 1);
    cr_assert_eq(database_check(reader, &err), 0, "%s", err.text);
}

Test(migration, a_writer_that_had_to_wait_drops_its_stand_ins_if_another_has_upgraded_the_file) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){23, 500, 3, 40});
    const char *path = stream->database->path;
    turn_into_format_1(stream->database);
    CLEANUP(database_free) struct database *waiting = NULL;
    CLEANUP(database_free) struct database *other = NULL;
    struct error err;
    cr_assert_eq(database_open_unprepared(&waiting, path, &err), 0, "%s", err.text);
    database_set_locked_out(waiting, true);
    database_take_write_lock(stream->database);
    cr_assert_eq(database_prepare(waiting, &err), -EBUSY);
    EXECUTE(stream->database, "ROLLBACK");
    cr_assert_eq(database_open_for_writing(&other, path, &err), 0, "%s", err.text);
    cr_assert_eq(database_prepare(waiting, &err), 0, "%s", err.text);
    EXECUTE(waiting, "INSERT INTO extract VALUES (1, 1, 0, x'')");
    cr_assert_eq(EXECUTE(other, "SELECT count(*) FROM extract"), 1);
}
