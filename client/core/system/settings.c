#include "client/core/system/settings.h"

#include "client/core/system/system.h"

#include <errno.h>
#include <sys/mman.h>

struct client_settings settings;
struct daemon_folders daemon_folders;

static const char *variable(const void *unused, const char *name) {
    (void)unused;
    const char *value = secure_getenv(name);
    return value ? value : "";
}

/* A relative path is made absolute now, because the program may change directory. */
static bool read_folder(void) {
    const char *folder = variable(NULL, "PROFD_DIR");
    size_t length = 0;
    if (folder[0] && folder[0] != '/' && getcwd(daemon_folders.chosen, FOLDER_MAX_LENGTH)) {
        length = strlen(daemon_folders.chosen);
        daemon_folders.chosen[length++] = '/';
    }
    if (length + strlen(folder) > FOLDER_MAX_LENGTH)
        length = 0;
    if (strlen(folder) > FOLDER_MAX_LENGTH)
        return false;
    stpcpy(daemon_folders.chosen + length, folder);
    folder_of_user(daemon_folders.users);
    return true;
}

static void read_variables(void) {
    client_settings_parse(&settings, variable, NULL);
    settings.enabled &= read_folder();
    if (!settings.run_token)
        settings.run_token = system_random();
}

/* libc has not set environ yet when .preinit_array runs, so read the variables from /proc.
 * Otherwise an event from there would go to the wrong daemon, or be recorded despite
 * PROFD_ENABLE=0. The process has only one thread at that point, so it is safe to set environ for a
 * moment. */
static void read_variables_before_libc(void) {
    enum { MAX_BYTES = 2 << 20, MAX_VARIABLES = 32 };
    char *bytes = system_map_private(MAX_BYTES), *ours[MAX_VARIABLES + 1] = {0};
    if (!bytes)
        return;
    size_t length = system_read_file("/proc/self/environ", bytes, MAX_BYTES), count = 0;
    for (char *at = bytes; at < bytes + length && count < MAX_VARIABLES; at += strlen(at) + 1)
        if (strstr(at, "PROFD_") == at || strstr(at, "XDG_RUNTIME_DIR=") == at)
            ours[count++] = at;
    environ = ours;
    read_variables();
    environ = NULL;
    munmap(bytes, MAX_BYTES);
}

void settings_read(void) {
    bool libc_has_started = environ || !program_invocation_name || program_invocation_name[0];
    if (libc_has_started)
        read_variables();
    else
        read_variables_before_libc();
}
