/* sql: any question that SQL can put, read-only and under a deadline. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/warnings.h"
#include "sql/sql_views.h"
#include "store/read/counts.h"
#include "store/read/stored_views.h"

#include <errno.h>

#define USUAL_TIMEOUT_NS INT64_C(60000000000)
enum { STEPS_BETWEEN_CHECKS = 20000, MAX_VALUE_BYTES = 64 << 20 };

struct guard {
    bool (*interrupted)(void *data);
    void *interrupted_data;
    gint64 deadline_us;
    bool timed_out, denied, reads_run, reads_zones;
};

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

static bool must_stop(void *data) {
    struct guard *guard = data;
    guard->timed_out = g_get_monotonic_time() > guard->deadline_us;
    return guard->timed_out || guard->interrupted(guard->interrupted_data);
}

static int on_progress(void *guard) {
    return must_stop(guard);
}

/* The connection is read-only, but ATTACH and VACUUM INTO would still write other files. */
static int authorize(void *data, int action, const char *first, const char *second,
                     const char *schema, const char *inside_view) {
    (void)schema;
    static const char *const describing[] = {"table_info",      "table_xinfo", "table_list",
                                             "integrity_check", "quick_check", NULL};
    static const char *const identifying[] = {"application_id", "user_version", NULL};
    struct guard *guard = data;
    bool has_second = second;
    /* SQLite's manual allows either to be NULL, whatever the action. */
    first = first ? first : "";
    second = second ? second : "";
    guard->reads_zones |= action == SQLITE_READ && strcmp(first, "zones") == 0;
    guard->reads_run |= action == SQLITE_READ && strcmp(second, "run") == 0 &&
                        !(inside_view && g_strv_contains(stored_view_names, inside_view));
    bool allowed =
        action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
        (action == SQLITE_PRAGMA && g_strv_contains(describing, first)) ||
        (action == SQLITE_PRAGMA && g_strv_contains(identifying, first) && !has_second) ||
        (action == SQLITE_FUNCTION && strcmp(second, "load_extension") != 0 &&
         strcmp(second, "fts3_tokenizer") != 0) ||
        /* SQLite asks this of itself when it first uses a virtual table. */
        (action == SQLITE_UPDATE && strcmp(first, "sqlite_master") == 0);
    guard->denied |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static void add_columns(struct table *table, sqlite3_stmt *statement) {
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        /* JSON would lose one of two columns with the same name. */
        char *key = g_hash_table_contains(used, name) ? g_strdup_printf("%s:%d", name, i + 1)
                                                      : g_strdup(name);
        TABLE_COLUMNS(table, {key, name});
        g_hash_table_add(used, key);
    }
}

static struct cell cell_of(sqlite3_stmt *statement, int column, GPtrArray *owned) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return CELL_INT(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return CELL_DOUBLE(sqlite3_column_double(statement, column));
    case SQLITE_TEXT:
        return CELL_STRING((const char *)sqlite3_column_text(statement, column));
    case SQLITE_BLOB: {
        const uint8_t *bytes = sqlite3_column_blob(statement, column);
        GString *hex = g_string_new(NULL);
        for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
            g_string_append_printf(hex, "%02x", bytes[i]);
        g_ptr_array_add(owned, g_string_free(hex, FALSE));
        return CELL_STRING(owned->pdata[owned->len - 1]);
    }
    default:
        return CELL_NONE;
    }
}

static int run_statement(sqlite3 *handle, const char *sql, struct table *table, struct error *err) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    CLEANUP(sqlite3_finalize) sqlite3_stmt *second = NULL;
    const char *rest;
    if (sqlite3_prepare_v2(handle, sql, -1, &statement, &rest) != SQLITE_OK ||
        sqlite3_prepare_v2(handle, rest, -1, &second, NULL) != SQLITE_OK)
        return error_set(err, -EINVAL, "%s", sqlite3_errmsg(handle));
    if (!statement || second)
        return error_set(err, -EINVAL, "sql takes one statement");
    if (!sqlite3_stmt_readonly(statement))
        return error_set(err, -EROFS, "SQL may only read the store");
    add_columns(table, statement);
    g_autofree struct cell *cells = g_new(struct cell, table->columns->len + 1);
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW && !table->failure) {
        for (guint i = 0; i < table->columns->len; i++)
            cells[i] = cell_of(statement, (int)i, owned);
        table_add_row(table, cells, table->columns->len);
        g_ptr_array_set_size(owned, 0);
    }
    return result == SQLITE_DONE ? 0 : error_set(err, -EINVAL, "%s", sqlite3_errmsg(handle));
}

