#include "symbols/debug_file.h"

#include "base/cleanup.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

struct wanted {
    struct debug_clues clues;
    GElf_Word crc;
    Elf *module; /* or NULL */
};

static struct wanted wanted_for(Elf *elf, const char *path) {
    GElf_Word crc = 0;
    const void *id = NULL;
    const char *link = dwelf_elf_gnu_debuglink(elf, &crc);
    ssize_t id_bytes = dwelf_elf_gnu_build_id(elf, &id);
    return (struct wanted){
        {path ? path : "", link ? link : "", id, (size_t)MAX(id_bytes, 0)}, crc, elf};
}

static bool matches(Elf *elf, const struct wanted *wanted) {
    size_t size = 0, module_size = 0;
    const char *content = elf_rawfile(elf, &size),
               *module = elf_rawfile(wanted->module, &module_size);
    /* A debug link may give the module's own name, for a file of that name in another folder. */
    if (!content || (module && size == module_size && memcmp(content, module, size) == 0))
        return false;
    if (!wanted->clues.build_id_bytes)
        return crc32_z(0, (const Bytef *)content, size) == wanted->crc;
    const void *id;
    return dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted->clues.build_id_bytes &&
           memcmp(id, wanted->clues.build_id, wanted->clues.build_id_bytes) == 0;
}

/* Takes over @candidate. */
static int keep_if_wanted(int candidate, const struct wanted *wanted) {
    CLEANUP(close) int fd = candidate;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool is_match = elf && matches(elf, wanted);
    elf_end(elf);
    return is_match ? steal_fd(&fd) : -1;
}

/* A build id makes a path of hexadecimal digits alone, so it is safe to open on this machine. */
static int open_own_by_id(const struct wanted *wanted) {
    char path[PATH_MAX];
    return debug_path_by_id(path, sizeof(path), &wanted->clues)
               ? keep_if_wanted(module_file_reopen(open(path, O_PATH | O_CLOEXEC)), wanted)
               : -1;
}

static int open_in_root(int root_fd, enum debug_path which, const struct wanted *wanted) {
    char path[PATH_MAX];
    return debug_path_make(path, sizeof(path), which, &wanted->clues)
               ? keep_if_wanted(module_file_open_in_root(root_fd, path), wanted)
               : -1;
}

static int fetch(const struct wanted *wanted) {
    return keep_if_wanted(
        debuginfod_fetch(reader_of(wanted->clues.build_id, wanted->clues.build_id_bytes)), wanted);
}

int debug_file_open(const struct module_file *file, Elf *elf) {
    struct wanted wanted = wanted_for(elf, file->path);
    int fd = open_own_by_id(&wanted);
    for (size_t i = 0; fd < 0 && i < file->n_debug_fds; i++)
        fd = keep_if_wanted(fcntl(file->debug_fds[i], F_DUPFD_CLOEXEC, 0), &wanted);
    for (enum debug_path which = 0; fd < 0 && file->root_fd >= 0 && which < DEBUG_PATHS; which++)
        fd = open_in_root(file->root_fd, which, &wanted);
    return fd;
}

int debug_file_fetch(Elf *elf) {
    struct wanted wanted = wanted_for(elf, NULL);
    return fetch(&wanted);
}

int debug_file_open_shared(Dwarf *dwarf, const char *dwarf_path, int root_fd) {
    const char *link;
    const void *id;
    ssize_t id_bytes = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);
    if (id_bytes <= 0)
        return -1;
    struct wanted wanted = {{"", "", id, (size_t)id_bytes}};
    g_autofree char *folder = g_path_get_dirname(dwarf_path[0] == '/' ? dwarf_path : "/");
    g_autofree char *path = g_canonicalize_filename(link, folder);
    int fd = open_own_by_id(&wanted);
    if (fd < 0 && g_str_has_prefix(path, DEBUG_FOLDER "/")) {
        CLEANUP(close) int debug_folder = open(DEBUG_FOLDER, O_PATH | O_CLOEXEC);
        fd = keep_if_wanted(module_file_open_in_root(debug_folder, path + strlen(DEBUG_FOLDER)),
                            &wanted);
    }
    if (fd < 0 && root_fd >= 0)
        fd = open_in_root(root_fd, DEBUG_PATH_BUILD_ID, &wanted);
    if (fd < 0 && root_fd >= 0)
        fd = keep_if_wanted(module_file_open_in_root(root_fd, path), &wanted);
    return fd >= 0 ? fd : fetch(&wanted);
}
