#include "storage/store_loss.h"

#include "base/file_access.h"
#include "storage/store_copy.h"
#include "store/db/disk.h"
#include "store/db/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum { LOOK_PAUSE_US = 2000, QUIET_LOOKS = 100, MAX_LOOKS = 500 };

bool store_loss_wait_for_quiet(const struct store_files *files, const struct database *database) {
    struct stat before = {0};
    int quiet = 0;
    for (int looks = 0; looks < MAX_LOOKS && quiet < QUIET_LOOKS; looks++) {
        struct stat now = {0};
        /* Remove our WAL at once, since whoever opens the new file would apply the WAL to it. */
        if (stat(database->path, &now) == 0 &&
            !store_files_is_named(files->store, database->path, ""))
            store_files_remove_wal(files, database->real_path);
        bool is_same = now.st_ino == before.st_ino && now.st_size == before.st_size &&
                       now.st_ctim.tv_nsec == before.st_ctim.tv_nsec;
        quiet = is_same ? quiet + 1 : 0;
        before = now;
        g_usleep(LOOK_PAUSE_US);
    }
    return quiet == QUIET_LOOKS;
}

static int set_aside(const char *path, GString *story, struct error *err) {
    g_autofree char *name = NULL;
    for (int number = 1; !name || access(name, F_OK) == 0; number++) {
        g_free(name);
        name = g_strdup_printf("%s.damaged-%d", path, number);
    }
    if (rename(path, name) != 0)
        return error_set(err, -errno, "cannot rename %s: %s", path, g_strerror(errno));
    g_autofree char *wal = g_strconcat(path, "-wal", NULL);
    g_autofree char *wal_aside = g_strconcat(name, "-wal", NULL);
    rename(wal, wal_aside);
    g_string_append_printf(story, "; that file is now %s", name);
    return 0;
}

/* Takes ownership of @fd. The lock keeps its descriptor number, which other modules have. */
static void move_lock(const struct store_files *files, int fd) {
    dup3(fd, files->store, O_CLOEXEC);
    close(fd);
}

/* The new file is open to the same users as the old one. */
static int make_new_file(const struct store_files *files, const char *path, struct error *err) {
    g_autofree char *last = g_strdup_printf("/proc/self/fd/%d", files->store);
    int fd;
    TRY(fd = file_lock_take(path, path, 0600, err));
    if (lseek(fd, 0, SEEK_END) == 0)
        file_access_copy(fd, last);
    move_lock(files, fd);
    return 0;
}

static bool is_store(const char *path) {
    CLEANUP(database_free) struct database *database = NULL;
    int result = database_open_for_reading(&database, path, &(struct error){0});
    return result == 0 || result == -ENOSPC;
}

static int follow_path(const struct store_files *files, const struct database *database,
                       GString *story, struct error *err) {
    struct stat old, new;
    bool was_moved = fstat(files->store, &old) == 0 && old.st_nlink > 0;
    bool is_replaced = stat(database->path, &new) == 0 && new.st_size > 0;
    g_string_assign(story, is_replaced ? "was replaced"
                           : was_moved ? "was moved away"
                                       : "was deleted");
    /* Apply the WAL to the moved file, so that it is complete wherever it now is. */
    if (was_moved && files->wal >= 0 &&
        (!soundness_file_has_id(files->store, &files->id) || store_files_apply_wal(files) < 0))
        g_string_append(story, ", without its last events");
    store_files_remove_wal(files, database->real_path);
    if (is_replaced && !S_ISREG(new.st_mode))
        return error_set(err, -EINVAL, "%s is no regular file", database->path);
    if (is_replaced && !is_store(database->path)) {
        g_string_append(story, " by a file that is no store");
        TRY(set_aside(database->path, story, err));
    }
    g_autofree char *folder = g_path_get_dirname(database->real_path);
    if (!is_replaced)
        g_mkdir_with_parents(folder, 0700);
    return make_new_file(files, database->path, err);
}

/* Without room for a copy, the same inode will do unless a viewer has it open. */
static void change_inode(const struct store_files *files, const char *real_path) {
    CLEANUP(store_copy_free) struct store_copy *copy = NULL;
    struct error err;
    if (store_copy_start(&copy, real_path, files->store, &err) < 0)
        return;
    int old = store_copy_finish(copy, &err);
    close_cleanup(&old);
}

static int leave_changed_file(const struct store_files *files, const struct database *database,
                              enum store_fault fault, GString *story, struct error *err) {
    const char *path = database->real_path;
    g_string_assign(story, fault == STORE_FAULT_TRUNCATED     ? "was truncated"
                           : fault == STORE_FAULT_OVERWRITTEN ? "was overwritten"
                                                              : "was truncated or damaged");
    bool is_whole = soundness_check_file(path), is_empty = disk_file_bytes(path, "") == 0;
    /* Keep a damaged store's WAL, which is needed to read what is left of that store. */
    if (is_whole || fault != STORE_FAULT_DAMAGED)
        store_files_remove_wal(files, path);
    if (is_whole) {
        change_inode(files, path);
        return 0;
    }
    if (is_empty)
        unlink(path);
    else
        TRY(set_aside(path, story, err));
    store_files_remove_wal(files, path);
    return make_new_file(files, path, err);
}

int store_loss_get_file(const struct store_files *files, const struct database *database,
                        enum store_fault fault, GString *story, struct error *err) {
    if (fault == STORE_FAULT_GONE)
        return follow_path(files, database, story, err);
    if (fault != STORE_FAULT_SIDE_FILE)
        return leave_changed_file(files, database, fault, story, err);
    int result = store_files_apply_wal(files);
    if (result < 0)
        return error_set(err, result, "cannot write %s: %s", database->path, g_strerror(-result));
    /* Another program may have made new -wal and -shm files since. They lack what was in our WAL,
     * so delete them. */
    disk_unlink(database->real_path, "-wal");
    disk_unlink(database->real_path, "-shm");
    change_inode(files, database->real_path);
    return 0;
}
