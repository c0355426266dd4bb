#include "view/redirect_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* A browser from a snap has its own /tmp, and can read neither the runtime folder nor hidden files
 * in the home folder. */
static const char *best_folder(void) {
    g_autofree char *snaps = g_build_filename(g_get_home_dir(), "snap", NULL);
    return g_file_test(snaps, G_FILE_TEST_IS_DIR) ? g_get_home_dir() : g_get_user_runtime_dir();
}

static int create_in(const char *folder, char **path) {
    g_free(*path);
    *path = g_build_filename(folder, "profctl-view-XXXXXX.html", NULL);
    return g_mkstemp_full(*path, O_WRONLY | O_CLOEXEC, 0600);
}

int redirect_file_new(char **path, const char *address, struct error *err) {
    g_autofree char *name = NULL;
    CLEANUP(close) int fd = create_in(best_folder(), &name);
    if (fd < 0 && (fd = create_in(g_get_tmp_dir(), &name)) < 0)
        return error_set(err, -errno, "cannot write %s: %s", name, g_strerror(errno));
    *path = STEAL(name);
    if (dprintf(fd,
                "<!doctype html>\n<meta charset=\"utf-8\">\n<title>profd</title>\n"
                "<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n"
                "<a href=\"%s\">Open the viewer</a>\n",
                address, address) < 0)
        return error_set(err, -errno, "cannot write %s: %s", *path, g_strerror(errno));
    return 0;
}

void redirect_file_remove(char *path) {
    if (path)
        unlink(path);
    g_free(path);
}
