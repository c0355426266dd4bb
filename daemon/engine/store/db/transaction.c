/* The write transactions of database.h. */
#include "store/db/database.h"

#include "base/suspension.h"
#include "store/db/disk.h"
#include "store/db/migration.h"

#include <errno.h>
#include <signal.h>

void database_take_write_lock(struct database *database) {
    EXECUTE(database, "BEGIN IMMEDIATE");
}

static void begin(struct database *database) {
    suspension_defer();
    if (database->allow_writing && !database->failure)
        database->failure = database->allow_writing(database->owner, &database->error);
    if (database->failure == -ENOSPC && database->writing != WRITING_ANYTHING)
        database->failure = 0;
    /* On a nearly full disk, checkpoint first. The WAL then restarts, and the transaction has all
     * of the WAL's reserved room. */
    if (!database->failure && database->is_prepared &&
        disk_room(database->real_path).free < DISK_LITTLE_BYTES)
        sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    database_take_write_lock(database);
    if (!database->failure && database->is_locked_out)
        database_set_locked_out(database, false);
}

void database_begin_writing(struct database *database) {
    database->writing = WRITING_ANYTHING;
    begin(database);
}

void database_begin_removing(struct database *database) {
    database->writing = WRITING_REMOVAL;
    begin(database);
}

void database_begin_without_journal(struct database *database) {
    if (!database->failure && database->is_prepared)
        database->failure = database_reopen(database, &database->error);
    if (!database->failure)
        database->failure = disk_remove_wal(database->real_path, &database->error);
    EXECUTE(database, "PRAGMA secure_delete = FAST");
    /* So that nothing reaches the file before the commit. */
    EXECUTE(database, "PRAGMA cache_spill = OFF");
    EXECUTE(database, "PRAGMA journal_mode = MEMORY");
    migration_add_stand_ins(database);
    database->writing = WRITING_WITHOUT_JOURNAL;
    begin(database);
}

static void end(struct database *database) {
    EXECUTE(database, "COMMIT");
    if (database->failure && database->handle && !sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
}

static void end_without_journal(struct database *database) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    end(database);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sqlite3_exec(database->handle, "PRAGMA journal_mode = DELETE; PRAGMA cache_spill = ON", NULL,
                 NULL, NULL);
}

/* Reserves room for the next checkpoint. Without that room the WAL could never restart, and then
 * nothing could be deleted either. */
static void reserve_room(struct database *database) {
    int64_t bytes = EXECUTE(database, "PRAGMA page_count") * EXECUTE(database, "PRAGMA page_size");
    if (!database->failure && !disk_reserve_store(database->real_path, bytes))
        database->failure =
            error_set(&database->error, -ENOSPC, "%s: the disk is full", database->path);
}

int database_commit(struct database *database, struct error *err) {
    if (database->writing == WRITING_ANYTHING && database->is_prepared)
        reserve_room(database);
    if (database->writing == WRITING_WITHOUT_JOURNAL)
        end_without_journal(database);
    else
        end(database);
    if (database->writing != WRITING_NOT)
        suspension_allow();
    database->writing = WRITING_NOT;
    return database_check(database, err);
}
