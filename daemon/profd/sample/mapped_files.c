#include "sample/mapped_files.h"

#include "base/cleanup.h"
#include "base/procfs.h"
#include "proto/ticks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

struct code_file {
    struct module_file module;
    int original_fd; /* if the module is a copy, or else -1 */
    uint64_t modified_ns;
};

struct mapped_files {
    GHashTable *by_name;
    GPtrArray *all;
    size_t copied_bytes;
};

static void code_file_free(void *data) {
    struct code_file *file = data;
    module_file_clear(&file->module);
    close_cleanup(&file->original_fd);
    g_free(file);
}

struct mapped_files *mapped_files_new(void) {
    struct mapped_files *files = g_new(struct mapped_files, 1);
    *files = (struct mapped_files){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                   g_ptr_array_new_with_free_func(code_file_free)};
    return files;
}

void mapped_files_free(struct mapped_files *files) {
    g_hash_table_unref(files->by_name);
    g_ptr_array_unref(files->all);
    g_free(files);
}

/* Device numbers cannot be compared, because btrfs and overlayfs report different ones in stat()
 * and in the mapping. On overlayfs the inode number may differ too, so there the right path is
 * enough. */
static int keep_if_mapped(int opened, const struct mapped_name *name, bool by_path) {
    CLEANUP(close) int fd = opened;
    struct stat status;
    struct statfs system;
    bool is_it =
        fd >= 0 && fstat(fd, &status) == 0 && fstatfs(fd, &system) == 0 &&
        (status.st_ino == name->inode || (by_path && system.f_type == OVERLAYFS_SUPER_MAGIC));
    return is_it ? steal_fd(&fd) : -1;
}

static int open_mapped(uint32_t tid, int root_fd, const struct mapped_name *name,
                       const struct mapping *mapping) {
    /* These two paths also reach a file that has been deleted. map_files needs CAP_SYS_ADMIN. */
    g_autofree char *exact = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
                                             mapping->start, mapping->end);
    g_autofree char *program = procfs_path(tid, "exe");
    int fd = keep_if_mapped(module_file_reopen(open(exact, O_PATH | O_CLOEXEC)), name, false);
    if (fd < 0)
        fd = keep_if_mapped(module_file_open_in_root(root_fd, name->path), name, true);
    if (fd < 0)
        fd = keep_if_mapped(module_file_reopen(open(program, O_PATH | O_CLOEXEC)), name, false);
    /* For a process under chroot, /proc/PID/maps gives paths from our root, not from the
     * process's. */
    if (fd < 0)
        fd = keep_if_mapped(module_file_reopen(open(name->path, O_PATH | O_CLOEXEC)), name, false);
    return fd;
}

/* Copies our own vDSO, which is the same as that of any 64-bit process. */
static int copy_vdso(const struct mapping *mapping) {
    CLEANUP(close) int fd = mapping->start > UINT32_MAX ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    bool copied = fd >= 0 && syscall(SYS_write, fd, getauxval(AT_SYSINFO_EHDR),
                                     mapping->end - mapping->start) > 0;
    return copied ? steal_fd(&fd) : -1;
}

static bool is_current(const struct code_file *file, const struct mapped_name *name) {
    struct stat status;
    if (file->module.fd < 0)
        return name->inode == 0;
    return fstat(file->original_fd >= 0 ? file->original_fd : file->module.fd, &status) == 0 &&
           file_time_ns(status.st_mtim) == file->modified_ns;
}

/* A short-lived program may have been overwritten already, or its inode reused. Either time alone
 * would mislead: chmod changes ctime, and mtime may be set to anything. */
static bool was_written_since(const struct stat *status, int64_t time) {
    uint64_t written = MIN(file_time_ns(status->st_mtim), file_time_ns(status->st_ctim));
    uint64_t since_ns = clock_ns(CLOCK_MONOTONIC) - (uint64_t)time;
    return clock_ns(CLOCK_REALTIME) - written < since_ns;
}

/* Takes over @fd. */
static struct code_file *code_file_new(struct mapped_files *files, int fd, int root_fd,
                                       const struct mapped_name *name, const struct stat *status) {
    struct code_file *file = g_new(struct code_file, 1);
    *file = (struct code_file){
        {fd, g_utf8_make_valid(name->path, -1), fd < 0 ? -1 : fcntl(root_fd, F_DUPFD_CLOEXEC, 0)},
        -1,
        file_time_ns(status->st_mtim)};
    if (g_str_has_suffix(file->module.path, " (deleted)"))
        *strrchr(file->module.path, ' ') = '\0';
    int copy = fd >= 0 && name->inode ? module_file_copy(fd, status, &files->copied_bytes) : -1;
    if (copy >= 0) {
        file->original_fd = fd;
        file->module.fd = copy;
    } else {
        file->module.modified_ns = file->modified_ns;
    }
    return file;
}

void mapped_files_find(struct mapped_files *files, uint32_t tid, int root_fd,
                       const struct mapped_name *name, struct mapping *mapping) {
    g_autofree char *key =
        g_strdup_printf("%" PRIx64 " %" PRIx64 " %s", name->device, name->inode, name->path);
    const struct code_file *known = g_hash_table_lookup(files->by_name, key);
    mapping->file = known ? &known->module : NULL;
    if (known && is_current(known, name))
        return;
    int fd = strcmp(name->path, "[vdso]") == 0 ? copy_vdso(mapping)
             : name->inode                     ? open_mapped(tid, root_fd, name, mapping)
                                               : -1;
    struct stat status = {0};
    if (fd >= 0 && fstat(fd, &status) == 0 && name->inode && was_written_since(&status, name->time))
        close(steal_fd(&fd));
    if (known && known->module.fd < 0 && fd < 0)
        return;
    struct code_file *file = code_file_new(files, fd, root_fd, name, &status);
    g_ptr_array_add(files->all, file);
    g_hash_table_insert(files->by_name, STEAL(key), file);
    mapping->file = &file->module;
}
