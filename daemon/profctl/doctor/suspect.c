#include "doctor/suspect.h"

#include "base/map.h"
#include "base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int suspect_new(struct suspect **out, pid_t pid, struct error *err) {
    uint32_t thread = procfs_live_thread((uint32_t)pid);
    g_autofree char *status = procfs_read(thread, "status", NULL);
    if (!status[0])
        return error_set(err, -ESRCH, "there is no process %d", pid);
    struct suspect *suspect = *out = g_new(struct suspect, 1);
    g_autoptr(GArray) capabilities = procfs_numbers(status, "CapEff", 16);
    *suspect = (struct suspect){
        .pid = (pid_t)procfs_number(status, "Tgid", 0), /* a thread stands for its process */
        .inner_pid = (pid_t)procfs_number(status, "NStgid", 0),
        .parent = (pid_t)procfs_number(status, "PPid", 0),
        .thread = thread,
        .uid = (uid_t)procfs_number(status, "Uid", 0), /* the last is the file-system uid */
        .state = procfs_state(thread),
        .has_seccomp = procfs_number(status, "Seccomp", 0),
        .overrides_permissions =
            capabilities->len && g_array_index(capabilities, uint64_t, 0) >> CAP_DAC_OVERRIDE & 1,
        .groups = procfs_numbers(status, "Groups", 10),
        .code = g_ptr_array_new_with_free_func(g_free),
        .root = -1,
    };
    g_array_append_vals(suspect->groups, &(int64_t){procfs_number(status, "Gid", 0)}, 1);
    suspect->name = procfs_name((uint32_t)suspect->pid, (uint32_t)suspect->pid);
    return 0;
}

void suspect_free(struct suspect *suspect) {
    if (!suspect)
        return;
    g_free(suspect->name);
    g_array_unref(suspect->groups);
    g_strfreev(suspect->environment);
    g_ptr_array_unref(suspect->code);
    close_cleanup(&suspect->root);
    g_free(suspect);
}

int suspect_look_inside(struct suspect *suspect, struct error *err) {
    g_autofree char *root = procfs_path(suspect->thread, "root");
    if ((suspect->root = open(root, O_PATH | O_CLOEXEC)) < 0)
        return error_set(err, -errno, "%s", g_strerror(errno));
    suspect->environment = procfs_environment(suspect->thread);
    suspect->ignores_environment = procfs_is_secure(suspect->thread);
    g_autoptr(GArray) mappings = procfs_mappings(suspect->thread);
    ARRAY_FOR_EACH(const struct procfs_mapping, mapping, mappings) {
        suspect->has_arena |= g_str_has_prefix(mapping->path, "/memfd:profd ");
        if (mapping->is_executable && mapping->path[0] == '/')
            g_ptr_array_add(suspect->code, g_strdup(mapping->path));
    }
    suspect->has_own_mounts = !procfs_shares_namespace(suspect->thread, "ns/mnt");
    /* A capability in a user namespace is no use on the host's files. */
    suspect->overrides_permissions &= procfs_shares_namespace(suspect->thread, "ns/user");
    return 0;
}

const char *suspect_variable(const struct suspect *suspect, const char *name) {
    const char *value = g_environ_getenv(suspect->environment, name);
    return value && !suspect->ignores_environment ? value : "";
}

int suspect_open(const struct suspect *suspect, const char *path, int flags) {
    g_autofree char *link = procfs_path(suspect->thread, "cwd");
    g_autofree char *folder = g_file_read_link(link, NULL);
    g_autofree char *whole = g_build_filename(path[0] != '/' && folder ? folder : "/", path, NULL);
    /* An absolute link, such as /var/run, must not lead out of a container's root. */
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, suspect->root, whole, &how, sizeof(how));
    /* Before Linux 5.6, only such links are misjudged. */
    if (fd < 0 && errno == ENOSYS)
        fd = openat(suspect->root, whole + 1, (int)how.flags);
    return fd < 0 ? -errno : fd;
}

static bool file_holds(const char *path, const char *text) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file && g_mapped_file_get_length(file) &&
           memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), text,
                  strlen(text));
}

bool suspect_code_holds(const struct suspect *suspect, const char *text) {
    /* This one opens even if the file has been replaced since. */
    g_autofree char *program = procfs_path(suspect->thread, "exe");
    if (file_holds(program, text))
        return true;
    POINTERS_FOR_EACH(const char, library, suspect->code) {
        if (g_str_has_prefix(strrchr(library, '/'), "/libc.so"))
            continue;
        CLEANUP(close) int fd = suspect_open(suspect, library, 0);
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
        if (file_holds(path, text))
            return true;
    }
    return false;
}

/* @wanted is S_IXOTH or S_IWOTH. */
static bool mode_allows(const struct suspect *suspect, const char *path, mode_t wanted) {
    CLEANUP(close) int fd = suspect_open(suspect, path, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || suspect->overrides_permissions)
        return true;
    if (status.st_uid == suspect->uid)
        return status.st_mode >> 6 & wanted;
    ARRAY_FOR_EACH(const uint64_t, group, suspect->groups)
        if (*group == status.st_gid)
            return status.st_mode >> 3 & wanted;
    return status.st_mode & wanted;
}

char *suspect_find_barrier(const struct suspect *suspect, const char *path) {
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        g_autofree char *folder = g_strndup(path, (gsize)(end - path));
        if (!mode_allows(suspect, folder, S_IXOTH))
            return STEAL(folder);
    }
    return mode_allows(suspect, path, S_IWOTH) ? NULL : g_strdup(path);
}
