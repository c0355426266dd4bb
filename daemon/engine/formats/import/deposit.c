#include "formats/import/deposit.h"

#include "proto/ticks.h"
#include "store/lock.h"
#include "store/removal.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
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
    return result == -EIO ? 0 : result;
}

/* Like the daemon's lock, this one is taken before the store is opened, and closed after. */
static int take_turn(struct deposit *deposit, const struct import_watcher *watcher,
                     struct error *err) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)1 << 59, .l_len = 1};
    for (;; g_usleep(TURN_PAUSE_US)) {
        bool existed = access(deposit->path, F_OK) == 0;
        CLEANUP(close)
        int fd = open(deposit->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        struct stat status;
        bool is_locked = fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0;
        if ((!is_locked && errno != EAGAIN) || fstat(fd, &status) != 0)
            return cannot_write(deposit->path, err);
        if (is_locked && status.st_nlink > 0) {
            deposit->made_the_file = !existed && status.st_size == 0;
            return deposit->turn = steal_fd(&fd);
        }
        if (!watcher->hear("waiting for another import", -1, 0))
            return error_set(err, -EINTR, "interrupted");
    }
}

static int remove_unfinished(struct database *database, struct error *err) {
    for (int64_t process;
         (process = EXECUTE(database, "SELECT id FROM process WHERE run = 0 LIMIT 1"));
         g_usleep(REMOVAL_PAUSE_US)) {
        database_begin_writing(database);
        removal_step(database, process);
        TRY(database_commit(database, err));
    }
    return database_check(database, err);
}

int deposit_new(struct deposit **out, const char *path, const struct import_watcher *watcher,
                struct error *err) {
    CLEANUP(deposit_free) struct deposit *deposit = g_new(struct deposit, 1);
    *deposit = (struct deposit){g_strdup(path), .turn = -1};
    TRY(take_turn(deposit, watcher, err));
    TRY(database_open_for_writing(&deposit->database, path, err));
    sqlite3_busy_timeout(deposit->database->handle, WRITER_PATIENCE_MS);
    TRY(remove_unfinished(deposit->database, err));
    *out = STEAL(deposit);
    return 0;
}

void deposit_free(struct deposit *deposit) {
    if (!deposit)
        return;
    struct database *database = deposit->database;
    bool removes_file = deposit->made_the_file && !deposit->run;
    struct error ignored;
    if (database) {
        /* A daemon may have started on the new file meanwhile. */
        removes_file = removes_file && !lock_is_held(deposit->path) &&
                       !EXECUTE(database, "SELECT count(*) FROM run");
        if (!deposit->run && !removes_file)
            remove_unfinished(database, &ignored);
        EXECUTE(database, "PRAGMA busy_timeout = 0");
        /* Without a WAL it is one file. This fails, harmlessly, while a daemon has it open. */
        EXECUTE(database, "PRAGMA journal_mode = DELETE");
        database_free(database);
    }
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
                                });
}

static int take_delivery(void *data, const struct delivery *delivery, struct error *err) {
    struct deposit *deposit = data;
    const struct intake *intake = delivery->intake;
    g_autofree char *cause =
        intake->trouble ? g_strconcat("its file ", intake->trouble, NULL) : NULL;
    database_begin_writing(deposit->database);
    if (!*delivery->stored_as)
        *delivery->stored_as = start_process(deposit->database, delivery);
    if (!deposit->first_process)
        deposit->first_process = *delivery->stored_as;
    writer_add_batch(
        deposit->database, *delivery->stored_as, delivery->batch,
        &(struct process_progress){.time = delivery->end,
                                   .state = cause ? PROCESS_INCOMPLETE : PROCESS_IMPORTED,
                                   .cause = cause});
    return database_commit(deposit->database, err);
}

struct receiver deposit_receiver(struct deposit *deposit) {
    return (struct receiver){take_delivery, deposit};
}

/* The run is dated now, so that an old trace is not the first thing that retention removes. */
int deposit_finish(struct deposit *deposit, const char *command, int64_t start, struct error *err) {
    struct database *database = deposit->database;
    database_begin_writing(database);
    int64_t run = writer_start_run(
        database, &(struct run_start){.token = random_id(),
                                      .command = command,
                                      .time = start,
                                      .unix_time = (int64_t)clock_ns(CLOCK_REALTIME)});
    EXECUTE(database, "UPDATE process SET run = ? WHERE run = 0 AND id >= ?", INTEGER(run),
            INTEGER(deposit->first_process));
    TRY(database_commit(database, err));
    deposit->run = run;
    return 0;
}
