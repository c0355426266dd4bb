#include "base/procfs.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

static char *read_or_empty(const char *path, size_t *length) {
    char *text;
    return g_file_get_contents(path, &text, length, NULL) ? text : g_strdup("");
}

int64_t procfs_setting(const char *name) {
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *text = read_or_empty(path, NULL);
    return g_ascii_strtoll(text, NULL, 10);
}

GArray *procfs_threads(int pid) {
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_array_append_vals(tids, &(int){(int)g_ascii_strtoll(name, NULL, 10)}, 1);
    return tids;
}

char *procfs_read(uint32_t tid, const char *file, size_t *length) {
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", tid, file);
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

int64_t procfs_number(const char *text, const char *key, int64_t otherwise) {
    g_autofree char *start = g_strconcat("\n", key, ":", NULL);
    const char *line = strstr(text, start);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return tab ? g_ascii_strtoll(tab, NULL, 10) : otherwise;
}
