#include "client/settings.h"

#include "client/system.h"
#include "proto/quantity.h"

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

void settings_read(void) {
    settings.enabled = read_folder() && !variable_is("PROFD_ENABLE", "0");
    settings.waits_when_full = variable_is("PROFD_ON_FULL", "wait");
    settings.wants_monotonic_clock = variable_is("PROFD_CLOCK", "monotonic");
    settings.switched_off = variable("PROFD_OFF");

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
