#include "storage/storage.h"

#include "base/map.h"
#include "ring/clock.h"
#include "storage/store_copy.h"
#include "storage/store_loss.h"
#include "store/db/disk.h"
#include "store/db/file_lock.h"
#include "store/write/writer.h"

#include <errno.h>
#include <fcntl.h>

#define SECOND_NS INT64_C(1000000000)
/* Most readers are done in less time than a copy takes. */
#define READER_PATIENCE_NS (SECOND_NS / 2)
#define CHECKPOINT_RETRY_NS (SECOND_NS / 5)
#define COPY_RETRY_NS (5 * SECOND_NS)
#define LOSS_IS_RECENT_NS (86400 * SECOND_NS)

enum { MIN_WAL_LIMIT = 8 << 20, USUAL_WAL_LIMIT = 256 << 20 };
/* While a reader is waited for and a copy is made, the WAL may grow to this many times its limit.
 */
enum { WAL_OVERRUN = 2 };

static void let_go_of_files(struct storage *storage) {
    database_keep_wal(storage->database);
    checkpointer_detach(storage->checkpointer);
    store_files_stop(&storage->files);
    storage->must_reopen = true;
    storage->held_up_at = 0;
}

/* Closes the old files that no reader has open any more. The kernel grants a lease only if nobody
 * else has the file open, which is how to tell. */
static void close_old_files(struct storage *storage) {
    if (storage->refusal || clock_now() - storage->looked_at_old_files < SECOND_NS)
        return;
    storage->looked_at_old_files = clock_now();
    file_lock_close_deleted(storage->files.index);
    for (guint i = storage->old_files->len; i-- > 0;) {
        int fd = g_array_index(storage->old_files, int, i);
        if (fcntl(fd, F_SETLEASE, F_WRLCK) == 0 || errno != EAGAIN) {
            close(fd);
            g_array_remove_index_fast(storage->old_files, i);
        }
    }
}

static bool start_copy(struct storage *storage) {
    if (storage->copy)
        return true;
    if (storage->copy_failed_at && clock_now() - storage->copy_failed_at < COPY_RETRY_NS)
        return false;
    int result = store_copy_start(&storage->copy, storage->database->real_path,
                                  storage->files.store, &storage->copy_error);
    storage->copy_failed_at = result < 0 ? clock_now() : 0;
    return result == 0;
}

/* The caller may be holding a write transaction, to keep others from changing the store. This ends
 * it. */
static bool move_to_copy(struct storage *storage, pid_t holder) {
    struct database *database = storage->database;
    int old = start_copy(storage) ? store_copy_finish(storage->copy, &storage->copy_error) : -1;
    if (old < 0 && old != -ESTALE && storage->copy)
        storage->copy_failed_at = clock_now();
    g_clear_pointer(&storage->copy, store_copy_free);
    bool withdraws = old >= 0 && database->is_prepared && !sqlite3_get_autocommit(database->handle);
    if (withdraws)
        soundness_withdraw_views(database);
    sqlite3_exec(database->handle, withdraws ? "COMMIT" : "ROLLBACK", NULL, NULL, NULL);
    database_check(database, &(struct error){0});
    if (old < 0)
        return false;
    g_array_append_val(storage->old_files, old);
    g_autofree char *name = file_lock_describe_holder(holder);
    log_line("%s keeps a transaction open on %s, so the store goes on in a copy of the same name; "
             "the old file takes room until that program closes it",
             name, database->path);
    let_go_of_files(storage);
    return true;
}

/* Takes the write lock first, because another program's commit would be lost in the old file. */
static bool leave_reader(struct storage *storage, pid_t reader) {
    database_take_write_lock(storage->database);
    return database_check(storage->database, &storage->copy_error) == 0 &&
           move_to_copy(storage, reader);
}

static bool has_waited_for_reader(struct storage *storage) {
    if (!storage->held_up_at)
        storage->held_up_at = clock_now();
    return clock_now() - storage->held_up_at > READER_PATIENCE_NS;
}

static int reopen(struct storage *storage, struct error *err) {
    if (storage->must_reopen)
        TRY(database_reopen(storage->database, err));
    storage->must_reopen = false;
    return 0;
}

/* A store that was closed cleanly has no WAL, and SQLite cannot switch to WAL mode while anybody is
 * reading. */
