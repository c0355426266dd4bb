#include "store/db/file_lock.h"

#include "store/db/database.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <glib/gstdio.h>

/* An open-file lock meets even the same process's POSIX locks. These are SQLite's readers' bytes.
 */
static bool has_reader(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = (1 << 30) + 2, .l_len = 510};
    cr_assert_eq(fcntl(fd, F_OFD_GETLK, &lock), 0);
    return lock.l_type != F_UNLCK;
}

Test(lock, testing_it_leaves_sqlites_own_locks_alone) {
    g_autofree char *path = NULL;
    CLEANUP(close) int fd = g_file_open_tmp("profd-lock-XXXXXX", &path, NULL);
    struct error err;
    struct database *database;
    cr_assert_eq(database_open_for_writing(&database, path, &err), 0, "%s", err.text);
    cr_assert_eq(EXECUTE(database, "SELECT count(*) FROM store"), 1);
    cr_assert(has_reader(fd));
    cr_assert_not(file_lock_is_held(path));
    cr_assert(has_reader(fd), "a stopping daemon could now take the log from under this reader");
    CLEANUP(close) int lock = file_lock_take(path, "it", 0600, &err);
    cr_assert(file_lock_is_held(path));
    database_free(database);
    g_unlink(path);
}
