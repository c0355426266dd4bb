#include "import/writer.h"

#include "analysis/index_job.h"
#include "proto/ticks.h"
#include "store/db/disk.h"
#include "store/db/file_lock.h"
#include "store/db/schema.h"
#include "store/retention/removal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* REMOVAL_PAUSE_US, between transactions, lets a waiting daemon take the write lock. */
enum { LOCK_PAUSE_US = 20000, REMOVAL_PAUSE_US = 1000, WRITER_PATIENCE_MS = 60000 };

static int cannot_write(const char *path, struct error *err) {
    return error_set(err, -errno, "cannot write %s: %s", path, g_strerror(errno));
}

int import_writer_check(const char *path, struct error *err) {
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if ((exists && access(path, W_OK) != 0) || access(folder, W_OK | X_OK) != 0)
        return cannot_write(path, err);
    if (!exists || (S_ISREG(status.st_mode) && status.st_size == 0))
        return 0;
    CLEANUP(database_free) struct database *database = NULL;
    int result = database_open_for_reading(&database, path, err);
    /* Another import may be creating it, or removing it, just now. */
    return result == -EIO || result == -ENOSPC ? 0 : result;
}

/* Like the daemon's lock, this one is taken before the store is opened, and closed after. */
static int lock_store(struct import_writer *writer, struct error *err) {
    for (;; g_usleep(LOCK_PAUSE_US)) {
        bool existed = access(writer->path, F_OK) == 0;
        CLEANUP(close)
        int fd = open(writer->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        struct stat status;
        bool is_locked = fd >= 0 && file_lock_take_import_turn(fd);
        if ((!is_locked && errno != EAGAIN) || fstat(fd, &status) != 0)
            return cannot_write(writer->path, err);
        if (is_locked && status.st_nlink > 0) {
            writer->made_the_file = !existed && status.st_size == 0;
            return writer->lock_fd = steal_fd(&fd);
        }
        if (!writer->progress->report("waiting for another import", -1, 0))
            return error_set(err, -EINTR, "interrupted");
    }
}

static int open_store(struct import_writer *writer, struct error *err) {
    TRY(lock_store(writer, err));
    TRY(database_open_for_writing(&writer->database, writer->path, err));
    writer->database->patience_ms = WRITER_PATIENCE_MS;
    return 0;
}

static int store_was_lost(const struct import_writer *writer, struct error *err) {
    return error_set(err, -ESTALE, "%s was deleted or replaced meanwhile; import again",
                     writer->path);
}

/* The daemon may have replaced the store with a copy, which may or may not hold this transaction.
 * In that case this opens the copy and returns 1. */
static int commit(struct import_writer *writer, struct error *err) {
    if (database_has_moved(writer->database))
        writer->database->failure = -ESTALE;
    int result = database_commit(writer->database, err);
    if (result != -ESTALE && !database_has_moved(writer->database))
        return result;
    bool has_wal = disk_file_bytes(writer->database->real_path, "-wal") > 0;
    g_clear_pointer(&writer->database, database_free);
    close(steal_fd(&writer->lock_fd));
    file_lock_close_deleted(-1);
    /* With no daemon on the new file, the WAL may be the old file's, and would damage the new. */
    if (has_wal && !file_lock_is_held(writer->path))
        return store_was_lost(writer, err);
    TRY(open_store(writer, err));
    return 1;
}

static int remove_unfinished(struct import_writer *writer, struct error *err) {
    for (int64_t process; (process = writer_find_staged(writer->database));
         g_usleep(REMOVAL_PAUSE_US)) {
        database_begin_writing(writer->database);
        removal_step(writer->database, process);
        TRY(commit(writer, err));
    }
    return database_check(writer->database, err);
}

int import_writer_new(struct import_writer **out, const char *path,
                      const struct import_progress *progress, struct error *err) {
    CLEANUP(import_writer_free) struct import_writer *writer = g_new(struct import_writer, 1);
    *writer = (struct import_writer){g_strdup(path), .lock_fd = -1, .progress = progress};
    TRY(open_store(writer, err));
    TRY(remove_unfinished(writer, err));
    *out = STEAL(writer);
    return 0;
}

void import_writer_free(struct import_writer *writer) {
    if (!writer)
        return;
    bool removes_file = writer->made_the_file && !writer->run;
    if (writer->database) {
        /* A daemon may have started on the new file meanwhile. */
        removes_file =
            removes_file && !file_lock_is_held(writer->path) && !writer_has_runs(writer->database);
        if (!writer->run && !removes_file)
            remove_unfinished(writer, &(struct error){0});
    }
    if (writer->database && !file_lock_is_held(writer->path))
        database_make_portable(writer->database);
    database_free(writer->database);
    const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; removes_file && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(writer->path, endings[i], NULL);
        unlink(path);
    }
    close_cleanup(&writer->lock_fd);
    g_free(writer->path);
    g_free(writer);
}