/* Outside strings, comments and longer quoted names. */
static bool has_word_run(const char *sql) {
    return g_regex_match_simple(
        "(?:'[^']*'|\"(?!run\")[^\"]*\"|--[^\\n]*|/\\*.*?\\*/)(*SKIP)(*FAIL)|\\brun\\b", sql,
        G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0);
}

/* A query that names the column `run` is choosing among runs itself, so it sees them all. A query
 * that reads that column only through `*` does not count. */
static void adjust_sql(const struct question *question, struct database *database,
                       struct filter *filter) {
    struct guard guard = {0};
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    sql_views_register(database->handle, NULL);
    sqlite3_set_authorizer(database->handle, authorize, &guard);
    sqlite3_prepare_v2(database->handle, question->sql ? question->sql : "", -1, &statement, NULL);
    sqlite3_set_authorizer(database->handle, NULL, NULL);
    filter->all_runs |= guard.reads_run && has_word_run(question->sql);
}

static void note_totals(const struct process *process, const struct totals *totals, void *table) {
    warnings_of_totals(process, totals, table);
}

static void prepare_views(struct catalog *catalog, const char *sql, struct table *table) {
    stored_views_narrow(catalog);
    if (strcasestr(sql, "zone_totals"))
        stored_views_count_totals(catalog, note_totals, table);
    if (sql_views_register(catalog->database->handle, catalog) != SQLITE_OK)
        database_fail(catalog->database);
}

static void note_no_rows(struct catalog *catalog, struct table *table) {
    const struct filter *filter = &catalog->filter;
    bool has_others =
        !filter->all_runs && !filter->run && !filter->miss && counts_runs(catalog->database) > 1;
    table_note(table, NOTE_EMPTY, "No rows.%s",
               has_others ? " The store has other runs; --all covers every run." : "");
}

static int answer_sql(struct catalog *catalog, const struct question *question, struct table *table,
                      struct error *err) {
    if (!question->sql)
        return error_set(err, -EINVAL,
                         "sql needs a query, as in `profctl sql 'SELECT * FROM runs'`");
    prepare_views(catalog, question->sql, table);
    TRY(catalog_check(catalog, err));
    sqlite3 *handle = catalog->database->handle;
    int64_t timeout_ns = question->timeout_ns ? question->timeout_ns : USUAL_TIMEOUT_NS;
    struct guard guard = {catalog->status.interrupted, catalog->status.interrupted_data,
                          g_get_monotonic_time() + timeout_ns / 1000};
    catalog->status.interrupted = must_stop;
    catalog->status.interrupted_data = &guard;
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_progress_handler(handle, STEPS_BETWEEN_CHECKS, on_progress, &guard);
    sqlite3_set_authorizer(handle, authorize, &guard);
    int result = run_statement(handle, question->sql, table, err);
    sqlite3_set_authorizer(handle, NULL, NULL);
    sqlite3_progress_handler(handle, 0, NULL, NULL);
    catalog->status.interrupted = guard.interrupted;
    catalog->status.interrupted_data = guard.interrupted_data;
    if (result < 0 && guard.timed_out)
        return error_set(err, -ETIMEDOUT,
                         "the query was stopped after %s; --timeout gives it longer",
                         text_duration(timeout_ns).text);
    if (result < 0 && guard.denied)
        return error_set(err, -EROFS, "SQL may only read the store");
    overhead_note_untraced(catalog, table, guard.reads_zones);
    if (result == 0 && table->rows_added == 0)
        note_no_rows(catalog, table);
    return result;
}

const struct question_kind question_sql = {
    .name = "sql",
    .summary = "run a read-only SQL query; it covers the newest run, unless it names the column "
               "run; the views are zones, spans, frames, plots, messages, "
               "allocations, locks, flows, fiber_switches, pauses, samples, context_switches, "
               "crashes, runs, processes, threads, "
               "sites, zone_totals, losses and untraced",
    .options = OPTIONS_OF_EVENTS "sql timeout",
    .argument = "sql",
    .examples = "profctl sql 'SELECT name, start_ns, duration_ns FROM zones ORDER BY duration_ns "
                "DESC LIMIT 5'\n"
                "profctl sql \"SELECT run, avg(duration_ns) FROM zones WHERE name = 'update' GROUP "
                "BY run\"\n"
                "profctl sql 'PRAGMA table_info(zones)'",
    .adjust = adjust_sql,
    .answer = answer_sql,
    .inexact_after = (1 << LOSS_KINDS) - 1,
};
