#include "runtime_dir.h"

#include "collect/listener.h"
#include "proto/folder.h"
#include "store/db/default_path.h"
#include "store/db/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define VIEWERS_PREFIX "profd-view-"

static void remove_in(const char *folder, const char *name) {
    g_autofree char *path = g_strconcat(folder, name, NULL);
    unlink(path);
}

/* Undoes listen_for_viewers(), of this daemon or a dead one. */
static void remove_viewers_socket(const char *folder) {
    g_autofree char *link = g_strconcat(folder, FOLDER_VIEWERS, NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target || !strstr(target, "/" VIEWERS_PREFIX))
        return;
    struct stat status;
    if (lstat(target, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_uid == geteuid())
        unlink(target);
    unlink(link);
}

/* Programs know that the daemon has changed by the socket's inode and its change time. */
static void touch_producers_socket(const struct runtime_dir *runtime_dir) {
    g_autofree char *path = g_strconcat(runtime_dir->folder, FOLDER_PRODUCERS, NULL);
    utimensat(AT_FDCWD, path, NULL, 0);
}

void runtime_dir_free(struct runtime_dir *runtime_dir) {
    if (!runtime_dir)
        return;
    if (runtime_dir->made_producers)
        remove_in(runtime_dir->folder, FOLDER_PRODUCERS);
    if (runtime_dir->made_viewers)
        remove_viewers_socket(runtime_dir->folder);
    /* Make programs see a change of daemon. They then send their arenas again, and those wait in
     * systemd's socket for the next daemon. */
    if (runtime_dir->was_passed_producers)
        touch_producers_socket(runtime_dir);
    const int *fds[] = {&runtime_dir->producers, &runtime_dir->viewers, &runtime_dir->store_lock,
                        &runtime_dir->folder_lock};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        close_cleanup(fds[i]);
    g_free(runtime_dir->folder);
    g_free(runtime_dir->store_path);
    g_free(runtime_dir);
}

static bool is_listening(const struct sockaddr_un *address, int type) {
    CLEANUP(close) int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 || errno == EAGAIN;
}

/* We hold the folder's lock, so a socket that is already there belongs to systemd or to a dead
 * daemon. */
static int make_room(const char *folder, const char *name, int type, struct error *err) {
    struct sockaddr_un address;
    folder_address(&address, folder, name);
    if (is_listening(&address, type))
        return error_set(err, -EBUSY,
                         "the folder %s " LOCK_IN_USE ", which systemd starts on "
                         "demand; stop profd.socket, or choose a folder with --dir",
                         folder);
    struct stat status;
    if (lstat(address.sun_path, &status) == 0 &&
        (S_ISSOCK(status.st_mode) || S_ISLNK(status.st_mode)))
        unlink(address.sun_path);
    return 0;
}

static int listen_at(const char *folder, const char *name, int type, mode_t mode,
                     struct error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, FOLDER_BYTES, "%s%s", folder, name) >= FOLDER_BYTES)
        return error_set(err, -ENAMETOOLONG, "the path %s%s is too long", folder, name);
    CLEANUP(close) int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Nobody can connect before listen(), so the mode is set in time. */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        chmod(address.sun_path, mode) != 0 || listen(fd, LISTENER_BACKLOG) != 0)
        return error_set(err, -errno, "cannot listen on %s: %s", address.sun_path,
                         g_strerror(errno));
    return steal_fd(&fd);
}

static int listen_for_producers(const char *folder, struct error *err) {
    TRY(make_room(folder, FOLDER_PRODUCERS, SOCK_SEQPACKET, err));
    return listen_at(folder, FOLDER_PRODUCERS, SOCK_SEQPACKET, 0666, err);
}

/* The folder is mounted into containers, whose root could open any socket in it. So the viewers'
 * socket goes beside the folder, or in /tmp. The folder has only a link to it, which dangles inside
 * a container. */
static int listen_for_viewers(const char *folder, struct error *err) {
    remove_viewers_socket(folder);
    TRY(make_room(folder, FOLDER_VIEWERS, SOCK_STREAM, err));
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    g_autofree char *name = g_strdup_printf("/" VIEWERS_PREFIX "%08x.sock", g_random_int());
    const char *place = parent;
    CLEANUP(close) int fd = listen_at(place, name, SOCK_STREAM, 0600, err);
    if (fd < 0)
        TRY(fd = listen_at(place = "/tmp", name, SOCK_STREAM, 0600, err));
    g_autofree char *target = g_strconcat(place, name, NULL);
    g_autofree char *link = g_strconcat(folder, FOLDER_VIEWERS, NULL);
    if (symlink(target, link) == 0)
        return steal_fd(&fd);
    int result = error_set(err, -errno, "cannot make the link %s: %s", link, g_strerror(errno));
    unlink(target);
    return result;
}