static int prepare(struct storage *storage, struct error *err) {
    struct database *database = storage->database;
    int result = database_prepare(database, err);
    if (result != -EBUSY || !has_waited_for_reader(storage) ||
        !leave_reader(storage, file_lock_find_reader(database->path)))
        return result;
    TRY(reopen(storage, err));
    return database_prepare(database, err);
}

static int make_ready(struct storage *storage, struct error *err) {
    struct database *database = storage->database;
    TRY(reopen(storage, err));
    if (!database->is_prepared)
        TRY(prepare(storage, err));
    if (!database->has_checkpointer) {
        storage->held_up_at = 0;
        TRY(store_files_start(&storage->files, database, err));
        TRY(checkpointer_attach(storage->checkpointer, err));
    }
    if (database->has_no_writer)
        TRY(writer_recover(database, err));
    database->has_no_writer = false;
    return 0;
}

/* The WAL size at which the daemon moves to a copy. Copying a large store takes longer, so it gets
 * a higher limit. But the WAL must not use the disk space that the copy needs. */
static int64_t wal_limit(const struct storage *storage) {
    const char *path = storage->database->real_path;
    int64_t store = disk_file_bytes(path, "");
    int64_t usual =
        storage->cap ? CLAMP(storage->cap / 4, MIN_WAL_LIMIT, USUAL_WAL_LIMIT) : USUAL_WAL_LIMIT;
    int64_t room = disk_room(path).free + disk_file_bytes(path, "-wal");
    return MIN(MAX(usual, store / 8), (room > 2 * store ? room - store : room) / 8);
}

static bool is_wal_held_up(struct storage *storage, int64_t limit) {
    if (storage->files.wal_bytes <= limit)
        return false;
    if (storage->held_up_at && clock_now() - storage->checkpoint_tried_at < CHECKPOINT_RETRY_NS)
        return true;
    storage->checkpoint_tried_at = clock_now();
    return !checkpointer_finish(storage->checkpointer);
}

static int bound_wal(struct storage *storage, struct error *err) {
    /* Finding the limit takes several system calls, and an idle store's WAL does not grow. */
    if (storage->files.wal_bytes == storage->wal_bytes_in_limit && !storage->held_up_at &&
        !storage->copy)
        return 0;
    int64_t limit = wal_limit(storage);
    if (!is_wal_held_up(storage, limit)) {
        storage->held_up_at = 0;
        storage->wal_bytes_in_limit = storage->files.wal_bytes;
        if (storage->copy && store_copy_is_ready(storage->copy))
            g_clear_pointer(&storage->copy, store_copy_free);
        return 0;
    }
    bool is_overrun = storage->files.wal_bytes > WAL_OVERRUN * limit;
    bool is_copying = (has_waited_for_reader(storage) || is_overrun) && start_copy(storage);
    const char *path = storage->database->path;
    pid_t reader = file_lock_find_wal_reader(path);
    if (is_copying && (is_overrun || store_copy_is_ready(storage->copy)) &&
        leave_reader(storage, reader))
        return make_ready(storage, err);
    if (!is_overrun)
        return 0;
    g_autofree char *name = file_lock_describe_holder(reader);
    return error_set(err, -EBUSY,
                     "%s keeps a transaction open on %s, whose WAL may grow no further; %.250s",
                     name, path, storage->copy_error.text);
}

static int refuse_for_fault(const struct storage *storage, struct error *err) {
    return error_set(err, -ESTALE, "another program has deleted or changed %s",
                     storage->database->path);
}

static void note_loss(struct storage *storage, const char *story) {
    struct database *database = storage->database;
    storage->is_new = disk_file_bytes(database->path, "") == 0;
    database->has_no_writer = true;
    storage->losses++;
    storage->lost_at = clock_now();
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_free(storage->loss);
    storage->loss =
        g_strdup_printf("at %s, %s %s; the daemon went on in %s", time, database->path, story,
                        storage->is_new ? "a new store" : "the store found there");
    log_at(LOG_LEVEL_ERROR, "the store was lost: %s", storage->loss);
}

