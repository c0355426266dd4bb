#include "store/db/migration.h"

#include <assert.h>
#include <errno.h>

const char *const migrations[] = {NULL};
static_assert(G_N_ELEMENTS(migrations) == STORE_VERSION, "each format needs a way in");

static int64_t format_of(struct database *database) {
    return EXECUTE(database, "PRAGMA user_version");
}

static bool is_behind(struct database *database, const char *const *scripts) {
    return format_of(database) <= (int64_t)g_strv_length((char **)scripts);
}

int migration_apply(struct database *database, const char *const *scripts, struct error *err) {
    if (!is_behind(database, scripts))
        return 0;
    database_begin_writing(database);
    while (is_behind(database, scripts) && !database->failure) {
        int format = (int)format_of(database);
        g_autofree char *script =
            g_strdup_printf("%s; PRAGMA user_version = %d", scripts[format - 1], format + 1);
        if (sqlite3_exec(database->handle, script, NULL, NULL, NULL) != SQLITE_OK)
            database->failure =
                error_set(&database->error, -EIO, "cannot upgrade %s from store format %d: %s",
                          database->path, format, sqlite3_errmsg(database->handle));
    }
    return database_commit(database, err);
}

int migration_apply_to_copy(struct database *database, const char *const *scripts,
                            struct error *err) {
    if (!is_behind(database, scripts))
        return 0;
    if (database->borrowed)
        return error_set(err, -EPROTONOSUPPORT,
                         "%s has an earlier store format; `profctl export --all --format profd` "
                         "makes a copy that this extension reads",
                         database->path);
    /* No name: SQLite deletes it when it is closed. */
    sqlite3 *copy;
    int result = sqlite3_open("", &copy);
    sqlite3_backup *backup =
        result == SQLITE_OK ? sqlite3_backup_init(copy, "main", database->handle, "main") : NULL;
    result = backup ? sqlite3_backup_step(backup, -1) : SQLITE_NOMEM;
    sqlite3_backup_finish(backup);
    g_hash_table_remove_all(database->statements);
    sqlite3_close(database->handle);
    database->handle = copy;
    if (result != SQLITE_DONE)
        return error_set(err, -EIO, "cannot copy %s to upgrade it: %s", database->path,
                         sqlite3_errstr(result));
    return migration_apply(database, scripts, err);
}
