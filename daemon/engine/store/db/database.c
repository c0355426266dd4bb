#include "store/db/database.h"

#include "base/map.h"
#include "base/procfs.h"
#include "base/suspension.h"
#include "store/db/disk.h"
#include "store/db/file_lock.h"
#include "store/db/migration.h"
#include "store/db/schema.h"

#include <errno.h>
#include <sys/stat.h>

enum { USUAL_PATIENCE_MS = 5000, LOCKED_OUT_PATIENCE_MS = 20, PORTABLE_PATIENCE_MS = 250 };
enum { QUICK_TRIES = 10, LOCK_PAUSE_MS = 10, STOP_CHECK_MS = 100 };

static void statement_free(void *statement) {
    sqlite3_finalize(statement);
}

static struct database *database_new(const char *path) {
    struct database *database = g_new0(struct database, 1);
    database->path = g_strdup(path);
    database->statements = map_new(statement_free);
    return database;
}

/* The last connection to close a store checkpoints its WAL, under a lock that keeps all others out.
 * So do not let Ctrl-Z stop it there. */
static void close_handle(struct database *database) {
    g_hash_table_remove_all(database->statements);
    suspension_defer();
    if (!database->borrowed)
        sqlite3_close(STEAL(database->handle));
    suspension_allow();
}

void database_free(struct database *database) {
    if (!database)
        return;
    close_handle(database);
    g_hash_table_unref(database->statements);
    g_free(database->path);
    g_free(database->real_path);
    g_free(database);
}

/* Returns whether SQLite should try again. */
static int wait_for_lock(void *data, int tries) {
    struct database *database = data;
    int waited_ms = MAX(tries - QUICK_TRIES, 0) * LOCK_PAUSE_MS;
    if (waited_ms >= database->patience_ms || database_has_moved(database))
        return false;
    if (database->is_for_writing && waited_ms > 0 && waited_ms % STOP_CHECK_MS == 0) {
        pid_t import = file_lock_find_writing_import(database->path);
        if (import && g_ascii_toupper(procfs_state((uint32_t)import)) == 'T')
            return false;
    }
    sqlite3_sleep(tries < QUICK_TRIES ? 1 : LOCK_PAUSE_MS);
    return true;
}

void database_set_locked_out(struct database *database, bool is_locked_out) {
    database->is_locked_out = is_locked_out;
    database->patience_ms = is_locked_out ? LOCKED_OUT_PATIENCE_MS : USUAL_PATIENCE_MS;
}

/* In a store without a WAL, a reader also blocks writers. */
static int name_lock_holder(struct database *database) {
    pid_t pid = file_lock_find_writer(database->path);
    g_autofree char *holder = file_lock_describe_holder(
        pid || database->is_prepared ? pid : file_lock_find_reader(database->path));
    database_set_locked_out(database, true);
    return error_set(&database->error, -EBUSY, "%s is locked: %s has a transaction open on it",
                     database->path, holder);
}

static bool is_disk_full(sqlite3 *handle) {
    int code = sqlite3_errcode(handle), cause = sqlite3_system_errno(handle);
    return code == SQLITE_FULL || ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
                                   (cause == ENOSPC || cause == EDQUOT));
}

void database_fail(struct database *database) {
    if (database->failure)
        return;
    int code = sqlite3_errcode(database->handle);
    struct error *err = &database->error;
    database->has_met_damage |= code == SQLITE_NOTADB || code == SQLITE_CORRUPT;
    if (code == SQLITE_NOTADB)
        database->failure = error_set(err, -EINVAL, "%s is not a profd store", database->path);
    else if (code == SQLITE_BUSY && database->is_for_writing)
        database->failure = name_lock_holder(database);
    else if (is_disk_full(database->handle))
        database->failure = error_set(err, -ENOSPC, "%s: the disk is full", database->path);
    else
        database->failure =
            error_set(err, -EIO, "%s: %s", database->path, sqlite3_errmsg(database->handle));
}

