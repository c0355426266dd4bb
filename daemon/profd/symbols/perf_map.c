#include "symbols/perf_map.h"

#include "proto/ticks.h"
#include "symbols/elf_protocol.h"
#include "symbols/module_file.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { READ_BYTES = 64 << 10, MAX_FILE_BYTES = 1 << 30, MAX_KEPT_BYTES = 256 << 20 };
enum { ENTRY_OVERHEAD_BYTES = 96, TAIL_BYTES = 64 };

struct entry {
    uint64_t end;
    uint32_t frame; /* 0 until needed */
    char name[];
};

struct perf_map {
    int root_fd, fd;
    uint32_t uid;
    char *path;
    GTree *entries; /* by start; none overlap */
    size_t kept_bytes;
    int64_t read_at;       /* the time of the last look at the file */
    off_t offset;          /* of the first byte that has not been parsed */
    char tail[TAIL_BYTES]; /* the bytes before `offset`, to tell if the file was written anew */
    bool is_in_long_line;
};

static int compare_starts(gconstpointer a, gconstpointer b, void *unused) {
    (void)unused;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* An open descriptor stays good if the file is deleted, or the process's mounts go with it. */
static void open_file(struct perf_map *map) {
    CLEANUP(close) int fd = module_file_open_in_root(map->root_fd, map->path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != map->uid)
        return;
    close_cleanup(&map->fd);
    map->fd = steal_fd(&fd);
}

struct perf_map *perf_map_new(int root_fd, uint32_t pid, uint32_t uid) {
    struct perf_map *map = g_new(struct perf_map, 1);
    *map = (struct perf_map){fcntl(root_fd, F_DUPFD_CLOEXEC, 0), -1, uid,
                             g_strdup_printf("/tmp/perf-%u.map", pid),
                             g_tree_new_full(compare_starts, NULL, NULL, g_free)};
    open_file(map);
    return map;
}

void perf_map_free(struct perf_map *map) {
    close_cleanup(&map->root_fd);
    close_cleanup(&map->fd);
    g_free(map->path);
    g_tree_unref(map->entries);
    g_free(map);
}

/* The entry that starts last at or before @last, if it ends after @first. */
static GTreeNode *find_overlap(GTree *entries, uint64_t first, uint64_t last) {
    GTreeNode *after = g_tree_upper_bound(entries, GSIZE_TO_POINTER(last));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(entries);
    return node && ((const struct entry *)g_tree_node_value(node))->end > first ? node : NULL;
}

static void add_line(struct perf_map *map, char *line) {
    char *size_text, *name;
    uint64_t start = g_ascii_strtoull(line, &size_text, 16);
    uint64_t end = start + g_ascii_strtoull(size_text, &name, 16);
    if (end <= start || !g_ascii_isspace(name[0]) || !g_strstrip(name)[0])
        return;
    for (GTreeNode *old; (old = find_overlap(map->entries, start, end - 1));) {
        const struct entry *entry = g_tree_node_value(old);
        map->kept_bytes -= ENTRY_OVERHEAD_BYTES + strlen(entry->name);
        g_tree_remove(map->entries, g_tree_node_key(old));
    }
    size_t length = strnlen(name, ELF_MAX_TEXT_BYTES);
    if (map->kept_bytes > MAX_KEPT_BYTES)
        return;
    struct entry *entry = g_malloc0(sizeof(*entry) + length + 1);
    entry->end = end;
    memcpy(entry->name, name, length);
    g_tree_insert(map->entries, GSIZE_TO_POINTER(start), entry);
    map->kept_bytes += ENTRY_OVERHEAD_BYTES + length;
}

/* Returns how many bytes it has used. A line that is still being written is left for later. */
static size_t add_lines(struct perf_map *map, char *text, size_t length) {
    char *line = text;
    for (char *end; (end = memchr(line, '\n', length - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        if (!map->is_in_long_line)
            add_line(map, line);
        map->is_in_long_line = false;
    }
    if (line > text || length < READ_BYTES)
        return (size_t)(line - text);
    map->is_in_long_line = true;
    return length;
}

static void read_tail(const struct perf_map *map, char tail[TAIL_BYTES]) {
    off_t length = MIN(map->offset, TAIL_BYTES);
    if (pread(map->fd, tail, (size_t)length, map->offset - length) != length)
        memset(tail, 0, TAIL_BYTES);
}

static void read_new_lines(struct perf_map *map) {
    map->read_at = (int64_t)clock_ns(CLOCK_MONOTONIC);
    open_file(map);
    if (map->fd < 0)
        return;
    char tail[TAIL_BYTES] = {0};
    read_tail(map, tail);
    if (map->offset && memcmp(tail, map->tail, (size_t)MIN(map->offset, TAIL_BYTES)) != 0) {
        g_tree_remove_all(map->entries);
        map->kept_bytes = 0;
        map->offset = 0;
        map->is_in_long_line = false;
    }
    g_autofree char *text = g_malloc(READ_BYTES);
    for (size_t used = 1; used && map->offset < MAX_FILE_BYTES; map->offset += (off_t)used) {
        ssize_t length = pread(map->fd, text, READ_BYTES, map->offset);
        used = length > 0 ? add_lines(map, text, (size_t)length) : 0;
    }
    read_tail(map, map->tail);
}

uint32_t perf_map_find(struct perf_map *map, struct frame_writer *frames, uint64_t address,
                       int64_t time) {
    if (time > map->read_at)
        read_new_lines(map);
    GTreeNode *node = find_overlap(map->entries, address, address);
    if (!node)
        return 0;
    struct entry *entry = g_tree_node_value(node);
    if (!entry->frame) {
        g_autofree char *name = g_utf8_make_valid(entry->name, -1);
        entry->frame = frame_writer_add(frames, &(struct stack_frame){name, "", "[jit]"});
    }
    return entry->frame;
}
