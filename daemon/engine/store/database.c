#include "store/database.h"

#include "base/map.h"
#include "store/lock.h"
#include "store/migration.h"
#include "store/schema.h"

#include <errno.h>
#include <sys/stat.h>

enum { BUSY_TIMEOUT_MS = 5000, PORTABLE_TIMEOUT_MS = 250 };

static void statement_free(void *statement) {
    sqlite3_finalize(statement);
}

static struct database *database_new(const char *path) {
    struct database *database = g_new0(struct database, 1);
    database->path = g_strdup(path);
    database->statements = map_new(statement_free);
    return database;
}

void database_free(struct database *database) {
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    if (!database->borrowed)
        sqlite3_close(database->handle);
    g_free(database->path);
    g_free(database);
}

void database_fail(struct database *database) {
    if (database->failure)
        return;
    int code = sqlite3_errcode(database->handle);
    if (code == SQLITE_NOTADB)
        database->failure =
            error_set(&database->error, -EINVAL, "%s is not a profd store", database->path);
    else
        database->failure = error_set(&database->error, code == SQLITE_FULL ? -ENOSPC : -EIO,
                                      "%s: %s", database->path, sqlite3_errmsg(database->handle));
}

int database_check(struct database *database, struct error *err) {
    int failure = database->failure;
    if (failure)
        *err = database->error;
    database->failure = 0;
    return failure;
}

static int check_version(struct database *database, struct error *err) {
    int64_t application = EXECUTE(database, "PRAGMA application_id");
    int64_t version = EXECUTE(database, "PRAGMA user_version");
    TRY(database_check(database, err));
    if (application != STORE_APPLICATION_ID || version < 1)
        return error_set(err, -EINVAL, "%s is not a profd store", database->path);
    if (version > STORE_VERSION)
        return error_set(
            err, -EPROTONOSUPPORT,
            "%s has store format %lld, and this profd reads up to format %d; upgrade profd",
            database->path, (long long)version, STORE_VERSION);
    return 0;
}

