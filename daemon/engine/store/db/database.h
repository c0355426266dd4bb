/* database.h: an open store and short ways to run SQL on it. One thread at a time uses a database.
 * Errors are sticky: after one, statements do nothing until database_check() reports it, so a run
 * of them needs one check.
 *
 * The daemon may put a copy of the store in its place (storage/store_copy.h). A database that was
 * opened for reading moves to the copy by itself, between transactions, so its handle may change.
 * If another store has taken that place, it fails with -ESTALE.
 */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

#ifdef PROFD_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

enum { STORE_VERSION = 2, STORE_APPLICATION_ID = 0x70726664 };

struct database {
    sqlite3 *handle;
    char *path;
    char *real_path; /* without symbolic links: the WAL's name starts with it */
    bool borrowed, is_for_writing;
    int64_t outdated_schema; /* its number of rows, if the file needs an upgrade; else 0 */
    bool has_no_writer; /* so processes that it lists as running were left by a killed daemon */
    GHashTable *statements;
    int failure;
    struct error error;

    int64_t followed_store; /* for a reader, the id of the store that it opened; else 0 */
    int open_rows;

    int patience_ms;  /* how long to wait for another process's lock */
    bool is_prepared; /* for writing, by database_prepare() */
    bool has_checkpointer;
    bool is_locked_out; /* another process has the lock; waits are brief until a write succeeds */
    enum { WRITING_NOT, WRITING_ANYTHING, WRITING_REMOVAL, WRITING_WITHOUT_JOURNAL } writing;
    bool has_met_damage;
    /* If set, it is called before each write transaction, which fails if it returns an error. After
     * -ENOSPC, transactions that remove data are still allowed. */
    int (*allow_writing)(void *owner, struct error *err);
    void *owner;
};

/* Never changes the file. Refuses a file that is not a store, or whose format is newer than this
 * program. */
int database_open_for_reading(struct database **out, const char *path, struct error *err);
/* Reads the file alone, whatever is in its WAL, and takes no lock. */
int database_open_without_wal(struct database **out, const char *path, struct error *err);
/* Creates the store if the file is missing or empty, and upgrades one of an earlier format. */
int database_open_for_writing(struct database **out, const char *path, struct error *err);
/* database_open_for_writing() in two steps, between which the store can be read. database_prepare()
 * may be retried. It fails with -EBUSY while another process has a transaction open on a store that
 * has no WAL, and with -ENOSPC if there is no room for a WAL. */
int database_open_unprepared(struct database **out, const char *path, struct error *err);
int database_prepare(struct database *database, struct error *err);
/* Closes a writer's file, and opens the file that now has the same path. The database is then
 * unprepared. */
int database_reopen(struct database *database, struct error *err);
/* After this call, closing the database neither checkpoints the WAL nor deletes the file that has
 * the WAL's name. */
void database_keep_wal(struct database *database);
/* Whether the database's file has been deleted, or its path now leads to another file. */
bool database_has_moved(struct database *database);
/* An empty store in a file that has no name, and goes when it is closed. */
int database_open_temporary(struct database **out, struct error *err);
/* Uses a connection that someone else opened and will close. */
int database_borrow(struct database **out, sqlite3 *handle, struct error *err);
/* Takes the store out of WAL mode, so that it is one file, which can be opened in a read-only
 * folder. That may fail if others are reading it. */
void database_make_portable(struct database *database);
void database_free(struct database *database);
DEFINE_CLEANUP(struct database *, database_free)

/* Returns and forgets the first error since the last check. */
int database_check(struct database *database, struct error *err);
void database_fail(struct database *database);
void database_set_locked_out(struct database *database, bool is_locked_out);

struct database_size {
    int64_t used, free; /* bytes of the file, as it would be after a checkpoint */
};

struct database_size database_size(struct database *database);
/* The highest id that "run", "process" or "chunk" has ever given out, or 0. */
int64_t database_last_id(struct database *database, const char *table);

struct value {
    enum { VALUE_NULL, VALUE_INTEGER, VALUE_TEXT, VALUE_BLOB } type;
    int64_t integer; /* or a blob's length */
    const void *data;
};

#define INTEGER(number) ((struct value){.type = VALUE_INTEGER, .integer = (int64_t)(number)})
#define TEXT(string) ((struct value){.type = VALUE_TEXT, .data = (string)})
#define BLOB(bytes)                                                                                \
    ((struct value){.type = VALUE_BLOB, .integer = (int64_t)(bytes).length, .data = (bytes).data})

/* A statement that is being stepped. @sql must be a literal, because its address is the key to the
 * cache of prepared statements. */
struct rows {
    struct database *database;
    sqlite3_stmt *statement;
};

struct rows rows_start(struct database *database, const char *sql, const struct value *values,
                       size_t n_values);
bool rows_next(struct rows *rows);
/* Like rows_next(), but a corrupt page sets *@torn instead of failing, so that one bad blob does
 * not hide the rest of the store. */
bool rows_next_unless_torn(struct rows *rows, bool *torn);
void rows_finish(struct rows *rows);

#define VALUES_(...)                                                                               \
    (const struct value[]){{0}, __VA_ARGS__} + 1,                                                  \
        sizeof((const struct value[]){{0}, __VA_ARGS__}) / sizeof(struct value) - 1
/* Declares @name, a query that is reset when it goes out of scope. */
#define QUERY(name, database, sql, ...)                                                            \
    __attribute__((cleanup(rows_finish))) struct rows name =                                       \
        rows_start(database, sql, VALUES_(__VA_ARGS__))
/* Runs a statement to its end, and yields the first column of its first row, or 0. */
#define EXECUTE(database, sql, ...) rows_execute(rows_start(database, sql, VALUES_(__VA_ARGS__)))
int64_t rows_execute(struct rows rows);
/* For several statements, or SQL that is no literal. */
void database_run_script(struct database *database, const char *script);

int64_t rows_integer(const struct rows *rows, int column);
bool rows_is_null(const struct rows *rows, int column);
/* These two are good until the next step. A NULL reads as empty. */
const char *rows_text(const struct rows *rows, int column);
struct reader rows_blob(const struct rows *rows, int column);

/* Reads between these two see one state of the store. They nest. */
void database_begin_reading(struct database *database);
void database_end_reading(struct database *database);
/* Each database_begin_* call below needs a database_commit(), even if it fails. Ctrl-Z is deferred
 * until then. */
void database_begin_writing(struct database *database);
/* For a transaction that frees disk space, and so may use the last of it. */
void database_begin_removing(struct database *database);
/* The last resort of a removal on a full disk. It needs no room, but a kill or a power cut during
 * its commit may damage the store. It fails if anybody else has the store open. */
void database_begin_without_journal(struct database *database);
/* Only starts a transaction that keeps other writers out, with none of the checks above. */
void database_take_write_lock(struct database *database);
/* Commits, or rolls back and returns the first error. */
int database_commit(struct database *database, struct error *err);
