#include "base/procfs.h"

#include "base/map.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static char *read_or_empty(const char *path, size_t *length) {
    char *text;
    return g_file_get_contents(path, &text, length, NULL) ? text : g_strdup("");
}

int64_t procfs_setting(const char *name) {
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *text = read_or_empty(path, NULL);
    return g_ascii_strtoll(text, NULL, 10);
}

static GArray *list_numbers(uint32_t tid, const char *folder_name) {
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree char *path = procfs_path(tid, folder_name);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_array_append_vals(numbers, &(int){(int)g_ascii_strtoll(name, NULL, 10)}, 1);
    return numbers;
}

GArray *procfs_threads(int pid) {
    return list_numbers((uint32_t)pid, "task");
}

char *procfs_name(uint32_t pid, uint32_t tid) {
    g_autofree char *file = g_strdup_printf("task/%u/comm", tid);
    size_t length;
    char *name = procfs_read(pid, file, &length);
    name[length ? length - 1 : 0] = '\0';
    return name;
}

char *procfs_path(uint32_t tid, const char *file) {
    return g_strdup_printf("/proc/%u/%s", tid, file);
}

char *procfs_read(uint32_t tid, const char *file, size_t *length) {
    g_autofree char *path = procfs_path(tid, file);
    if (length)
        *length = 0;
    return read_or_empty(path, length);
}

char procfs_state(uint32_t tid) {
    g_autofree char *status = procfs_read(tid, "status", NULL);
    const char *line = strstr(status, "\nState:\t");
    char state = *(line ? line + strlen("\nState:\t") : "X");
    return state == 'Z' ? 'X' : state;
}

uint32_t procfs_live_thread(uint32_t pid) {
    if (procfs_state(pid) != 'X')
        return pid;
    g_autoptr(GArray) tids = procfs_threads((int)pid);
    ARRAY_FOR_EACH(const uint32_t, tid, tids)
        if (procfs_state(*tid) != 'X')
            return *tid;
    return 0;
}

static GArray *numbers_after(const char *text, const char *key, const char *separator,
                             unsigned base) {
    g_autofree char *start = g_strconcat("\n", key, separator, NULL);
    const char *found = strstr(text, start);
    found = found ? found + strlen(start) : "";
    g_autofree char *line = g_strndup(found, strcspn(found, "\n"));
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (char *at = line, *end;; at = end) {
        uint64_t number = g_ascii_strtoull(at, &end, base);
        if (end == at)
            return numbers;
        g_array_append_val(numbers, number);
    }
}

GArray *procfs_numbers(const char *text, const char *key, unsigned base) {
    return numbers_after(text, key, ":", base);
}

int64_t procfs_number(const char *text, const char *key, int64_t otherwise) {
    g_autoptr(GArray) numbers = procfs_numbers(text, key, 10);
    return numbers->len ? g_array_index(numbers, int64_t, numbers->len - 1) : otherwise;
}

static void mapping_clear(void *mapping) {
    g_free(((struct procfs_mapping *)mapping)->path);
}

/* start-end rwxp offset major:minor inode path */
static bool parse_mapping(char *at, struct procfs_mapping *mapping) {
    mapping->start = g_ascii_strtoull(at, &at, 16);
    if (*at != '-')
        return false;
    mapping->end = g_ascii_strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof(" rwxp "))
        return false;
    mapping->is_executable = at[3] == 'x';
    mapping->offset = g_ascii_strtoull(at + strlen(" rwxp"), &at, 16);
    unsigned major = (unsigned)g_ascii_strtoull(at, &at, 16);
    unsigned minor = (unsigned)g_ascii_strtoull(at + (*at == ':'), &at, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = g_ascii_strtoull(at, &at, 10);
    mapping->path = g_strdup(g_strchug(at));
    return true;
}

GArray *procfs_mappings(uint32_t tid) {
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct procfs_mapping));
    g_array_set_clear_func(mappings, mapping_clear);
    g_autofree char *maps = procfs_read(tid, "maps", NULL);
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    struct procfs_mapping mapping;
    for (char **line = lines; *line; line++)
        if (parse_mapping(*line, &mapping))
            g_array_append_val(mappings, mapping);
    return mappings;
}

char **procfs_environment(uint32_t tid) {
    size_t length;
    g_autofree char *bytes = procfs_read(tid, "environ", &length);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *at = bytes; at < bytes + length; at += strlen(at) + 1)
        g_strv_builder_add(builder, at);
    return g_strv_builder_end(builder);
}

bool procfs_is_secure(uint32_t tid) {
    size_t length;
    g_autofree Elf64_auxv_t *vector = (void *)procfs_read(tid, "auxv", &length);
    for (size_t i = 0; i < length / sizeof(*vector); i++)
        if (vector[i].a_type == AT_SECURE)
            return vector[i].a_un.a_val;
    return false;
}

int64_t procfs_resident_bytes(uint32_t tid) {
    g_autofree char *text = procfs_read(tid, "statm", NULL);
    const char *space = strchr(text, ' ');
    return space ? g_ascii_strtoll(space, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

uint64_t procfs_mapped_bytes(uint32_t tid) {
    g_autofree char *status = procfs_read(tid, "status", NULL);
    return (uint64_t)procfs_number(status, "VmSize", 0) * 1024;
}

uint64_t procfs_open_files(uint32_t tid) {
    g_autoptr(GArray) fds = list_numbers(tid, "fd");
    return fds->len;
}

uint64_t procfs_limit(uint32_t tid, const char *name) {
    g_autofree char *limits = procfs_read(tid, "limits", NULL);
    g_autoptr(GArray) numbers = numbers_after(limits, name, " ", 10);
    return numbers->len ? g_array_index(numbers, uint64_t, 0) : UINT64_MAX;
}

bool procfs_shares_namespace(uint32_t tid, const char *kind) {
    g_autofree char *its_path = procfs_path(tid, kind);
    g_autofree char *our_path = g_strconcat("/proc/self/", kind, NULL);
    g_autofree char *its = g_file_read_link(its_path, NULL);
    g_autofree char *ours = g_file_read_link(our_path, NULL);
    return g_strcmp0(its, ours) == 0;
}

uint32_t procfs_inner_uid(uint32_t tid, uint32_t uid) {
    if (procfs_shares_namespace(tid, "ns/user"))
        return uid;
    g_autofree char *map = procfs_read(tid, "uid_map", NULL);
    for (char *at = map; at[strspn(at, " \n")];) {
        uint64_t inner = g_ascii_strtoull(at, &at, 10), outer = g_ascii_strtoull(at, &at, 10);
        if (uid - outer < g_ascii_strtoull(at, &at, 10))
            return (uint32_t)(inner + uid - outer);
    }
    return uid;
}