static int open_handle(struct database *database, int flags, struct error *err) {
    /* A plain name such as "file:x" or ":memory:" means something else to SQLite. */
    g_autofree char *path = g_canonicalize_filename(database->path, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_set(err, -EINVAL, "%s is not a profd store: it is no regular file",
                         database->path);
    if (sqlite3_open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return error_set(err, -EIO, "cannot open %s: %s", database->path,
                         g_strerror(sqlite3_system_errno(database->handle)));
    sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
    return 0;
}

int database_open_for_reading(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new(path);
    TRY(open_handle(database, SQLITE_OPEN_READONLY, err));
    /* What SQLite advises for a file, and for SQL, that come from somebody else. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    TRY(check_version(database, err));
    TRY(migration_apply_to_copy(database, migrations, err));
    *out = STEAL(database);
    return 0;
}

/* A store at rest has no WAL, and then SQLite lets nobody write while anybody reads. */
static int check_not_held(struct database *database, struct error *err) {
    bool is_held = database->failure && sqlite3_errcode(database->handle) == SQLITE_BUSY;
    pid_t holder = is_held ? lock_find_reader(database->path) : 0;
    if (holder)
        return error_set(err, -EIO,
                         "cannot write %s while pid %d has a transaction open on it; end that, and "
                         "try again",
                         database->path, holder);
    return database_check(database, err);
}

int database_open_for_writing(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new(path);
    TRY(open_handle(database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err));
    struct stat status;
    /* A file of one byte counts as an empty database, and is somebody's. */
    if (EXECUTE(database, "PRAGMA page_count") == 0 && !database->failure &&
        stat(path, &status) == 0 && status.st_size == 0)
        schema_create(database);
    TRY(check_not_held(database, err));
    TRY(check_version(database, err));
    if (sqlite3_db_readonly(database->handle, "main"))
        return error_set(err, -EACCES, "cannot write %s: %s", path, g_strerror(EACCES));
    EXECUTE(database, "PRAGMA journal_mode = WAL");
    TRY(check_not_held(database, err));
    /* A commit does not fsync: a power cut may lose the last ones, never the file. */
    EXECUTE(database, "PRAGMA synchronous = NORMAL");
    /* Debian's default writes zeros over what is deleted, which would double retention's I/O. */
    EXECUTE(database, "PRAGMA secure_delete = FAST");
    TRY(migration_apply(database, migrations, err));
    TRY(database_check(database, err));
    *out = STEAL(database);
    return 0;
}

void database_make_portable(struct database *database) {
    sqlite3_busy_timeout(database->handle, PORTABLE_TIMEOUT_MS);
    sqlite3_exec(database->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
}

int database_borrow(struct database **out, sqlite3 *handle, struct error *err) {
    const char *path = sqlite3_db_filename(handle, "main");
    CLEANUP(database_free)
    struct database *database = database_new(path && *path ? path : "this database");
    database->handle = handle;
    database->borrowed = true;
    TRY(check_version(database, err));
    TRY(migration_apply_to_copy(database, migrations, err));
    *out = STEAL(database);
    return 0;
}

struct database_size database_size(struct database *database) {
    int64_t page = EXECUTE(database, "PRAGMA page_size");
    int64_t free_pages = EXECUTE(database, "PRAGMA freelist_count");
    return (struct database_size){(EXECUTE(database, "PRAGMA page_count") - free_pages) * page,
                                  free_pages * page};
}

static int bind_value(sqlite3_stmt *statement, int place, const struct value *value) {
    switch (value->type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, place, value->data, -1, SQLITE_STATIC);
    case VALUE_BLOB:
        return sqlite3_bind_blob64(statement, place, value->data, (uint64_t)value->integer,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

struct rows rows_start(struct database *database, const char *sql, const struct value *values,
                       size_t n_values) {
    struct rows rows = {database, NULL};
    if (database->failure)
        return rows;
    sqlite3_stmt *statement = map_get(database->statements, (uintptr_t)sql);
    if (!statement &&
        sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK) {
        database_fail(database);
        return rows;
    }
    if (!map_get(database->statements, (uintptr_t)sql))
        map_set(database->statements, (uintptr_t)sql, statement);
    for (size_t i = 0; i < n_values; i++)
        if (bind_value(statement, (int)i + 1, &values[i]) != SQLITE_OK)
            database_fail(database);
    rows.statement = statement;
    return rows;
}

bool rows_next(struct rows *rows) {
    if (!rows->statement || rows->database->failure)
        return false;
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        database_fail(rows->database);
    if (result != SQLITE_ROW)
        rows_finish(rows);
    return result == SQLITE_ROW;
}

bool rows_next_unless_torn(struct rows *rows, bool *torn) {
    struct database *database = rows->database;
    bool failed_before = database->failure, found = rows_next(rows);
    *torn =
        !failed_before && database->failure && sqlite3_errcode(database->handle) == SQLITE_CORRUPT;
    if (*torn)
        database->failure = 0;
    return found;
}

void rows_finish(struct rows *rows) {
    if (rows->statement)
        sqlite3_reset(rows->statement);
    rows->statement = NULL;
}

int64_t rows_execute(struct rows rows) {
    int64_t first = rows_next(&rows) ? rows_integer(&rows, 0) : 0;
    while (rows_next(&rows))
        continue;
    rows_finish(&rows);
    return first;
}

int64_t rows_integer(const struct rows *rows, int column) {
    return sqlite3_column_int64(rows->statement, column);
}

bool rows_is_null(const struct rows *rows, int column) {
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
}

const char *rows_text(const struct rows *rows, int column) {
    const unsigned char *text = sqlite3_column_text(rows->statement, column);
    return text ? (const char *)text : "";
}

struct reader rows_blob(const struct rows *rows, int column) {
    const void *data = sqlite3_column_blob(rows->statement, column);
    return reader_of(data, (size_t)sqlite3_column_bytes(rows->statement, column));
}

/* A borrowed connection is inside its owner's statement, which holds the transaction. */
void database_begin_reading(struct database *database) {
    if (!database->borrowed)
        sqlite3_exec(database->handle, "SAVEPOINT reading", NULL, NULL, NULL);
}

void database_end_reading(struct database *database) {
    if (!database->borrowed)
        sqlite3_exec(database->handle, "RELEASE reading", NULL, NULL, NULL);
}

void database_begin_writing(struct database *database) {
    EXECUTE(database, "BEGIN IMMEDIATE");
}

int database_commit(struct database *database, struct error *err) {
    EXECUTE(database, "COMMIT");
    if (database->failure && !sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    return database_check(database, err);
}
