#include "home.h"

#include "proto/folder.h"
#include "store/location.h"
#include "store/lock.h"

#include <errno.h>

enum { BACKLOG = 4096 };

static void remove_in(const char *folder, const char *name) {
    g_autofree char *path = g_strconcat(folder, name, NULL);
    unlink(path);
}

void home_free(struct home *home) {
    if (!home)
        return;
    if (home->folder_lock >= 0) {
        remove_in(home->folder, FOLDER_PRODUCERS);
        remove_in(home->folder, FOLDER_VIEWERS);
    }
    const int *fds[] = {&home->producers, &home->viewers, &home->store_lock, &home->folder_lock};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        close_cleanup(fds[i]);
    g_free(home->folder);
    g_free(home->store_path);
    g_free(home);
}

/* The folder's lock is held, so a socket that is there already is a dead daemon's. */
static int listen_in(const char *folder, const char *name, int type, mode_t mode,
                     struct error *err) {
    struct sockaddr_un address;
    folder_address(&address, folder, name);
    struct stat status;
    if (lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(address.sun_path);
    CLEANUP(close) int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Nobody can connect before listen(), so the mode is set in time. */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        chmod(address.sun_path, mode) != 0 || listen(fd, BACKLOG) != 0)
        return error_set(err, -errno, "cannot listen on %s: %s", address.sun_path,
                         g_strerror(errno));
    return steal_fd(&fd);
}

static int make_folder(const char *folder, int mode, struct error *err) {
    if (g_mkdir_with_parents(folder, mode) != 0)
        return error_set(err, -errno, "cannot create the folder %s: %s", folder, g_strerror(errno));
    return 0;
}

static int claim_folder(struct home *home, const char *folder, struct error *err) {
    char own[FOLDER_BYTES];
    folder_of_user(own);
    home->folder = g_strdup(folder ? folder : own);
    if (strlen(home->folder) > FOLDER_MAX_LENGTH)
        return error_set(err, -ENAMETOOLONG,
                         "the socket folder's path is too long (%zu bytes; at most %d): %s",
                         strlen(home->folder), FOLDER_MAX_LENGTH, home->folder);
    TRY(make_folder(home->folder, folder ? 0755 : 0700, err));
    if (!folder && !folder_is_private(own))
        return error_set(err, -EPERM, "%s is not a folder that you alone can write; set PROFD_DIR",
                         own);
    g_autofree char *lock = g_build_filename(home->folder, "lock", NULL);
    g_autofree char *what = g_strconcat("the folder ", home->folder, NULL);
    return home->folder_lock = lock_take(lock, what, 0600, err);
}

int home_new(struct home **out, const char *folder, const char *store_path, struct error *err) {
    CLEANUP(home_free) struct home *home = g_new(struct home, 1);
    *home = (struct home){.folder_lock = -1, .store_lock = -1, .producers = -1, .viewers = -1};
    TRY(claim_folder(home, folder, err));
    home->store_path =
        store_path ? g_canonicalize_filename(store_path, NULL) : store_default_path();
    g_autofree char *store_folder = g_path_get_dirname(home->store_path);
    if (!store_path)
        TRY(make_folder(store_folder, 0700, err));
    TRY(home->producers = listen_in(home->folder, FOLDER_PRODUCERS, SOCK_SEQPACKET, 0666, err));
    TRY(home->viewers = listen_in(home->folder, FOLDER_VIEWERS, SOCK_STREAM, 0600, err));
    TRY(home->store_lock = lock_take(home->store_path, home->store_path, 0666, err));
    *out = STEAL(home);
    return 0;
}
