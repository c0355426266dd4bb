#include "formats/import/deposit.h"

#include "proto/ticks.h"
#include "store/disk.h"
#include "store/lock.h"
#include "store/removal.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* The pause lets a daemon that is waiting for the store have it. */
enum { TURN_PAUSE_US = 20000, REMOVAL_PAUSE_US = 1000, WRITER_PATIENCE_MS = 60000 };

static int cannot_write(const char *path, struct error *err) {
    return error_set(err, -errno, "cannot write %s: %s", path, g_strerror(errno));
}

int deposit_check(const char *path, struct error *err) {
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
static int take_turn(struct deposit *deposit, struct error *err) {
    for (;; g_usleep(TURN_PAUSE_US)) {
        bool existed = access(deposit->path, F_OK) == 0;
        CLEANUP(close)
        int fd = open(deposit->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        struct stat status;
        bool is_locked = fd >= 0 && lock_take_import_turn(fd);
        if ((!is_locked && errno != EAGAIN) || fstat(fd, &status) != 0)
            return cannot_write(deposit->path, err);
        if (is_locked && status.st_nlink > 0) {
            deposit->made_the_file = !existed && status.st_size == 0;
            return deposit->turn = steal_fd(&fd);
        }
        if (!deposit->watcher->hear("waiting for another import", -1, 0))
            return error_set(err, -EINTR, "interrupted");
    }
}

static int open_store(struct deposit *deposit, struct error *err) {
    TRY(take_turn(deposit, err));
    TRY(database_open_for_writing(&deposit->database, deposit->path, err));
    deposit->database->patience_ms = WRITER_PATIENCE_MS;
    return 0;
}

static int store_was_lost(const struct deposit *deposit, struct error *err) {
    return error_set(err, -ESTALE, "%s was deleted or replaced meanwhile; import again",
                     deposit->path);
}

/* Returns 1 if the store is in another file by now, which the deposit then has open. The daemon
 * may have put a copy in the store's place, with or without this transaction. */
static int commit(struct deposit *deposit, struct error *err) {
    if (database_has_moved(deposit->database))
        deposit->database->failure = -ESTALE;
    int result = database_commit(deposit->database, err);
    if (result != -ESTALE && !database_has_moved(deposit->database))
        return result;
    bool has_wal = disk_file_bytes(deposit->database->real_path, "-wal") > 0;
    g_clear_pointer(&deposit->database, database_free);
    close(steal_fd(&deposit->turn));
    lock_close_deleted(-1);
    /* That WAL may be the old file's, which would damage the new one. */
    if (has_wal && !lock_is_held(deposit->path))
        return store_was_lost(deposit, err);
    TRY(open_store(deposit, err));
    return 1;
}

static int remove_unfinished(struct deposit *deposit, struct error *err) {
    for (int64_t process; (process = writer_find_staged(deposit->database));
         g_usleep(REMOVAL_PAUSE_US)) {
        database_begin_writing(deposit->database);
        removal_step(deposit->database, process);
        TRY(commit(deposit, err));
    }
    return database_check(deposit->database, err);
}

int deposit_new(struct deposit **out, const char *path, const struct import_watcher *watcher,
                struct error *err) {
    CLEANUP(deposit_free) struct deposit *deposit = g_new(struct deposit, 1);
    *deposit = (struct deposit){g_strdup(path), .turn = -1, .watcher = watcher};
    TRY(open_store(deposit, err));
    TRY(remove_unfinished(deposit, err));
    *out = STEAL(deposit);
    return 0;
}

void deposit_free(struct deposit *deposit) {
    if (!deposit)
        return;
    bool removes_file = deposit->made_the_file && !deposit->run;
    if (deposit->database) {
        /* A daemon may have started on the new file meanwhile. */
        removes_file =
            removes_file && !lock_is_held(deposit->path) && !writer_has_runs(deposit->database);
        if (!deposit->run && !removes_file)
            remove_unfinished(deposit, &(struct error){0});
    }
    if (deposit->database && !lock_is_held(deposit->path))
        database_make_portable(deposit->database);
    database_free(deposit->database);
    const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; removes_file && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(deposit->path, endings[i], NULL);
        unlink(path);
    }
    close_cleanup(&deposit->turn);
    g_free(deposit->path);
    g_free(deposit);
}

static uint64_t random_id(void) {
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

static int64_t start_process(struct database *database, const struct delivery *delivery) {
    const struct intake_process *process = delivery->process;
    const char *file = delivery->intake->name;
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
                                    .clock = delivery->intake->format,
                                    .time = delivery->start,
                                    .labels = labels,
                                });
}

/* Stores @serial as the reader's position, which shows later whether a copy of the store has this
 * batch. Returns the process's id. */
static int64_t write_delivery(struct database *database, const struct delivery *delivery,
                              int64_t serial) {
    const struct intake *intake = delivery->intake;
    g_autofree char *cause =
        intake->trouble ? g_strconcat("its file ", intake->trouble, NULL) : NULL;
    g_autofree char *place = g_strdup_printf("%" PRId64, serial);
    int64_t process =
        *delivery->stored_as ? *delivery->stored_as : start_process(database, delivery);
    writer_add_batch(
        database, process, delivery->batch,
        &(struct process_progress){.time = delivery->end,
                                   .state = cause ? PROCESS_INCOMPLETE : PROCESS_IMPORTED,
                                   .cause = cause,
                                   .reader = {.data = (uint8_t *)place, .length = strlen(place)}});
    return process;
}

static int take_delivery(void *data, const struct delivery *delivery, struct error *err) {
    struct deposit *deposit = data;
    /* From the clock, so that it is none of another import's. */
    int64_t serial = MAX(deposit->serial + 1, g_get_real_time()), stored, process;
    do {
        database_begin_writing(deposit->database);
        process = write_delivery(deposit->database, delivery, serial);
        int has_moved;
        TRY(has_moved = commit(deposit, err));
        stored = has_moved ? writer_last_staged_serial(deposit->database) : serial;
    } while (stored == deposit->serial);
    if (stored != serial)
        return store_was_lost(deposit, err);
    deposit->serial = serial;
    *delivery->stored_as = process;
    if (!deposit->first_process)
        deposit->first_process = process;
    return 0;
}

struct receiver deposit_receiver(struct deposit *deposit) {
    return (struct receiver){take_delivery, deposit};
}

/* The run is dated now, so that an old trace is not the first thing that retention removes. */
int deposit_finish(struct deposit *deposit, const char *command, int64_t start, struct error *err) {
    struct run_start run = {.token = random_id(),
                            .command = command,
                            .time = start,
                            .unix_time = (int64_t)clock_ns(CLOCK_REALTIME)};
    do {
        database_begin_writing(deposit->database);
        writer_publish_staged(deposit->database, &run, deposit->first_process);
        TRY(commit(deposit, err));
        deposit->run = writer_find_run(deposit->database, run.token);
        TRY(database_check(deposit->database, err));
    } while (!deposit->run && writer_last_staged_serial(deposit->database) == deposit->serial);
    return deposit->run ? 0 : store_was_lost(deposit, err);
}
