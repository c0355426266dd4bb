#include "suspect.h"

#include "base/map.h"
#include "base/procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static char *proc_path(const struct suspect *suspect, const char *name) {
    return g_strdup_printf("/proc/%d/%s", suspect->thread, name);
}

/* An empty text if it cannot be read. */
static char *read_proc(const struct suspect *suspect, const char *name, gsize *length) {
    return procfs_read((uint32_t)suspect->thread, name, length);
}

/* The rest of the line that starts with @label, which the caller frees. */
static char *line_after(const char *text, const char *label) {
    g_autofree char *start = g_strconcat("\n", label, NULL);
    const char *found = strstr(text, start);
    found = found ? found + strlen(start) : "";
    return g_strstrip(g_strndup(found, strcspn(found, "\n")));
}

static GArray *numbers_after(const char *text, const char *label, unsigned base) {
    g_autofree char *line = line_after(text, label);
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (char *at = line, *end;; at = end) {
        uint64_t number = g_ascii_strtoull(at, &end, base);
        if (end == at)
            return numbers;
        g_array_append_val(numbers, number);
    }
}

/* The last is the one that counts: the file-system uid, or the innermost pid. */
static uint64_t last_number_after(const char *text, const char *label, unsigned base) {
    g_autoptr(GArray) numbers = numbers_after(text, label, base);
    return numbers->len ? g_array_index(numbers, uint64_t, numbers->len - 1) : 0;
}

int suspect_new(struct suspect **out, pid_t pid, struct error *err) {
    uint32_t thread = procfs_live_thread((uint32_t)pid);
    g_autofree char *status = procfs_read(thread, "status", NULL);
    if (!status[0])
        return error_set(err, -ESRCH, "there is no process %d", pid);
    struct suspect *suspect = *out = g_new(struct suspect, 1);
    g_autofree char *state = line_after(status, "State:");
    *suspect = (struct suspect){
        .pid = (pid_t)last_number_after(status, "Tgid:", 10), /* a thread stands for its process */
        .inner_pid = (pid_t)last_number_after(status, "NStgid:", 10),
        .parent = (pid_t)last_number_after(status, "PPid:", 10),
        .thread = (pid_t)thread,
        .uid = (uid_t)last_number_after(status, "Uid:", 10),
        .state = state[0],
        .has_seccomp = last_number_after(status, "Seccomp:", 10),
        .overrides_permissions = last_number_after(status, "CapEff:", 16) >> CAP_DAC_OVERRIDE & 1,
        .groups = numbers_after(status, "Groups:", 10),
        .code = g_ptr_array_new_with_free_func(g_free),
        .root = -1,
    };
    g_array_append_vals(suspect->groups, &(uint64_t){last_number_after(status, "Gid:", 10)}, 1);
    suspect->name = g_strchomp(procfs_read((uint32_t)suspect->pid, "comm", NULL));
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

static void read_environment(struct suspect *suspect) {
    gsize length = 0;
    g_autofree char *bytes = read_proc(suspect, "environ", &length);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *at = bytes; at < bytes + length; at += strlen(at) + 1)
        g_strv_builder_add(builder, at);
    suspect->environment = g_strv_builder_end(builder);
    g_autofree Elf64_auxv_t *vector = (void *)read_proc(suspect, "auxv", &length);
    for (size_t i = 0; i < length / sizeof(*vector); i++)
        suspect->ignores_environment |= vector[i].a_type == AT_SECURE && vector[i].a_un.a_val;
}

static void read_maps(struct suspect *suspect) {
    g_autofree char *maps = read_proc(suspect, "maps", NULL);
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *path = strchr(*line, '/');
        suspect->has_arena |= path && g_str_has_prefix(path, "/memfd:profd ");
        if (path && strstr(*line, " r-xp "))
            g_ptr_array_add(suspect->code, g_strdup(path));
    }
}

static bool shares_namespace(const struct suspect *suspect, const char *name) {
    g_autofree char *its_path = proc_path(suspect, name);
    g_autofree char *our_path = g_strconcat("/proc/self/", name, NULL);
    g_autofree char *its = g_file_read_link(its_path, NULL),
                    *ours = g_file_read_link(our_path, NULL);
    return g_strcmp0(its, ours) == 0;
}

int suspect_look_inside(struct suspect *suspect, struct error *err) {
    g_autofree char *root = proc_path(suspect, "root");
    if ((suspect->root = open(root, O_PATH | O_CLOEXEC)) < 0)
        return error_set(err, -errno, "%s", g_strerror(errno));
    read_environment(suspect);
    read_maps(suspect);
    suspect->has_own_mounts = !shares_namespace(suspect, "ns/mnt");
    /* A capability in a user namespace is no use on the host's files. */
    suspect->overrides_permissions &= shares_namespace(suspect, "ns/user");
    return 0;
}

const char *suspect_variable(const struct suspect *suspect, const char *name) {
    const char *value = g_environ_getenv(suspect->environment, name);
    return value && !suspect->ignores_environment ? value : "";
}

int suspect_open(const struct suspect *suspect, const char *path, int flags) {
    g_autofree char *link = proc_path(suspect, "cwd");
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
    g_autofree char *program = proc_path(suspect, "exe");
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

uint64_t suspect_limit(const struct suspect *suspect, const char *name) {
    g_autofree char *limits = read_proc(suspect, "limits", NULL);
    g_autoptr(GArray) numbers = numbers_after(limits, name, 10);
    return numbers->len ? g_array_index(numbers, uint64_t, 0) : UINT64_MAX;
}

uint64_t suspect_open_files(const struct suspect *suspect) {
    g_autofree char *path = proc_path(suspect, "fd");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    uint64_t count = 0;
    while (folder && g_dir_read_name(folder))
        count++;
    return count;
}

uint64_t suspect_mapped_bytes(const struct suspect *suspect) {
    g_autofree char *status = read_proc(suspect, "status", NULL);
    return last_number_after(status, "VmSize:", 10) * 1024;
}

uid_t suspect_inner_uid(const struct suspect *suspect) {
    if (shares_namespace(suspect, "ns/user"))
        return suspect->uid;
    g_autofree char *map = read_proc(suspect, "uid_map", NULL);
    for (char *at = map; at[strspn(at, " \n")];) {
        uint64_t inner = g_ascii_strtoull(at, &at, 10), outer = g_ascii_strtoull(at, &at, 10);
        if (suspect->uid - outer < g_ascii_strtoull(at, &at, 10))
            return (uid_t)(inner + suspect->uid - outer);
    }
    return suspect->uid;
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
