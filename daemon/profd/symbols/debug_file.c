#include "symbols/debug_file.h"

#include "base/cleanup.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

/* A debug link may give the module's own name, for a file of that name in another folder. */
static bool is_another_file(int fd, int module_fd) {
    struct stat status, module;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fstat(module_fd, &module) == 0 &&
           (status.st_dev != module.st_dev || status.st_ino != module.st_ino);
}

static bool matches(int fd, const struct debug_clues *clues, GElf_Word crc) {
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    const char *content = elf ? elf_rawfile(elf, &size) : NULL;
    const void *id;
    bool is_match =
        content && (clues->build_id_bytes
                        ? dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)clues->build_id_bytes &&
                              memcmp(id, clues->build_id, clues->build_id_bytes) == 0
                        : crc32_z(0, (const Bytef *)content, size) == crc);
    elf_end(elf);
    return is_match;
}

static int open_candidate(const struct module_file *file, const struct debug_clues *clues,
                          size_t index) {
    char path[PATH_MAX];
    if (file->root_fd < 0)
        return index < file->n_debug_fds ? fcntl(file->debug_fds[index], F_DUPFD_CLOEXEC, 0) : -1;
    return debug_path_make(path, sizeof(path), index, clues)
               ? module_file_open_in_root(file->root_fd, path)
               : -1;
}

int debug_file_open(const struct module_file *file, Elf *elf) {
    GElf_Word crc = 0;
    const void *id = NULL;
    const char *link = dwelf_elf_gnu_debuglink(elf, &crc);
    ssize_t id_bytes = dwelf_elf_gnu_build_id(elf, &id);
    struct debug_clues clues = {file->path ? file->path : "", link ? link : "", id,
                                (size_t)MAX(id_bytes, 0)};
    for (size_t index = 0; index < DEBUG_PATHS; index++) {
        CLEANUP(close) int fd = open_candidate(file, &clues, index);
        if (fd >= 0 && is_another_file(fd, file->fd) && matches(fd, &clues, crc))
            return steal_fd(&fd);
    }
    return -1;
}
