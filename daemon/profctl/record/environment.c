#include "record/environment.h"

#include "base/labels.h"
#include "base/text.h"
#include "cli/daemon_conn.h"
#include "proto/heap.h"
#include "proto/patching.h"
#include "record/patching.h"

#include <errno.h>

static const char *look_up(const void *environment, const char *name) {
    return g_environ_getenv((char **)environment, name);
}

int environment_parse(char **environment, struct client_settings *settings, struct error *err) {
    const struct client_variable *bad = client_settings_parse(settings, look_up, environment);
    if (bad)
        return error_set(err, -EINVAL, "%s must be %s, not '%s'", bad->name, bad->expected,
                         look_up(environment, bad->name));
    const char *labels = look_up(environment, "PROFD_LABELS");
    if (labels && !labels_are_valid(labels))
        return error_set(err, -EINVAL, "PROFD_LABELS must be " LABELS_EXPECTED ", not '%s'",
                         labels);
    return 0;
}

/* Of two values for one key, the later is kept. */
static int set_labels(char ***environment, const char *given, struct error *err) {
    if (!given)
        return 0;
    const char *inherited = getenv("PROFD_LABELS");
    g_autofree char *both = g_strjoin(",", inherited ? inherited : "", given, NULL);
    g_autofree char *labels = g_malloc(strlen(both) + 1);
    if (!labels_normalize(both, strlen(both), labels) || !labels_are_valid(labels))
        return error_set(err, -EINVAL, "--label takes " LABELS_EXPECTED ", not '%s'", given);
    *environment = g_environ_setenv(*environment, "PROFD_LABELS", labels, TRUE);
    return 0;
}

static char *find_library(const char *installed, const char *built) {
    g_autofree char *relative = g_build_filename(PROFD_LIBDIR_FROM_BINDIR, installed, NULL);
    return daemon_conn_find_companion(relative, built);
}

/* profd's libraries go first, so that they see each call before a preloaded allocator handles
 * it. */
static int add_preload(char ***environment, const char *installed, const char *built,
                       struct error *err) {
    g_autofree char *path = find_library(installed, built);
    if (access(path, R_OK) != 0)
        return error_set(err, -errno, "cannot preload %s: %s", path, g_strerror(errno));
    if (strpbrk(path, " :"))
        return error_set(err, -EINVAL,
                         "cannot preload %s: LD_PRELOAD cannot hold a space or a colon", path);
    const char *others = g_environ_getenv(*environment, "LD_PRELOAD");
    g_autofree char *list = g_strjoin(":", path, others && others[0] ? others : NULL, NULL);
    *environment = g_environ_setenv(*environment, "LD_PRELOAD", list, TRUE);
    return 0;
}

/* A build for x86-64 lacks the library if it had no Zydis. */
static int add_patcher(char ***environment, bool traces_functions, struct error *err) {
    *environment = traces_functions
                       ? g_environ_unsetenv(*environment, PATCH_ALLOCATORS_ONLY_VARIABLE)
                       : g_environ_setenv(*environment, PATCH_ALLOCATORS_ONLY_VARIABLE, "1", TRUE);
    const char *installed = "profd/" PATCH_LIBRARY, *built = "../../client/patch/" PATCH_LIBRARY;
    g_autofree char *path = find_library(installed, built);
    if (access(path, F_OK) == 0)
        return add_preload(environment, installed, built, err);
    if (traces_functions)
        log_line("only -finstrument-functions builds are traced, since there is no %s", path);
    return 0;
}

/* @mode is the value of --memory. */
static int set_alloc_interval(char ***environment, const char *mode, struct error *err) {
    if (strcmp(mode, "true") == 0) {
        *environment = g_environ_unsetenv(*environment, HEAP_INTERVAL_VARIABLE);
        return 0;
    }
    const char *interval = strcmp(mode, "sampled") == 0 ? HEAP_USUAL_INTERVAL : mode;
    if (!heap_interval_bits(interval))
        return error_set(
            err, -EINVAL,
            "--memory takes =sampled, or the bytes between samples as " HEAP_INTERVAL_EXPECTED
            "; not '%s'",
            mode);
    *environment = g_environ_setenv(*environment, HEAP_INTERVAL_VARIABLE, interval, TRUE);
    return 0;
}

int environment_new(char ***out, struct command_line *line, struct error *err) {
    static const struct {
        const char *flag, *installed, *built;
    } preloads[] = {
        {"functions", "libprofclient.so.0", "../../client/libprofclient.so.0"},
        {"memory", "profd/libprofd-memory.so", "../../client/preload/libprofd-memory.so"},
        {"locks", "profd/libprofd-locks.so", "../../client/preload/libprofd-locks.so"},
        {"crashes", "profd/libprofd-crashes.so", "../../client/preload/libprofd-crashes.so"},
    };
    g_auto(GStrv) environment = g_get_environ();
    const char *policy = getenv("PROFD_ON_FULL"),
               *min_duration = command_line_take(line, "min-duration");
    environment = g_environ_setenv(environment, "PROFD_ON_FULL", "wait", !policy || !policy[0]);
    struct client_settings settings;
    if (min_duration && !client_parse_min_duration(&settings, min_duration))
        return error_set(err, -EINVAL,
                         "--min-duration takes a time with a unit, such as 10us, not '%s'",
                         min_duration);
    if (min_duration)
        environment = g_environ_setenv(environment, "PROFD_MIN_DURATION", min_duration, TRUE);
    const char *functions = g_hash_table_lookup(line->values, "functions");
    if (functions && strcmp(functions, "true") != 0) {
        if (!client_parse_functions(&settings, functions))
            return error_set(err, -EINVAL, "--functions takes =all or no value, not '%s'",
                             functions);
        environment = g_environ_setenv(environment, "PROFD_FUNCTIONS", functions, TRUE);
    }
    TRY(environment_parse(environment, &settings, err));
    TRY(set_labels(&environment, command_line_take(line, "label"), err));
    TRY(patching_parse(&environment, line, err));
    const char *memory = g_hash_table_lookup(line->values, "memory");
    if (memory)
        TRY(set_alloc_interval(&environment, memory, err));
    for (size_t i = 0; i < G_N_ELEMENTS(preloads); i++)
        if (command_line_take(line, preloads[i].flag))
            TRY(add_preload(&environment, preloads[i].installed, preloads[i].built, err));
    if (functions || memory)
        TRY(add_patcher(&environment, functions != NULL, err));
    /* NVTX loads one tool, so one that the user has named is left in place. */
    const char *nvtx_tool = getenv("NVTX_INJECTION64_PATH");
    g_autofree char *nvtx =
        find_library("profd/libprofd-nvtx.so", "../../client/frontends/nvtx/libprofd-nvtx.so");
    environment =
        g_environ_setenv(environment, "NVTX_INJECTION64_PATH", nvtx, !nvtx_tool || !nvtx_tool[0]);
    *out = STEAL(environment);
    return 0;
}
