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
    bool has_stand_ins; /* see migration.h */
    bool has_no_writer; /* so what it lists as running was left by a killed daemon */
    GHashTable *statements;
    int failure;
    struct error error;

    int64_t followed_store; /* a reader's store id, or 0 */
    int open_rows;

    int patience_ms;  /* for another process's lock */
    bool is_prepared; /* for writing, by database_prepare() */
    bool has_checkpointer;
    bool is_locked_out; /* by another process; until a write begins again, it hardly waits */
    enum { WRITING_NOT, WRITING_ANYTHING, WRITING_REMOVAL, WRITING_WITHOUT_JOURNAL } writing;
    bool has_met_damage;
    /* If set, a write transaction fails with what it returns. -ENOSPC lets removals through. */
    int (*allow_writing)(void *owner, struct error *err);
    void *owner;
};

/* Never changes the file. Refuses one that is no store, or is newer than this program. */
int database_open_for_reading(struct database **out, const char *path, struct error *err);
/* Reads the file alone, whatever is in its WAL, and takes no lock. */
int database_open_without_wal(struct database **out, const char *path, struct error *err);
/* Creates the store if the file is missing or empty, and upgrades one of an earlier format. */
int database_open_for_writing(struct database **out, const char *path, struct error *err);
/* The same in two steps. The second may be tried again: it fails with -EBUSY while another process
 * has a transaction open on a store that has no WAL, and with -ENOSPC if there is no room for one.
 * Meanwhile the store can be read. */
int database_open_unprepared(struct database **out, const char *path, struct error *err);
int database_prepare(struct database *database, struct error *err);
/* Closes a writer's file, and opens the one that has its path now, unprepared. */
int database_reopen(struct database *database, struct error *err);
/* Closing will then neither move the WAL into the file, nor delete what has the WAL's name. */
void database_keep_wal(struct database *database);
/* Whether its file has been deleted, or another has its path. */
bool database_has_moved(struct database *database);
/* Uses a connection that someone else opened and will close. */
int database_borrow(struct database **out, sqlite3 *handle, struct error *err);
/* Without its WAL it is one file, which opens in a read-only folder. Readers may prevent that. */
void database_make_portable(struct database *database);
void database_free(struct database *database);
DEFINE_CLEANUP(struct database *, database_free)

/* Returns and forgets the first error since the last check. */
int database_check(struct database *database, struct error *err);
void database_fail(struct database *database);
void database_set_locked_out(struct database *database, bool is_locked_out);

struct database_size {
    int64_t used, free; /* bytes of the file, were its log moved into it */
};

struct database_size database_size(struct database *database);

struct value {
    enum { VALUE_NULL, VALUE_INTEGER, VALUE_TEXT, VALUE_BLOB } type;
    int64_t integer; /* or a blob's length */
    const void *data;
};

#define INTEGER(number) ((struct value){.type = VALUE_INTEGER, .integer = (int64_t)(number)})
#define TEXT(string) ((struct value){.type = VALUE_TEXT, .data = (string)})
#define BLOB(bytes)                                                                                \
    ((struct value){.type = VALUE_BLOB, .integer = (int64_t)(bytes).length, .data = (bytes).data})

/* A statement being stepped. @sql must be a literal, since its address finds it prepared. */
struct rows {
    struct database *database;
    sqlite3_stmt *statement;
};

struct rows rows_start(struct database *database, const char *sql, const struct value *values,
                       size_t n_values);
bool rows_next(struct rows *rows);
/* Like rows_next(), but a torn page sets *@torn and is no error: one blob need not hide the rest.
 */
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

int64_t rows_integer(const struct rows *rows, int column);
bool rows_is_null(const struct rows *rows, int column);
/* These two are good until the next step. A NULL reads as empty. */
const char *rows_text(const struct rows *rows, int column);
struct reader rows_blob(const struct rows *rows, int column);

/* Reads between these two see one state of the store. They nest. */
void database_begin_reading(struct database *database);
void database_end_reading(struct database *database);
/* Each of these needs a database_commit(), even if it fails. Ctrl-Z waits until then. */
void database_begin_writing(struct database *database);
/* For a transaction that makes room, and so may use the last of it. */
void database_begin_removing(struct database *database);
/* The last resort of a removal on a full disk. It needs no room, but a kill or a power cut during
 * its commit may damage the store. It fails if anybody else has the store open. */
void database_begin_without_journal(struct database *database);
/* Commits, or rolls back and returns the first error. */
int database_commit(struct database *database, struct error *err);