void database_run_script(struct database *database, const char *script) {
    if (!database->failure && sqlite3_exec(database->handle, script, NULL, NULL, NULL) != SQLITE_OK)
        database_fail(database);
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

/* @parameters are those of an SQLite URI. */
static int open_handle(struct database *database, int flags, const char *parameters,
                       struct error *err) {
    g_autofree char *path = g_canonicalize_filename(database->path, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_set(err, -EINVAL, "%s is not a profd store: it is no regular file",
                         database->path);
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat("file://", escaped, parameters, NULL);
    if (sqlite3_open_v2(uri, &database->handle, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI,
                        NULL) != SQLITE_OK)
        return error_set(err, -EIO, "cannot open %s: %s", database->path,
                         g_strerror(sqlite3_system_errno(database->handle)));
    g_free(database->real_path);
    database->real_path = g_strdup(sqlite3_db_filename(database->handle, "main"));
    sqlite3_busy_handler(database->handle, wait_for_lock, database);
    database_set_locked_out(database, false);
    return 0;
}

bool database_has_moved(struct database *database) {
    int has_moved = 0;
    if (database->handle)
        sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}

static int open_reader(struct database *database, const char *parameters, struct error *err) {
    close_handle(database);
    TRY(open_handle(database, SQLITE_OPEN_READONLY, parameters, err));
    /* SQLite's recommended settings for untrusted files and untrusted SQL. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    /* The first connection to read a WAL builds its index, under the write lock. So do not let
     * Ctrl-Z stop it there. */
    suspension_defer();
    int result = check_version(database, err);
    if (result == 0)
        migration_add_stand_ins(database);
    suspension_allow();
    return result ?: database_check(database, err);
}

int database_open_for_reading(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new(path);
    int result = open_reader(database, "", err);
    if (database_has_moved(database))
        result = open_reader(database, "", err);
    /* With no room for the WAL's index, SQLite can keep that in memory. */
    if (result == -ENOSPC)
        result = open_reader(database, "?readonly_shm=1", err);
    TRY(result);
    database->followed_store = EXECUTE(database, "SELECT id FROM store");
    database->failure = 0; /* a damaged `store` table must not hide the rest */
    *out = STEAL(database);
    return 0;
}

int database_open_without_wal(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new(path);
    TRY(open_reader(database, "?immutable=1", err));
    *out = STEAL(database);
    return 0;
}

static bool is_idle(struct database *database) {
    if (database->open_rows || !sqlite3_get_autocommit(database->handle))
        return false;
    for (sqlite3_stmt *statement = NULL;
         (statement = sqlite3_next_stmt(database->handle, statement));)
        if (sqlite3_stmt_busy(statement))
            return false;
    return true;
}

static bool is_outdated(struct database *database) {
    int64_t id = database->followed_store;
    database->followed_store =
        0; /* so that the question about the format does not come back here */
    bool outdated = database_has_moved(database) || migration_has_happened(database);
    database->followed_store = id;
    return outdated;
}

static void follow_to_copy(struct database *database) {
    if (!database->followed_store || database->failure || !is_idle(database) ||
        !is_outdated(database))
        return;
    CLEANUP(database_free) struct database *copy = NULL;
    if (database_open_for_reading(&copy, database->path, &(struct error){0}) < 0)
        return;
    int64_t id = database->followed_store;
    database->followed_store = 0; /* so that this statement stays on the old file */
    /* A restored backup has the same id, but would reuse row numbers that we have seen. A true copy
     * has used at least as many numbers. */
    const char *rows_ever = "SELECT sum(seq) FROM sqlite_sequence";
    bool is_copy = copy->followed_store == id &&
                   EXECUTE(copy, rows_ever) >= EXECUTE(database, rows_ever) && !database->failure;
    database->followed_store = id;
    if (!is_copy) {
        database->failure =
            error_set(&database->error, -ESTALE,
                      "%s was deleted or replaced meanwhile; start again", database->path);
        return;
    }
    close_handle(database);
    g_hash_table_remove_all(copy->statements);
    database->handle = STEAL(copy->handle);
    database->outdated_schema = copy->outdated_schema;
    sqlite3_busy_handler(database->handle, wait_for_lock, database);
}

void database_keep_wal(struct database *database) {
    if (database->handle)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

int database_reopen(struct database *database, struct error *err) {
    close_handle(database);
    database->is_prepared = database->has_met_damage = false;
    database->failure = 0;
    /* Without a WAL, the store can be read with no room at all. If this fails, SQLite will say what
     * is wrong. */
    g_autofree char *real_path = realpath(database->path, NULL);
    suspension_defer();
    if (real_path && disk_room(real_path).free < DISK_MIN_BYTES &&
        disk_remove_wal(real_path, err) == -EIO)
        log_line("%s", err->text);
    suspension_allow();
    return open_handle(database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "", err);
}

int database_open_unprepared(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new(path);
    database->is_for_writing = true;
    TRY(database_reopen(database, err));
    *out = STEAL(database);
    return 0;
}

static int prepare(struct database *database, struct error *err) {
    struct stat status;
    /* SQLite takes a one-byte file for an empty database, but that file is somebody's data. Create
     * the schema only if the size is 0. */
    if (EXECUTE(database, "PRAGMA page_count") == 0 && !database->failure &&
        stat(database->path, &status) == 0 && status.st_size == 0)
        schema_create(database);
    TRY(check_version(database, err));
    migration_add_stand_ins(database);
    if (sqlite3_db_readonly(database->handle, "main"))
        return error_set(err, -EACCES, "cannot write %s: %s", database->path, g_strerror(EACCES));
    /* Debian's default writes zeros over what is deleted, which would double retention's I/O. */
    EXECUTE(database, "PRAGMA secure_delete = FAST");
    if (disk_room(database->real_path).free < DISK_MIN_BYTES &&
        !disk_file_bytes(database->real_path, "-shm"))
        return error_set(err, -ENOSPC, "%s: the disk is full", database->path);
    EXECUTE(database, "PRAGMA journal_mode = WAL");
    /* A commit does not fsync. A power cut may lose the last commits, but cannot damage the
     * file. */
    EXECUTE(database, "PRAGMA synchronous = NORMAL");
    TRY(database_check(database, err));
    TRY(migration_apply(database, err));
    return database_check(database, err);
}

int database_prepare(struct database *database, struct error *err) {
    suspension_defer();
    int result = prepare(database, err);
    suspension_allow();
    database->is_prepared = result == 0;
    return result;
}

int database_open_for_writing(struct database **out, const char *path, struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_unprepared(&database, path, err));
    TRY(database_prepare(database, err));
    *out = STEAL(database);
    return 0;
}

void database_make_portable(struct database *database) {
    if (!database->is_prepared || database_has_moved(database))
        return;
    /* SQLite does not wait for the lock that this needs, so try again. */
    database->patience_ms = 0;
    suspension_defer();
    int result, waited_ms = 0;
    while ((result = sqlite3_exec(database->handle, "PRAGMA journal_mode = DELETE", NULL, NULL,
                                  NULL)) == SQLITE_BUSY &&
           waited_ms < PORTABLE_PATIENCE_MS)
        waited_ms += sqlite3_sleep(LOCK_PAUSE_MS);
    /* A reader cannot checkpoint when it closes, so a copy of the file would lack the last commits.
     */
    if (result == SQLITE_BUSY)
        sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    suspension_allow();
}

int database_open_temporary(struct database **out, struct error *err) {
    CLEANUP(database_free) struct database *database = database_new("a temporary file");
    if (sqlite3_open("", &database->handle) != SQLITE_OK)
        database_fail(database);
    schema_create(database);
    TRY(database_check(database, err));
    *out = STEAL(database);
    return 0;
}

int database_borrow(struct database **out, sqlite3 *handle, struct error *err) {
    const char *path = sqlite3_db_filename(handle, "main");
    CLEANUP(database_free)
    struct database *database = database_new(path && *path ? path : "this database");
    database->handle = handle;
    database->borrowed = true;
    TRY(check_version(database, err));
    *out = STEAL(database);
    return 0;
}

int64_t database_last_id(struct database *database, const char *table) {
    return EXECUTE(database, "SELECT seq FROM sqlite_sequence WHERE name = ?", TEXT(table));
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
    follow_to_copy(database);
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
    database->open_rows++;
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
    if (*torn) {
        database->failure = 0;
        database->has_met_damage = false;
    }
    return found;
}

void rows_finish(struct rows *rows) {
    if (!rows->statement)
        return;
    sqlite3_reset(STEAL(rows->statement));
    rows->database->open_rows--;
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
    follow_to_copy(database);
    if (!database->borrowed)
        sqlite3_exec(database->handle, "SAVEPOINT reading", NULL, NULL, NULL);
}

void database_end_reading(struct database *database) {
    if (!database->borrowed)
        sqlite3_exec(database->handle, "RELEASE reading", NULL, NULL, NULL);
}
