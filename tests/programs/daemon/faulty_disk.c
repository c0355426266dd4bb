/* Preloaded into profd, it makes SQLite's default VFS one whose writes fail while the working
 * folder has a file named disk-full, and whose writes and syncs fail while it has disk-broken. */
#include <sqlite3.h>
#include <stddef.h>
#include <unistd.h>

enum { KINDS_OF_FILE = 4 };

/* The real VFS has one table of methods for databases and another for their journals. */
static struct methods {
    sqlite3_io_methods faulty;
    const sqlite3_io_methods *real;
} tables[KINDS_OF_FILE];
static sqlite3_vfs *real_vfs;

static const sqlite3_io_methods *real_methods(const sqlite3_file *file) {
    return ((const struct methods *)file->pMethods)->real;
}

static int faulty_write(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset) {
    if (access("disk-full", F_OK) == 0)
        return SQLITE_FULL;
    if (access("disk-broken", F_OK) != 0)
        return real_methods(file)->xWrite(file, bytes, length, offset);
    real_methods(file)->xWrite(file, bytes, length / 2, offset);
    return SQLITE_IOERR_WRITE;
}

static int faulty_sync(sqlite3_file *file, int flags) {
    return access("disk-broken", F_OK) == 0 ? SQLITE_IOERR_FSYNC
                                            : real_methods(file)->xSync(file, flags);
}

static int faulty_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                       int *flags_out) {
    (void)vfs;
    int result = real_vfs->xOpen(real_vfs, name, file, flags, flags_out);
    if (result != SQLITE_OK)
        return result;
    sqlite3_mutex *mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_VFS2);
    sqlite3_mutex_enter(mutex);
    struct methods *table = tables;
    while (table->real && table->real != file->pMethods)
        table++;
    if (!table->real) {
        *table = (struct methods){*file->pMethods, file->pMethods};
        table->faulty.xWrite = faulty_write;
        table->faulty.xSync = faulty_sync;
    }
    sqlite3_mutex_leave(mutex);
    file->pMethods = &table->faulty;
    return result;
}

static __attribute__((constructor)) void register_faulty_vfs(void) {
    static sqlite3_vfs faulty;
    faulty = *(real_vfs = sqlite3_vfs_find(NULL));
    faulty.zName = "faulty";
    faulty.xOpen = faulty_open;
    sqlite3_vfs_register(&faulty, 1);
}
