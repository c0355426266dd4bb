/* The client's search for a daemon, repeated on behalf of a process. */
#include "doctor/doctor.h"

#include "base/procfs.h"
#include "proto/folder.h"
#include "record/environment.h"

#include <errno.h>
#include <fcntl.h>

/* Ordered from the least informative outcome to the most. */
enum reach { REACH_MISSING, REACH_DEAD, REACH_NOT_PRIVATE, REACH_DENIED, REACH_OTHER, REACH_OURS };

struct socket_place {
    char *folder;
    enum reach reach;
    char *barrier;
};

static void place_clear(struct socket_place *place) {
    g_free(place->folder);
    g_free(place->barrier);
}

/* Connecting is harmless: the daemon ignores a connection that closes without a hello. */
static bool is_answered(int socket_file) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", socket_file);
    CLEANUP(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 || errno == EAGAIN;
}

static bool is_our_socket(const struct diagnosis *diagnosis, int socket_file) {
    g_autofree char *path = g_strconcat(diagnosis->folder, FOLDER_PRODUCERS, NULL);
    struct stat ours, its;
    return stat(path, &ours) == 0 && fstat(socket_file, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

static struct socket_place visit(const struct diagnosis *diagnosis,
                                 const struct proc_info *proc_info, const char *folder) {
    g_autofree char *path = g_strconcat(folder, FOLDER_PRODUCERS, NULL);
    struct socket_place place = {g_strdup(folder), REACH_DENIED,
                                 proc_info_find_barrier(proc_info, path)};
    CLEANUP(close) int file = proc_info_open(proc_info, path, 0);
    if (file < 0 && file != -EACCES)
        place.reach = REACH_MISSING;
    else if (!place.barrier)
        place.reach = file < 0                         ? REACH_MISSING
                      : !is_answered(file)             ? REACH_DEAD
                      : is_our_socket(diagnosis, file) ? REACH_OURS
                                                       : REACH_OTHER;
    return place;
}

static bool is_private(const struct proc_info *proc_info, const char *folder) {
    CLEANUP(close) int fd = proc_info_open(proc_info, folder, O_NOFOLLOW);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && folder_belongs_to(&status, proc_info->uid);
}

/* The place where the process finds a daemon, or else the one that best explains why it does not.
 */
static struct socket_place find_place(const struct diagnosis *diagnosis,
                                      const struct proc_info *proc_info) {
    char users[FOLDER_BYTES];
    folder_of(users, proc_info_variable(proc_info, "XDG_RUNTIME_DIR"),
              procfs_inner_uid(proc_info->thread, proc_info->uid));
    struct folder_search search = {proc_info_variable(proc_info, "PROFD_DIR"), users};
    struct socket_place best = {0};
    while (folder_search_next(&search)) {
        struct socket_place place = visit(diagnosis, proc_info, search.folder);
        if (search.must_be_private && place.reach >= REACH_DENIED &&
            !is_private(proc_info, search.folder))
            place.reach = REACH_NOT_PRIVATE;
        bool is_better = place.reach >= best.reach || place.reach == REACH_OTHER;
        place_clear(is_better ? &best : &place);
        best = is_better ? place : best;
        /* A process that joined the system's daemon stays with it when the user's starts. */
        if (best.reach == REACH_OTHER || (best.reach == REACH_OURS && !proc_info->has_arena))
            break;
    }
    return best;
}

static void explain_missing(struct diagnosis *diagnosis, const struct proc_info *proc_info,
                            const struct socket_place *place) {
    if (proc_info->ignores_environment && g_environ_getenv(proc_info->environment, "PROFD_DIR"))
        diagnosis_add(diagnosis, FINDING_PROBLEM, "set_uid",
                      "It is set-uid, set-gid or has file capabilities, so it ignores PROFD_DIR, "
                      "and finds no daemon in %s. Run the system's daemon.",
                      place->folder);
    else if (proc_info->has_own_mounts && place->reach == REACH_DEAD)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "stale_mount",
                      "It has mounts of its own, and the socket that it sees in %s is that of a "
                      "daemon that has gone. Bind-mount the folder %s, not the socket in it, and "
                      "start the container again.",
                      place->folder, diagnosis->folder);
    else if (proc_info->has_own_mounts)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "not_mounted",
                      "It has mounts of its own, as in a container, and sees no socket in %s. "
                      "Bind-mount %s there.",
                      place->folder, diagnosis->folder);
    else
        diagnosis_add(diagnosis, FINDING_PROBLEM, "wrong_folder",
                      "It finds no daemon in %s%s. Start it with PROFD_DIR=%s.", place->folder,
                      proc_info_variable(proc_info, "PROFD_DIR")[0] ? ", which its PROFD_DIR names"
                                                                    : " or in its user's folder",
                      diagnosis->folder);
}

static void explain(struct diagnosis *diagnosis, const struct proc_info *proc_info,
                    const struct socket_place *place) {
    if (place->reach == REACH_OTHER) {
        g_autofree char *root =
            proc_info->has_own_mounts ? procfs_path(proc_info->thread, "root") : g_strdup("");
        diagnosis_add(diagnosis, FINDING_PROBLEM, "other_daemon",
                      "It finds another daemon than the one that profctl asks. Ask that one: "
                      "PROFD_DIR=%s%s profctl status",
                      root, place->folder);
    } else if (place->reach == REACH_DENIED) {
        diagnosis_add(diagnosis, FINDING_PROBLEM, "no_permission",
                      "It runs as uid %u, which the mode of %s shuts out. Open that to it, or use "
                      "the system's daemon, which any user can reach.",
                      proc_info->uid, place->barrier);
    } else if (place->reach == REACH_NOT_PRIVATE) {
        diagnosis_add(diagnosis, FINDING_PROBLEM, "folder_not_private",
                      "It avoids %s, which is not a folder that uid %u alone can write. Correct "
                      "the folder's owner and mode, or name it in PROFD_DIR.",
                      place->folder, proc_info->uid);
    } else if (diagnosis->daemon_runs) {
        explain_missing(diagnosis, proc_info, place);
    }
}

static int parse_settings(const struct proc_info *proc_info, struct client_settings *settings,
                          struct error *err) {
    return environment_parse(proc_info->ignores_environment ? NULL : proc_info->environment,
                             settings, err);
}

bool examine_route(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    struct client_settings settings;
    parse_settings(proc_info, &settings, &(struct error){0});
    if (!settings.enabled) {
        diagnosis_add(diagnosis, FINDING_PROBLEM, "disabled",
                      "It has PROFD_ENABLE=0 in its environment. Start it without that.");
        return false;
    }
    if (strlen(proc_info_variable(proc_info, "PROFD_DIR")) > FOLDER_MAX_LENGTH) {
        diagnosis_add(diagnosis, FINDING_PROBLEM, "folder_too_long",
                      "Its PROFD_DIR is longer than the %d bytes that a socket's path allows. "
                      "Choose a shorter one.",
                      FOLDER_MAX_LENGTH);
        return false;
    }
    struct socket_place place = find_place(diagnosis, proc_info);
    if (place.reach != REACH_OURS)
        explain(diagnosis, proc_info, &place);
    place_clear(&place);
    return place.reach == REACH_OURS;
}

void examine_variables(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    struct error err;
    if (parse_settings(proc_info, &(struct client_settings){0}, &err) < 0)
        diagnosis_add(diagnosis, FINDING_WARNING, "bad_variable",
                      "%s; the client ignores what it cannot read.", err.text);
}
