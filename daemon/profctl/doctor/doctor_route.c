/* The client's search for a daemon, repeated on behalf of a process. */
#include "doctor/doctor.h"

#include "base/procfs.h"
#include "proto/folder.h"
#include "record/environment.h"

#include <errno.h>
#include <fcntl.h>

/* From the least telling to the most. */
enum reach { REACH_MISSING, REACH_DEAD, REACH_NOT_PRIVATE, REACH_DENIED, REACH_OTHER, REACH_OURS };

struct place {
    char *folder;
    enum reach reach;
    char *barrier;
};

static void place_clear(struct place *place) {
    g_free(place->folder);
    g_free(place->barrier);
}

/* The daemon takes a connection that says nothing for a program that changed its mind. */
static bool is_answered(int socket_file) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", socket_file);
    CLEANUP(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 || errno == EAGAIN;
}

static bool is_our_socket(const struct examination *examination, int socket_file) {
    g_autofree char *path = g_strconcat(examination->folder, FOLDER_PRODUCERS, NULL);
    struct stat ours, its;
    return stat(path, &ours) == 0 && fstat(socket_file, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

static struct place visit(const struct examination *examination, const struct suspect *suspect,
                          const char *folder) {
    g_autofree char *path = g_strconcat(folder, FOLDER_PRODUCERS, NULL);
    struct place place = {g_strdup(folder), REACH_DENIED, suspect_find_barrier(suspect, path)};
    CLEANUP(close) int file = suspect_open(suspect, path, 0);
    if (file < 0 && file != -EACCES)
        place.reach = REACH_MISSING;
    else if (!place.barrier)
        place.reach = file < 0                           ? REACH_MISSING
                      : !is_answered(file)               ? REACH_DEAD
                      : is_our_socket(examination, file) ? REACH_OURS
                                                         : REACH_OTHER;
    return place;
}

static bool is_private(const struct suspect *suspect, const char *folder) {
    CLEANUP(close) int fd = suspect_open(suspect, folder, O_NOFOLLOW);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && folder_belongs_to(&status, suspect->uid);
}

/* The place where the process finds a daemon, or else the one that best explains why it does not.
 */
static struct place find_place(const struct examination *examination,
                               const struct suspect *suspect) {
    char users[FOLDER_BYTES];
    folder_of(users, suspect_variable(suspect, "XDG_RUNTIME_DIR"),
              procfs_inner_uid(suspect->thread, suspect->uid));
    struct folder_search search = {suspect_variable(suspect, "PROFD_DIR"), users};
    struct place best = {0};
    while (folder_search_next(&search)) {
        struct place place = visit(examination, suspect, search.folder);
        if (search.must_be_private && place.reach >= REACH_DENIED &&
            !is_private(suspect, search.folder))
            place.reach = REACH_NOT_PRIVATE;
        bool is_better = place.reach >= best.reach || place.reach == REACH_OTHER;
        place_clear(is_better ? &best : &place);
        best = is_better ? place : best;
        /* A process that joined the system's daemon stays with it when the user's starts. */
        if (best.reach == REACH_OTHER || (best.reach == REACH_OURS && !suspect->has_arena))
            break;
    }
    return best;
}

static void explain_missing(struct examination *examination, const struct suspect *suspect,
                            const struct place *place) {
    if (suspect->ignores_environment && g_environ_getenv(suspect->environment, "PROFD_DIR"))
        examination_add(examination, FINDING_PROBLEM, "set_uid",
                        "It is set-uid, set-gid or has file capabilities, so it ignores PROFD_DIR, "
                        "and finds no daemon in %s. Run the system's daemon.",
                        place->folder);
    else if (suspect->has_own_mounts && place->reach == REACH_DEAD)
        examination_add(examination, FINDING_PROBLEM, "stale_mount",
                        "It has mounts of its own, and the socket that it sees in %s is that of a "
                        "daemon that has gone. Bind-mount the folder %s, not the socket in it, and "
                        "start the container again.",
                        place->folder, examination->folder);
    else if (suspect->has_own_mounts)
        examination_add(examination, FINDING_PROBLEM, "not_mounted",
                        "It has mounts of its own, as in a container, and sees no socket in %s. "
                        "Bind-mount %s there.",
                        place->folder, examination->folder);
    else
        examination_add(examination, FINDING_PROBLEM, "wrong_folder",
                        "It finds no daemon in %s%s. Start it with PROFD_DIR=%s.", place->folder,
                        suspect_variable(suspect, "PROFD_DIR")[0] ? ", which its PROFD_DIR names"
                                                                  : " or in its user's folder",
                        examination->folder);
}

static void explain(struct examination *examination, const struct suspect *suspect,
                    const struct place *place) {
    if (place->reach == REACH_OTHER) {
        g_autofree char *root =
            suspect->has_own_mounts ? procfs_path(suspect->thread, "root") : g_strdup("");
        examination_add(examination, FINDING_PROBLEM, "other_daemon",
                        "It finds another daemon than the one that profctl asks. Ask that one: "
                        "PROFD_DIR=%s%s profctl status",
                        root, place->folder);
    } else if (place->reach == REACH_DENIED) {
        examination_add(
            examination, FINDING_PROBLEM, "no_permission",
            "It runs as uid %u, which the mode of %s shuts out. Open that to it, or use "
            "the system's daemon, which any user can reach.",
            suspect->uid, place->barrier);
    } else if (place->reach == REACH_NOT_PRIVATE) {
        examination_add(examination, FINDING_PROBLEM, "folder_not_private",
                        "It avoids %s, which is not a folder that uid %u alone can write. Correct "
                        "the folder's owner and mode, or name it in PROFD_DIR.",
                        place->folder, suspect->uid);
    } else if (examination->daemon_runs) {
        explain_missing(examination, suspect, place);
    }
}

static int parse_settings(const struct suspect *suspect, struct client_settings *settings,
                          struct error *err) {
    return environment_parse(suspect->ignores_environment ? NULL : suspect->environment, settings,
                             err);
}

bool examine_route(struct examination *examination, const struct suspect *suspect) {
    struct client_settings settings;
    parse_settings(suspect, &settings, &(struct error){0});
    if (!settings.enabled) {
        examination_add(examination, FINDING_PROBLEM, "disabled",
                        "It has PROFD_ENABLE=0 in its environment. Start it without that.");
        return false;
    }
    if (strlen(suspect_variable(suspect, "PROFD_DIR")) > FOLDER_MAX_LENGTH) {
        examination_add(examination, FINDING_PROBLEM, "folder_too_long",
                        "Its PROFD_DIR is longer than the %d bytes that a socket's path allows. "
                        "Choose a shorter one.",
                        FOLDER_MAX_LENGTH);
        return false;
    }
    struct place place = find_place(examination, suspect);
    if (place.reach != REACH_OURS)
        explain(examination, suspect, &place);
    place_clear(&place);
    return place.reach == REACH_OURS;
}

void examine_variables(struct examination *examination, const struct suspect *suspect) {
    struct error err;
    if (parse_settings(suspect, &(struct client_settings){0}, &err) < 0)
        examination_add(examination, FINDING_WARNING, "bad_variable",
                        "%s; the client ignores what it cannot read.", err.text);
}