static int mend_fault(struct storage *storage, struct error *err) {
    struct database *database = storage->database;
    struct store_files *files = &storage->files;
    if (!store_files_check(files, database))
        return 0;
    if (!store_loss_wait_for_quiet(files, database))
        return refuse_for_fault(storage, err);
    enum store_fault fault = store_files_check(files, database);
    if (!fault || (fault == STORE_FAULT_DAMAGED && store_files_prove_sound(files, database)))
        return 0;
    g_clear_pointer(&storage->copy, store_copy_free);
    database_keep_wal(database);
    checkpointer_detach(storage->checkpointer);
    g_autoptr(GString) story = g_string_new(NULL);
    struct error why;
    int result = store_loss_get_file(files, database, fault, story, &why);
    if (result < 0)
        return error_set(err, -ESTALE, "%s %s, and %.250s", database->path,
                         story->len ? story->str : "has lost its WAL", why.text);
    let_go_of_files(storage);
    if (story->len)
        note_loss(storage, story->str);
    else
        log_line("the -wal or -shm file of %s was deleted or changed; nothing is lost",
                 database->path);
    return 0;
}

/* If an import is stopped in the middle of a transaction, move to a copy. The import repeats that
 * transaction there when it continues. */
static void leave_stopped_import(struct storage *storage) {
    struct database *database = storage->database;
    pid_t import = database->is_locked_out && database->is_prepared && !storage->must_reopen
                       ? file_lock_find_writing_import(database->path)
                       : 0;
    if (import)
        move_to_copy(storage, import);
}

static int tend(struct storage *storage, struct error *err) {
    TRY(mend_fault(storage, err));
    leave_stopped_import(storage);
    TRY(make_ready(storage, err));
    return bound_wal(storage, err);
}

void storage_tend(struct storage *storage) {
    store_files_forget_changes(&storage->files);
    database_check(storage->database, &(struct error){0});
    storage->refusal = 0; /* allow the writes that the calls below make */
    storage->refusal = tend(storage, &storage->refusal_error);
    close_old_files(storage);
}

static int allow_writing(void *data, struct error *err) {
    struct storage *storage = data;
    if (store_files_check(&storage->files, storage->database) && storage->refusal != -ESTALE)
        return refuse_for_fault(storage, err);
    if (storage->refusal)
        *err = storage->refusal_error;
    return storage->refusal;
}

bool storage_is_taken_up(const struct storage *storage) {
    return !storage->database->has_no_writer;
}

const char *storage_recent_loss(const struct storage *storage) {
    return clock_now() - storage->lost_at < LOSS_IS_RECENT_NS ? storage->loss : NULL;
}

int storage_new(struct storage **out, const char *path, int lock, bool uses_inotify,
                struct error *err) {
    CLEANUP(storage_free) struct storage *storage = g_new(struct storage, 1);
    *storage = (struct storage){.is_new = disk_file_bytes(path, "") == 0,
                                .old_files = g_array_new(FALSE, FALSE, sizeof(int))};
    store_files_init(&storage->files, lock, uses_inotify);
    TRY(database_open_unprepared(&storage->database, path, err));
    struct database *database = storage->database;
    database->has_no_writer = true;
    database->allow_writing = allow_writing;
    database->owner = storage;
    storage->checkpointer = checkpointer_new(database);
    store_copy_remove_stale(database->real_path);
    int64_t deadline = clock_now() + 2 * READER_PATIENCE_NS;
    int result;
    do {
        database_set_locked_out(database, true);
        result = make_ready(storage, err);
    } while (result == -EBUSY && clock_now() < deadline);
    /* A full disk is fatal only for a new store, which has nothing to serve. */
    if (result < 0 && result != -EBUSY && (result != -ENOSPC || storage->is_new))
        return result;
    database_set_locked_out(database, result == -EBUSY);
    storage->refusal = result;
    if (result < 0)
        storage->refusal_error = *err;
    *out = STEAL(storage);
    return 0;
}

void storage_free(struct storage *storage) {
    if (!storage)
        return;
    struct database *database = storage->database;
    store_copy_free(storage->copy);
    bool is_intact =
        database && !storage->must_reopen && !store_files_check(&storage->files, database);
    if (database && !is_intact)
        database_keep_wal(database);
    checkpointer_free(storage->checkpointer);
    if (is_intact)
        database_make_portable(database);
    database_free(database);
    store_files_clear(&storage->files);
    ARRAY_FOR_EACH(const int, fd, storage->old_files)
        close(*fd);
    g_array_unref(storage->old_files);
    g_free(storage->loss);
    g_free(storage);
}
