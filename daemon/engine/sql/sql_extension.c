/* The views as a loadable extension, for the sqlite3 shell, Python and any other host. */
#include "sql/sql_views.h"
#include "store/db/schema.h"

SQLITE_EXTENSION_INIT1

/* A store of an earlier format lacks some tables. The host may forbid or drop the temporary ones of
 * migration.h, so each gets an empty virtual table, which SQLite uses only if no table has its
 * name. */
static int connect_empty(sqlite3 *handle, void *addition, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)argc, (void)argv, (void)message;
    const struct schema_addition *added = addition;
    g_autofree char *sql = g_strconcat("CREATE TABLE x ", added->definition, NULL);
    int result = sqlite3_declare_vtab(handle, sql);
    *out = result == SQLITE_OK ? g_new0(sqlite3_vtab, 1) : NULL;
    return result;
}

static int disconnect_empty(sqlite3_vtab *table) {
    g_free(table);
    return SQLITE_OK;
}

static int plan_empty(sqlite3_vtab *table, sqlite3_index_info *plan) {
    (void)table;
    plan->estimatedCost = 1;
    return SQLITE_OK;
}

static int open_empty(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    (void)table;
    *out = g_new0(sqlite3_vtab_cursor, 1);
    return SQLITE_OK;
}

static int close_empty(sqlite3_vtab_cursor *cursor) {
    g_free(cursor);
    return SQLITE_OK;
}

static int filter_empty(sqlite3_vtab_cursor *cursor, int number, const char *text, int argc,
                        sqlite3_value **argv) {
    (void)cursor, (void)number, (void)text, (void)argc, (void)argv;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    (void)cursor;
    return true;
}

static const sqlite3_module empty_table = {.xConnect = connect_empty,
                                           .xBestIndex = plan_empty,
                                           .xDisconnect = disconnect_empty,
                                           .xOpen = open_empty,
                                           .xClose = close_empty,
                                           .xFilter = filter_empty,
                                           .xEof = is_at_end};

__attribute__((visibility("default"))) int sqlite3_profd_init(sqlite3 *handle, char **message,
                                                              const sqlite3_api_routines *api);

int sqlite3_profd_init(sqlite3 *handle, char **message, const sqlite3_api_routines *api) {
    (void)message;
    SQLITE_EXTENSION_INIT2(api)
    for (const struct schema_addition *added = schema_additions; added->name; added++)
        if (g_str_equal(added->type, "TABLE"))
            sqlite3_create_module(handle, added->name, &empty_table, (void *)added);
    return sql_views_register(handle, NULL);
}
