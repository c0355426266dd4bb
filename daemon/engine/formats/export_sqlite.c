/* Each SQL view as a plain table, for tools that load no extension. */
#include "formats/export.h"

#include "base/map.h"
#include "store/sql_views.h"

#include <errno.h>

#define EXPORT_APPLICATION_ID 1886545528 /* "prfx" */

DEFINE_CLEANUP(sqlite3 *, sqlite3_close_v2)

struct copy {
    struct sink sink;
    sqlite3 *handle;
    sqlite3_stmt *insert;
    GString *columns, *places;
};

static bool recognises(const char *path) {
    CLEANUP(sqlite3_close_v2) sqlite3 *handle = NULL;
    sqlite3_stmt *statement = NULL;
    bool ours =
        sqlite3_open_v2(path, &handle, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(handle, "PRAGMA application_id", -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW &&
        sqlite3_column_int(statement, 0) == EXPORT_APPLICATION_ID;
    sqlite3_finalize(statement);
    return ours;
}

/* The rows are those of PRAGMA table_info. A column without a type is a computed number. */
static int take_columns(struct sink *sink, const struct table *table, bool last) {
    enum { NAME = 1, TYPE };
    (void)last;
    struct copy *copy = (struct copy *)sink;
    for (size_t row = 0; row < table_rows(table); row++) {
        const char *name = table_cell(table, row, NAME)->text,
                   *type = table_cell(table, row, TYPE)->text;
        g_string_append_printf(copy->columns, "%s\"%s\" %s", copy->columns->len ? ", " : "", name,
                               type[0]                      ? type
                               : strcmp(name, "value") == 0 ? "NUMERIC"
                                                            : "INTEGER");
        g_string_append(copy->places, copy->places->len ? ", ?" : "?");
    }
    return 0;
}

static int take_rows(struct sink *sink, const struct table *table, bool last) {
    (void)last;
    sqlite3_stmt *insert = ((struct copy *)sink)->insert;
    for (size_t row = 0; row < table_rows(table); row++) {
        for (guint column = 0; column < table->columns->len; column++) {
            const struct cell *cell = table_cell(table, row, column);
            if (cell->type == CELL_TEXT)
                sqlite3_bind_text(insert, (int)column + 1, cell->text, -1, SQLITE_STATIC);
            else if (cell->type == CELL_REAL)
                sqlite3_bind_double(insert, (int)column + 1, cell->real);
            else if (cell->type == CELL_NULL)
                sqlite3_bind_null(insert, (int)column + 1);
            else
                sqlite3_bind_int64(insert, (int)column + 1, cell->integer);
        }
        sqlite3_step(insert);
        if (sqlite3_reset(insert) != SQLITE_OK)
            return -EIO;
    }
    return 0;
}

static int fail(sqlite3 *handle, struct error *err) {
    return error_set(err, -EIO, "cannot write the export: %s", sqlite3_errmsg(handle));
}

static int64_t ask(const struct export_source *source, struct copy *copy, const char *sql,
                   GPtrArray *notes, struct error *err) {
    CLEANUP(table_free) struct table *table = table_new(&copy->sink);
    int result = source->ask_sql(source, sql, table, err);
    if (table->failure || (result >= 0 && table_finish(table) < 0))
        return fail(copy->handle, err);
    POINTERS_FOR_EACH(const char, note, table->notes)
        if (g_str_has_prefix(note, "Inexact") &&
            !g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
            g_ptr_array_add(notes, g_strdup(note));
    return result < 0 ? result : table->rows_added;
}

static int64_t copy_view(const struct export_source *source, sqlite3 *handle, const char *view,
                         GPtrArray *notes, struct error *err) {
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    struct copy copy = {{take_columns}, handle, NULL, columns, places};
    g_autofree char *describe = g_strdup_printf("PRAGMA table_info(%s)", view);
    int64_t rows = ask(source, &copy, describe, notes, err);
    if (rows < 0)
        return rows;
    g_autofree char *create = g_strdup_printf("CREATE TABLE %s (%s)", view, columns->str);
    g_autofree char *insert = g_strdup_printf("INSERT INTO %s VALUES (%s)", view, places->str);
    if (sqlite3_exec(handle, create, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(handle, insert, -1, &copy.insert, NULL) != SQLITE_OK)
        return fail(handle, err);
    g_autofree char *select = g_strdup_printf("SELECT * FROM %s", view);
    copy.sink.take = take_rows;
    rows = ask(source, &copy, select, notes, err);
    sqlite3_finalize(copy.insert);
    return rows;
}

static int64_t write_file(const struct export_source *source, const char *path, GPtrArray *notes,
                          struct error *err) {
    CLEANUP(sqlite3_close_v2) sqlite3 *handle = NULL;
    /* A file that fails is thrown away, so it needs no journal. */
    if (sqlite3_open(path, &handle) != SQLITE_OK ||
        sqlite3_exec(handle,
                     "PRAGMA journal_mode = OFF; PRAGMA application_id = " G_STRINGIFY(
                         EXPORT_APPLICATION_ID) "; BEGIN",
                     NULL, NULL, NULL) != SQLITE_OK)
        return fail(handle, err);
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    for (const char *const *name = sql_stored_views; *name; name++)
        g_ptr_array_add(views, (void *)*name);
    for (const struct view *view = sql_views; view->name; view++)
        g_ptr_array_add(views, (void *)view->name);
    int64_t total = 0;
    POINTERS_FOR_EACH(const char, view, views) {
        int64_t rows = copy_view(source, handle, view, notes, err);
        if (rows < 0)
            return rows;
        total += rows;
    }
    return sqlite3_exec(handle, "COMMIT", NULL, NULL, NULL) == SQLITE_OK ? total
                                                                         : fail(handle, err);
}

const struct exporter exporter_sqlite = {"sqlite", recognises, write_file};
