/* Each SQL view as a plain table, for tools that load no extension. */
#include "export/export.h"

#include "base/map.h"
#include "query/answers.h"
#include "sql/sql_views.h"
#include "store/read/stored_views.h"

#include <errno.h>

DEFINE_CLEANUP(sqlite3 *, sqlite3_close_v2)

enum { PROGRESS_EVERY = 1 << 16 };

struct copy {
    struct sink sink;
    sqlite3 *handle;
    sqlite3_stmt *insert;
    GString *columns, *places;
    const struct export_job *job;
    /* `zones` is the number of rows to expect, for the slow view `zones`; else 0. */
    int64_t rows, zones;
};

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
    struct copy *copy = (struct copy *)sink;
    sqlite3_stmt *insert = copy->insert;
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
        if (++copy->rows % PROGRESS_EVERY == 0 && copy->zones && copy->job->show_progress)
            copy->job->show_progress((double)copy->rows / (double)copy->zones);
        sqlite3_step(insert);
        if (sqlite3_reset(insert) != SQLITE_OK)
            return -EIO;
    }
    return 0;
}

static int fail(sqlite3 *handle, struct error *err) {
    return error_set(err, -EIO, "cannot write the export: %s", sqlite3_errmsg(handle));
}

/* Each query gets a connection of its own, as it would from a viewer. */
static int ask(const struct export_job *job, struct copy *copy, const char *sql,
               struct error *err) {
    const struct catalog *catalog = job->catalog;
    struct question question = {
        .kind = &question_sql, .filter = catalog->filter, .sql = sql, .timeout_ns = INT64_MAX};
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, catalog->database->path, err));
    CLEANUP(table_free) struct table *table = table_new(&copy->sink);
    int result = question_answer(&question, database, table, NULL, NULL, err);
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        if (note->severity == NOTE_INEXACT &&
            (note->code == NOTE_DAMAGED || note->code == NOTE_TRIMMED))
            table_add_note(job->report, note);
    return table->failure || (result >= 0 && table_finish(table) < 0) ? fail(copy->handle, err)
                                                                      : result;
}

static int copy_view(const struct export_job *job, sqlite3 *handle, const char *view,
                     struct error *err) {
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    struct copy copy = {{take_columns}, handle, NULL, columns, places, job};
    if (strcmp(view, "zones") == 0)
        POINTERS_FOR_EACH(const struct process, process, job->catalog->processes)
            copy.zones += process->zones;
    g_autofree char *describe = g_strdup_printf("PRAGMA table_info(%s)", view);
    TRY(ask(job, &copy, describe, err));
    g_autofree char *create = g_strdup_printf("CREATE TABLE %s (%s)", view, columns->str);
    g_autofree char *insert = g_strdup_printf("INSERT INTO %s VALUES (%s)", view, places->str);
    if (sqlite3_exec(handle, create, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(handle, insert, -1, &copy.insert, NULL) != SQLITE_OK)
        return fail(handle, err);
    g_autofree char *select = g_strdup_printf("SELECT * FROM %s", view);
    copy.sink.take = take_rows;
    int result = ask(job, &copy, select, err);
    sqlite3_finalize(copy.insert);
    return result;
}

static int write_file(struct export_job *job, struct error *err) {
    CLEANUP(sqlite3_close_v2) sqlite3 *handle = NULL;
    /* A file that fails is thrown away, so it needs no journal. */
    const char *start = "PRAGMA journal_mode = OFF;"
                        "PRAGMA application_id = " G_STRINGIFY(EXPORT_APPLICATION_ID) "; BEGIN";
    if (sqlite3_open(job->output->draft_path, &handle) != SQLITE_OK ||
        sqlite3_exec(handle, start, NULL, NULL, NULL) != SQLITE_OK)
        return fail(handle, err);
    for (const char *const *name = stored_view_names; *name; name++)
        TRY(copy_view(job, handle, *name, err));
    for (const struct view *view = sql_views(); view->name; view++)
        TRY(copy_view(job, handle, view->name, err));
    return sqlite3_exec(handle, "COMMIT", NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(handle, err);
}

const struct exporter exporter_sqlite = {
    .name = "sqlite",
    .summary = "each SQL view as a plain table",
    .write = write_file,
    .needs_a_file = true,
};
