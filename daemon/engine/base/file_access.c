#include "base/file_access.h"

#include "base/cleanup.h"

#include <errno.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define ACL_OF_FILE "system.posix_acl_access"

enum { MAX_LINKS = 40 };

/* Applies the rule of the kernel's fs.protected_symlinks and fs.protected_regular. The kernel
 * cannot be relied on for it: those settings may be off, and rename() ignores them. */
static bool may_be_planted(const struct stat *file, const char *folder) {
    struct stat parent;
    return file->st_uid != geteuid() && stat(folder, &parent) == 0 && parent.st_mode & S_ISVTX &&
           parent.st_mode & S_IWOTH && file->st_uid != parent.st_uid;
}

/* A link in /proc/PID/fd may lead to what has no path, such as a pipe or a deleted file. */
static bool leads_to_nameless(const char *link, const char *folder, const char *next) {
    struct statfs system;
    struct stat by_link, by_name;
    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
           stat(link, &by_link) == 0 &&
           (stat(next, &by_name) != 0 || by_name.st_dev != by_link.st_dev ||
            by_name.st_ino != by_link.st_ino);
}

int file_access_resolve(char **out, const char *path, struct error *err) {
    g_autofree char *place = g_strdup(path);
    struct stat status;
    for (int links = 0; lstat(place, &status) == 0; links++) {
        g_autofree char *folder = g_path_get_dirname(place);
        if (may_be_planted(&status, folder))
            return error_set(err, -EACCES,
                             "cannot write %s: it belongs to uid %u, in a folder that any user can "
                             "write; remove it, or choose another name",
                             place, status.st_uid);
        g_autofree char *text = S_ISLNK(status.st_mode) ? g_file_read_link(place, NULL) : NULL;
        if (!text)
            break;
        if (links == MAX_LINKS)
            return error_set(err, -ELOOP, "cannot write %s: %s", path, g_strerror(ELOOP));
        g_autofree char *next = text[0] == '/' ? STEAL(text) : g_build_filename(folder, text, NULL);
        if (leads_to_nameless(place, folder, next))
            break;
        g_free(place);
        place = STEAL(next);
    }
    *out = STEAL(place);
    return 0;
}

static bool means_no_acl(int cause) {
    return cause == ENODATA || cause == ENOTSUP;
}

int file_access_copy(int fd, const char *model) {
    struct stat status;
    g_autofree char *acl = g_malloc(XATTR_SIZE_MAX);
    ssize_t acl_bytes = getxattr(model, ACL_OF_FILE, acl, XATTR_SIZE_MAX);
    if ((acl_bytes < 0 && !means_no_acl(errno)) || stat(model, &status) != 0)
        return -errno;
    /* The new file may have inherited entries from the folder's default ACL that @model lacks. */
    if (fremovexattr(fd, ACL_OF_FILE) != 0 && !means_no_acl(errno))
        return -errno;
    mode_t mode = status.st_mode & ACCESSPERMS;
    /* Call fchown() only if it is needed, because the system service's sandbox forbids the call. */
    struct stat own;
    bool has_group = fstat(fd, &own) == 0 && own.st_gid == status.st_gid;
    if (!has_group && fchown(fd, (uid_t)-1, status.st_gid) != 0) {
        /* With a different group, any user may move between the "group" and "other" classes. So
         * give both classes only the access that both had. */
        mode_t common = acl_bytes > 0 ? 0 : mode >> 3 & mode & S_IRWXO;
        mode = (mode & S_IRWXU) | common << 3 | common;
    } else if (acl_bytes > 0 && fsetxattr(fd, ACL_OF_FILE, acl, (size_t)acl_bytes, 0) != 0) {
        mode &= S_IRWXU;
    }
    /* EPERM is from a file system such as FAT, where all files have the same access. */
    if (fchmod(fd, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        return -errno;
    /* Only root can give a file away, and only a uid that its user namespace has. */
    return fchown(fd, status.st_uid, (gid_t)-1) == 0 || errno == EPERM || errno == EINVAL ? 0
                                                                                          : -errno;
}
