#include "doctor/proc_info.h"

#include "base/map.h"
#include "base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int proc_info_new(struct proc_info **out, pid_t pid, struct error *err) {
    uint32_t thread = procfs_live_thread((uint32_t)pid);
    g_autofree char *status = procfs_read(thread, "status", NULL);
    if (!status[0])
        return error_set(err, -ESRCH, "there is no process %d", pid);
    struct proc_info *proc_info = *out = g_new(struct proc_info, 1);
    g_autoptr(GArray) capabilities = procfs_numbers(status, "CapEff", 16);
    *proc_info = (struct proc_info){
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
    g_array_append_vals(proc_info->groups, &(int64_t){procfs_number(status, "Gid", 0)}, 1);
    proc_info->name = procfs_name((uint32_t)proc_info->pid, (uint32_t)proc_info->pid);
    return 0;
}

void proc_info_free(struct proc_info *proc_info) {
    if (!proc_info)
        return;
    g_free(proc_info->name);
    g_array_unref(proc_info->groups);
    g_strfreev(proc_info->environment);
    g_ptr_array_unref(proc_info->code);
    close_cleanup(&proc_info->root);
    g_free(proc_info);
}

int proc_info_look_inside(struct proc_info *proc_info, struct error *err) {
    g_autofree char *root = procfs_path(proc_info->thread, "root");
    if ((proc_info->root = open(root, O_PATH | O_CLOEXEC)) < 0)
        return error_set(err, -errno, "%s", g_strerror(errno));
    proc_info->environment = procfs_environment(proc_info->thread);
    proc_info->ignores_environment = procfs_is_secure(proc_info->thread);
    g_autoptr(GArray) mappings = procfs_mappings(proc_info->thread);
    ARRAY_FOR_EACH(const struct procfs_mapping, mapping, mappings) {
        proc_info->has_arena |= g_str_has_prefix(mapping->path, "/memfd:profd ");
        if (mapping->is_executable && mapping->path[0] == '/')
            g_ptr_array_add(proc_info->code, g_strdup(mapping->path));
    }
    proc_info->has_own_mounts = !procfs_shares_namespace(proc_info->thread, "ns/mnt");
    /* A capability in a user namespace is no use on the host's files. */
    proc_info->overrides_permissions &= procfs_shares_namespace(proc_info->thread, "ns/user");
    return 0;
}

const char *proc_info_variable(const struct proc_info *proc_info, const char *name) {
    const char *value = g_environ_getenv(proc_info->environment, name);
    return value && !proc_info->ignores_environment ? value : "";
}

int proc_info_open(const struct proc_info *proc_info, const char *path, int flags) {
    g_autofree char *conn = procfs_path(proc_info->thread, "cwd");
    g_autofree char *folder = g_file_read_link(conn, NULL);
    g_autofree char *whole = g_build_filename(path[0] != '/' && folder ? folder : "/", path, NULL);
    /* An absolute link, such as /var/run, must not lead out of a container's root. */
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, proc_info->root, whole, &how, sizeof(how));
    /* Before Linux 5.6 there is no openat2(). The fallback is wrong only for such absolute
     * links. */
    if (fd < 0 && errno == ENOSYS)
        fd = openat(proc_info->root, whole + 1, (int)how.flags);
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

bool proc_info_code_holds(const struct proc_info *proc_info, const char *text) {
    /* /proc/PID/exe opens the program even if its file has been replaced since. */
    g_autofree char *program = procfs_path(proc_info->thread, "exe");
    if (file_holds(program, text))
        return true;
    POINTERS_FOR_EACH(const char, library, proc_info->code) {
        if (g_str_has_prefix(strrchr(library, '/'), "/libc.so"))
            continue;
        CLEANUP(close) int fd = proc_info_open(proc_info, library, 0);
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
        if (file_holds(path, text))
            return true;
    }
    return false;
}

/* @wanted is S_IXOTH or S_IWOTH. */
static bool mode_allows(const struct proc_info *proc_info, const char *path, mode_t wanted) {
    CLEANUP(close) int fd = proc_info_open(proc_info, path, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || proc_info->overrides_permissions)
        return true;
    if (status.st_uid == proc_info->uid)
        return status.st_mode >> 6 & wanted;
    ARRAY_FOR_EACH(const uint64_t, group, proc_info->groups)
        if (*group == status.st_gid)
            return status.st_mode >> 3 & wanted;
    return status.st_mode & wanted;
}

char *proc_info_find_barrier(const struct proc_info *proc_info, const char *path) {
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        g_autofree char *folder = g_strndup(path, (gsize)(end - path));
        if (!mode_allows(proc_info, folder, S_IXOTH))
            return STEAL(folder);
    }
    return mode_allows(proc_info, path, S_IWOTH) ? NULL : g_strdup(path);
}
