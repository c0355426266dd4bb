#include "cli/permission_help.h"

#include "store/db/default_path.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

static char *user_name(uid_t uid) {
    const struct passwd *user = getpwuid(uid);
    return user ? g_strdup(user->pw_name) : g_strdup_printf("uid %u", uid);
}

int permission_refusal(const char *path, struct error *err) {
    /* If stat() fails, some folder above the path is closed to this user. Find that folder. */
    g_autofree char *closed = g_canonicalize_filename(path, NULL);
    struct stat status = {0};
    while (stat(closed, &status) != 0 && strcmp(closed, "/") != 0) {
        char *parent = g_path_get_dirname(closed);
        g_free(closed);
        closed = parent;
    }
    g_autofree char *owner = user_name(status.st_uid), *me = user_name(geteuid());
    mode_t needed = S_ISSOCK(status.st_mode)  ? S_IWGRP
                    : S_ISDIR(status.st_mode) ? S_IXGRP
                                              : S_IRGRP;
    const struct group *group = status.st_mode & needed ? getgrgid(status.st_gid) : NULL;
    if (!group || status.st_uid == geteuid() || group_member(status.st_gid))
        return error_set(err, -EACCES,
                         "permission denied: %s belongs to %s; run profctl as that user, or "
                         "record for yourself with `profctl record -o FILE`",
                         closed, owner);
    if (g_strv_contains((const char *const *)group->gr_mem, me))
        return error_set(err, -EACCES,
                         "permission denied: %s is for the group %s, which you joined after this "
                         "session began; log in again, or run `newgrp %s`",
                         closed, group->gr_name, group->gr_name);
    return error_set(err, -EACCES,
                     "permission denied: %s is for the group %s; join it with `sudo usermod -aG %s "
                     "$USER` and log in again, or use sudo",
                     closed, group->gr_name, group->gr_name);
}

int permission_fall_back(struct error *err) {
    g_autofree char *own = store_default_path();
    if (!g_file_test(own, G_FILE_TEST_EXISTS))
        return -EACCES;
    static bool said;
    if (!said)
        log_line("using your own store, not the system's (%s)", err->text);
    said = true;
    return error_set(err, -ENOENT, "no daemon of your own is running");
}
