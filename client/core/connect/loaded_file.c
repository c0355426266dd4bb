#include "client/core/connect/loaded_file.h"

#include "client/core/system/system.h"
#include "proto/own_proc.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

/* A line of /proc/PID/maps: "START-END MODE OFFSET DEVICE INODE PATH". */
enum { MAPS_INODE_FIELD = 4, MAPS_HEAD_BYTES = 128, RANGE_BYTES = 2 * 16 + 2 };
enum { FIRST_PAGE_BYTES = 4096 };

struct mapping {
    uint64_t inode; /* 0 if it is unknown */
    bool is_deleted;
    char range[RANGE_BYTES];
};

static uintptr_t parse_hex(const char *digits) {
    uintptr_t number = 0;
    for (; *digits > '-'; digits++)
        number = number << 4 | (uintptr_t)(*digits <= '9' ? *digits - '0' : *digits - 'a' + 10);
    return number;
}

/* Puts the line of the first mapping that ends after @address into @line, cut to fit. */
static bool find_line(int maps, uintptr_t address, char *line, size_t room) {
    char piece[256];
    size_t length = 0;
    for (long count; (count = syscall(SYS_read, maps, piece, sizeof(piece))) > 0;)
        for (long i = 0; i < count; i++) {
            if (piece[i] != '\n') {
                line[length] = piece[i];
                length += length + 1 < room;
                continue;
            }
            line[length] = '\0';
            length = 0;
            const char *dash = strchr(line, '-');
            if (dash && address < parse_hex(dash + 1))
                return parse_hex(line) <= address;
        }
    return false;
}

/* Leaves @path as it is unless a file is mapped at @address. Not inlined, for the stack's sake. */
static __attribute__((noinline)) struct mapping find_mapping(uintptr_t address, char *path) {
    char line[MAPS_HEAD_BYTES + ARENA_PATH_BYTES];
    int maps = system_open(own_proc_path(line, "maps"));
    bool is_found = maps >= 0 && find_line(maps, address, line, sizeof(line));
    system_close(maps);
    struct mapping mapping = {0};
    char *field = is_found ? line : NULL;
    for (int i = 0; field && i < MAPS_INODE_FIELD; i++)
        field = strchr(field + 1, ' ');
    char *name = field ? strchr(field, '/') : NULL;
    if (!name || strlen(name) > ARENA_PATH_BYTES)
        return mapping;
    mapping.inode = system_parse_number(field + 1);
    /* The names in map_files have no leading zeroes. */
    char *dash = strchr(line, '-');
    *strchr(line, ' ') = '\0';
    *dash = '\0';
    stpcpy(stpcpy(stpcpy(mapping.range, line + strspn(line, "0")), "-"),
           dash + 1 + strspn(dash + 1, "0"));
    char *end = stpcpy(path, name);
    mapping.is_deleted =
        strlen(name) > strlen(DELETED) && strcmp(end - strlen(DELETED), DELETED) == 0;
    if (mapping.is_deleted)
        *(end - strlen(DELETED)) = '\0';
    return mapping;
}

/* Takes over @fd. An @inode of 0 accepts any regular file. */
static bool try_descriptor(struct loaded_file *file, int fd, uint64_t inode) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        (inode && status.st_ino != inode)) {
        system_close(fd);
        return false;
    }
    file->fd = fd;
    file->modified_ns =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return true;
}

static bool try_path(struct loaded_file *file, const char *path, uint64_t inode) {
    return try_descriptor(file, system_open(path), inode);
}

/* This takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static bool try_map_files(struct loaded_file *file, const struct mapping *mapping) {
    char path[OWN_PROC_PATH_BYTES + RANGE_BYTES];
    own_proc_path(path, "map_files/");
    stpcpy(path + strlen(path), mapping->range);
    return try_path(file, path, 0);
}

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ. */
static bool write_at(int fd, const void *bytes, size_t length, uint64_t offset) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + length <= limit.rlim_cur &&
           syscall(SYS_pwrite64, fd, bytes, length, offset) == (long)length;
}

/* The loader has added the module's base to some entries, which this takes off again. */
static bool write_dynamic_section(int fd, const ElfW(Phdr) * segment, const struct link_map *map) {
    bool is_written = true;
    for (size_t i = 0; is_written && i < segment->p_filesz / sizeof(ElfW(Dyn)); i++) {
        ElfW(Dyn) entry = map->l_ld[i];
        if (entry.d_un.d_ptr >= map->l_addr)
            entry.d_un.d_ptr -= map->l_addr;
        is_written = write_at(fd, &entry, sizeof(entry), segment->p_offset + i * sizeof(entry));
    }
    return is_written;
}

/* Linkers put the build id and the dynamic symbols in the first segment. */
static int copy_from_memory(const struct dl_find_object *object) {
    const char *start = object->dlfo_map_start;
    if (!start || memcmp(start, ELFMAG, SELFMAG) != 0)
        return -1;
    ElfW(Ehdr) elf = *(const ElfW(Ehdr) *)start;
    if (elf.e_phoff + elf.e_phnum * sizeof(ElfW(Phdr)) > FIRST_PAGE_BYTES)
        return -1;
    int fd = (int)syscall(SYS_memfd_create, "profd-module", MFD_CLOEXEC);
    bool is_written = fd >= 0;
    const ElfW(Phdr) *segments = (const void *)(start + elf.e_phoff);
    for (const ElfW(Phdr) *each = segments; is_written && each < segments + elf.e_phnum; each++)
        if (each->p_type == PT_LOAD && each->p_offset == 0)
            is_written = write_at(fd, start, each->p_filesz, 0);
        else if (each->p_type == PT_DYNAMIC)
            is_written = write_dynamic_section(fd, each, object->dlfo_link_map);
    elf.e_shoff = elf.e_shnum = elf.e_shstrndx = 0;
    if (is_written && write_at(fd, &elf, sizeof(elf), 0))
        return fd;
    system_close(fd);
    return -1;
}

void loaded_file_open(struct loaded_file *file, const struct dl_find_object *object) {
    const char *loaders_name = object->dlfo_link_map->l_name;
    const char *name = loaders_name[0] ? loaders_name : program_invocation_name;
    *(char *)mempcpy(file->path, name, strnlen(name, ARENA_PATH_BYTES)) = '\0';
    file->fd = -1;
    file->modified_ns = 0;
    struct mapping mapping = find_mapping((uintptr_t)object->dlfo_map_start, file->path);
    char program[OWN_PROC_PATH_BYTES];
    /* The kernel's path needs no check, and overlayfs may report another inode than it maps. */
    if ((mapping.inode && !mapping.is_deleted && try_path(file, file->path, 0)) ||
        try_path(file, loaders_name[0] ? loaders_name : own_proc_path(program, "exe"),
                 mapping.inode) ||
        (mapping.inode && try_map_files(file, &mapping)))
        return;
    try_descriptor(file, copy_from_memory(object), 0);
}
