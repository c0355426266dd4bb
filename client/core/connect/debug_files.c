#include "client/core/connect/debug_files.h"

#include "client/core/connect/hello.h"
#include "client/core/process/names.h"
#include "proto/debug_paths.h"
#include "proto/folder.h"
#include "proto/hello.h"
#include "proto/own_proc.h"

#include <limits.h>
#include <link.h>

#define LINK_SECTION ".gnu_debuglink"

/* A file's name, a NUL, padding to 4 bytes, and a checksum. */
enum { LINK_SECTION_MAX_BYTES = NAME_MAX + 1 + 4 };

static bool read_at(int fd, void *bytes, size_t length, uint64_t offset) {
    return syscall(SYS_pread64, fd, bytes, length, offset) == (long)length;
}

/* Sections are not mapped, so they are read from the file. @link stays "" if there is none. */
static void read_debug_link(int fd, char link[LINK_SECTION_MAX_BYTES + 1]) {
    ElfW(Ehdr) elf;
    ElfW(Shdr) names, section;
    if (!read_at(fd, &elf, sizeof(elf), 0) ||
        !read_at(fd, &names, sizeof(names), elf.e_shoff + elf.e_shstrndx * sizeof(names)))
        return;
    /* The link is usually among the last sections. */
    for (size_t i = elf.e_shnum; i-- > 0;) {
        char name[sizeof(LINK_SECTION)];
        if (!read_at(fd, &section, sizeof(section), elf.e_shoff + i * sizeof(section)))
            return;
        if (!(section.sh_flags & SHF_ALLOC) && section.sh_size <= LINK_SECTION_MAX_BYTES &&
            read_at(fd, name, sizeof(name), names.sh_offset + section.sh_name) &&
            memcmp(name, LINK_SECTION, sizeof(name)) == 0) {
            read_at(fd, link, section.sh_size, section.sh_offset);
            return;
        }
    }
}

/* The loader's name for a module may be relative, or a symbolic link from another folder. */
static void read_real_path(int fd, char path[ARENA_PATH_BYTES]) {
    char name[16], proc_path[OWN_PROC_PATH_BYTES];
    folder_append_number(stpcpy(name, "fd/"), (unsigned)fd);
    long length =
        syscall(SYS_readlinkat, AT_FDCWD, own_proc_path(proc_path, name), path, ARENA_PATH_BYTES);
    path[length > 0 && length < ARENA_PATH_BYTES ? length : 0] = '\0';
}

bool debug_files_send(struct process *process, uint32_t module, int module_fd) {
    char link[LINK_SECTION_MAX_BYTES + 1] = "", module_path[ARENA_PATH_BYTES] = "";
    read_debug_link(module_fd, link);
    if (link[0])
        read_real_path(module_fd, module_path);
    const struct arena_site *site = names_at(process, module);
    struct debug_clues clues = {module_path, link,
                                (const uint8_t *)(site + 1) + site->lengths[SITE_NAME],
                                site->lengths[SITE_FUNCTION]};
    bool sent = true;
    for (enum debug_path which = 0; sent && which < DEBUG_PATHS; which++) {
        char path[ARENA_PATH_BYTES];
        int fd = debug_path_make(path, sizeof(path), which, &clues) ? system_open(path) : -1;
        sent = fd < 0 || hello_notify(process, hello_debug_file_id(module, which), fd);
        system_close(fd);
    }
    return sent;
}
