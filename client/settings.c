#include "client/settings.h"

#include "client/system.h"
#include "proto/quantity.h"

#include <errno.h>
#include <sys/mman.h>

struct settings settings;

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value ? value : "";
}

static bool variable_is(const char *name, const char *expected) {
    return strcasecmp(variable(name), expected) == 0;
}

/* A relative folder is fixed now, because the program may change directory. */
static bool read_folder(void) {
    const char *folder = variable("PROFD_DIR");
    size_t length = 0;
    if (folder[0] && folder[0] != '/' && getcwd(settings.folder, FOLDER_MAX_LENGTH)) {
        length = strlen(settings.folder);
        settings.folder[length++] = '/';
    }
    if (length + strlen(folder) > FOLDER_MAX_LENGTH)
        length = 0;
    if (strlen(folder) > FOLDER_MAX_LENGTH)
        return false;
    stpcpy(settings.folder + length, folder);
    folder_of_user(settings.user_folder);
    return true;
}

/* Past the limit, whole labels are left out: half a value would name something else. */
static void read_labels(void) {
    const char *labels = variable("PROFD_LABELS");
    size_t length = strnlen(labels, sizeof(settings.labels));
    if (length == sizeof(settings.labels)) {
        const char *comma = memrchr(labels, ',', length);
        length = comma ? (size_t)(comma - labels) : 0;
    }
    memcpy(settings.labels, labels, length);
}

static void read_variables(void) {
    settings.enabled = read_folder() && !variable_is("PROFD_ENABLE", "0");
    settings.waits_when_full = variable_is("PROFD_ON_FULL", "wait");
    settings.wants_monotonic_clock = variable_is("PROFD_CLOCK", "monotonic");
    /* Copied, because programs that set their title write over the environment. */
    const char *patterns = variable("PROFD_OFF");
    memcpy(settings.switched_off, patterns, strnlen(patterns, sizeof(settings.switched_off) - 1));
    read_labels();

    uint64_t value;
    const char *text = variable("PROFD_MEMORY");
    settings.memory_bytes = quantity_parse_size(text, strlen(text), &value) ? value : 64 << 20;
    text = variable("PROFD_RESERVE");
    size_t length = strcspn(text, ",");
    settings.reserve_bytes = quantity_parse_size(text, length, &value) ? value : 0;
    settings.reserves_for_all = strcasecmp(text + length, ",all") == 0;
    text = variable("PROFD_MIN_DURATION");
    settings.min_duration_ns = quantity_parse_time(text, strlen(text), &value) ? value : 0;

    settings.run_token = strtoull(variable("PROFD_RUN"), NULL, 16);
    if (!settings.run_token)
        settings.run_token = system_random();
}

/* Without this, an event from .preinit_array would go to the wrong daemon, or despite
 * PROFD_ENABLE=0. The process has one thread then, so environ can be lent. */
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