static int make_folder(const char *folder, int mode, struct error *err) {
    if (g_mkdir_with_parents(folder, mode) != 0)
        return error_set(err, -errno, "cannot create the folder %s: %s", folder, g_strerror(errno));
    return 0;
}

static int claim_folder(struct runtime_dir *runtime_dir, const char *folder, struct error *err) {
    char own[FOLDER_BYTES];
    folder_of_user(own);
    runtime_dir->folder = g_strdup(folder ? folder : own);
    if (strlen(runtime_dir->folder) > FOLDER_MAX_LENGTH)
        return error_set(err, -ENAMETOOLONG,
                         "the socket folder's path is too long (%zu bytes; at most %d): %s",
                         strlen(runtime_dir->folder), FOLDER_MAX_LENGTH, runtime_dir->folder);
    TRY(make_folder(runtime_dir->folder, folder ? 0755 : 0700, err));
    if (!folder && !folder_is_private(own))
        return error_set(err, -EPERM, "%s is not a folder that you alone can write; set PROFD_DIR",
                         own);
    g_autofree char *lock = g_build_filename(runtime_dir->folder, "lock", NULL);
    g_autofree char *what = g_strconcat("the folder ", runtime_dir->folder, NULL);
    return runtime_dir->folder_lock = file_lock_take(lock, what, 0600, err);
}

static bool leads_to(const char *folder, const char *name, const char *path) {
    g_autofree char *link = g_strconcat(folder, name, NULL);
    struct stat one, other;
    return stat(link, &one) == 0 && stat(path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* Sets the folder from a socket that was passed in. The socket must be where programs will look for
 * it, or be linked from there. */
static int locate(struct runtime_dir *runtime_dir, int socket, const char *name,
                  struct error *err) {
    struct sockaddr_un address = {0};
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
    g_autofree char *path = g_strndup(address.sun_path, sizeof(address.sun_path));
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    if (runtime_dir->folder && leads_to(runtime_dir->folder, name, absolute))
        return 0;
    g_autofree char *folder = g_path_get_dirname(absolute);
    if (!g_str_has_suffix(absolute, name) ||
        (runtime_dir->folder && strcmp(runtime_dir->folder, folder) != 0))
        return error_set(err, -EINVAL, "the socket that systemd passed, '%s', should be %s%s", path,
                         runtime_dir->folder ? runtime_dir->folder : folder, name);
    g_free(runtime_dir->folder);
    runtime_dir->folder = STEAL(folder);
    return 0;
}

static int make_sockets(struct runtime_dir *runtime_dir, const char *folder, struct error *err) {
    if (runtime_dir->producers >= 0)
        TRY(locate(runtime_dir, runtime_dir->producers, FOLDER_PRODUCERS, err));
    if (runtime_dir->viewers >= 0)
        TRY(locate(runtime_dir, runtime_dir->viewers, FOLDER_VIEWERS, err));
    if (runtime_dir->producers >= 0 && runtime_dir->viewers >= 0)
        return 0;
    g_autofree char *passed = STEAL(runtime_dir->folder);
    TRY(claim_folder(runtime_dir, passed ? passed : folder, err));
    if (runtime_dir->producers < 0) {
        TRY(runtime_dir->producers = listen_for_producers(runtime_dir->folder, err));
        runtime_dir->made_producers = true;
    }
    if (runtime_dir->viewers < 0) {
        TRY(runtime_dir->viewers = listen_for_viewers(runtime_dir->folder, err));
        runtime_dir->made_viewers = true;
    }
    return 0;
}

int runtime_dir_new(struct runtime_dir **out, struct runtime_dir_request request,
                    struct error *err) {
    CLEANUP(runtime_dir_free) struct runtime_dir *runtime_dir = g_new(struct runtime_dir, 1);
    *runtime_dir = (struct runtime_dir){.folder_lock = -1,
                                        .store_lock = -1,
                                        .producers = request.producers,
                                        .viewers = request.viewers};
    TRY(make_sockets(runtime_dir, request.folder, err));
    runtime_dir->store_path = request.store_path ? g_canonicalize_filename(request.store_path, NULL)
                                                 : store_default_path();
    g_autofree char *store_folder = g_path_get_dirname(runtime_dir->store_path);
    if (!request.store_path)
        TRY(make_folder(store_folder, 0700, err));
    TRY(runtime_dir->store_lock =
            file_lock_take(runtime_dir->store_path, runtime_dir->store_path, 0666, err));
    runtime_dir->was_passed_producers = !runtime_dir->made_producers;
    if (runtime_dir->was_passed_producers)
        touch_producers_socket(runtime_dir);
    *out = STEAL(runtime_dir);
    return 0;
}