static uint64_t random_id(void) {
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

static int64_t start_process(struct database *database, const struct import_batch *batch) {
    const struct import_process *process = batch->process;
    const char *file = batch->state->name;
    g_autofree char *file_name = g_path_get_basename(file);
    g_autofree char *labels =
        process->machine ? g_strdup_printf("machine=%u", process->machine) : NULL;
    return writer_start_process(database, 0,
                                &(struct process_start){
                                    .arena = random_id(),
                                    .uid = getuid(),
                                    .pid = process->pid,
                                    .inner_pid = process->pid,
                                    .name = process->name ? process->name : file_name,
                                    .command = process->command ? process->command : file,
                                    .clock = batch->state->format,
                                    .time = batch->start,
                                    .labels = labels,
                                });
}

/* Stores @serial as the reader's position, which shows later whether a copy of the store has this
 * batch. Returns the process's id. */
static int64_t write_batch(struct database *database, const struct import_batch *batch,
                           int64_t serial) {
    const struct import_state *state = batch->state;
    g_autofree char *cause =
        state->trouble ? g_strconcat(CAUSE_DAMAGED_IMPORT, state->trouble, NULL) : NULL;
    g_autofree char *place = g_strdup_printf("%" PRId64, serial);
    int64_t process = *batch->stored_as ? *batch->stored_as : start_process(database, batch);
    writer_add_batch(
        database, process, batch->batch,
        &(struct process_progress){.time = batch->end,
                                   .state = cause ? PROCESS_INCOMPLETE : PROCESS_IMPORTED,
                                   .cause = cause,
                                   .reader = {.data = (uint8_t *)place, .length = strlen(place)}});
    return process;
}

static int take_batch(void *data, const struct import_batch *batch, struct error *err) {
    struct import_writer *writer = data;
    /* Taken from the clock, so that no other import has used it. */
    int64_t serial = MAX(writer->serial + 1, g_get_real_time()), stored, process;
    do {
        database_begin_writing(writer->database);
        process = write_batch(writer->database, batch, serial);
        int has_moved;
        TRY(has_moved = commit(writer, err));
        stored = has_moved ? writer_last_staged_serial(writer->database) : serial;
    } while (stored == writer->serial);
    if (stored != serial)
        return store_was_lost(writer, err);
    writer->serial = serial;
    *batch->stored_as = process;
    if (!writer->first_process)
        writer->first_process = process;
    return 0;
}

struct batch_sink import_writer_sink(struct import_writer *writer) {
    return (struct batch_sink){take_batch, writer};
}

static int commit_index(void *writer, struct error *err) {
    return commit(writer, err);
}

/* The run is dated now, so that an old trace is not the first thing that retention removes. */
int import_writer_finish(struct import_writer *writer, const char *command, int64_t start,
                         struct error *err) {
    struct run_start run = {.token = random_id(),
                            .command = command,
                            .time = start,
                            .unix_time = (int64_t)clock_ns(CLOCK_REALTIME)};
    do {
        database_begin_writing(writer->database);
        writer_publish_staged(writer->database, &run, writer->first_process);
        TRY(commit(writer, err));
        writer->run = writer_find_run(writer->database, run.token);
        TRY(database_check(writer->database, err));
    } while (!writer->run && writer_last_staged_serial(writer->database) == writer->serial);
    if (!writer->run)
        return store_was_lost(writer, err);
    /* The import is whole without them, so a failure here is none of its own. */
    index_jobs_do_all(writer->database, writer->run, commit_index, writer, &(struct error){0});
    return 0;
}
