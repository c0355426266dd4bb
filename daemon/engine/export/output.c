#include "export/output.h"

#include "base/file_access.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <yajl/yajl_gen.h>

static const char *volatile unfinished_path;

static void remove_unfinished(int number) {
    if (unfinished_path)
        unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

/* Reads the header directly, because SQLite may create files beside a database that it opens. */
static bool is_someones_database(const char *path) {
    struct {
        char magic[16], other[52];
        uint32_t application_id;
    } header;
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
           memcmp(header.magic, "SQLite format 3", sizeof(header.magic)) == 0 &&
           GUINT32_FROM_BE(header.application_id) != EXPORT_APPLICATION_ID;
}

static struct output *output_allocate(void) {
    struct output *output = g_new0(struct output, 1);
    output->draft = -1;
    return output;
}

/* Returns a descriptor, or -1 with errno set. @path is resolved. */
static int open_target(struct output *output, const char *path) {
    struct stat status;
    if (!path)
        return dup(STDOUT_FILENO);
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    /* rename() would replace a file that is write-protected. */
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return -1;
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    char *real_folder = realpath(path[0] ? folder : path, NULL);
    if (!real_folder)
        return -1;
    output->path = g_build_filename(real_folder, name, NULL);
    free(real_folder);
    char *draft = g_strconcat(output->path, ".XXXXXX", NULL);
    output->draft = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, exists ? 0600 : 0666);
    int fd = output->draft < 0 ? -1 : fcntl(output->draft, F_DUPFD_CLOEXEC, 0), cause = errno;
    if (output->draft < 0)
        g_clear_pointer(&draft, g_free);
    unfinished_path = output->draft_path = draft;
    signal(SIGINT, remove_unfinished);
    signal(SIGTERM, remove_unfinished);
    if (signal(SIGHUP, remove_unfinished) == SIG_IGN) /* under nohup */
        signal(SIGHUP, SIG_IGN);
    errno = cause;
    return fd;
}

int output_new(struct output **out, const char *path, bool gzip, struct error *err) {
    g_autofree char *resolved = NULL;
    if (path)
        TRY(file_access_resolve(&resolved, path, err));
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && is_someones_database(path))
        return error_set(err, -EEXIST, "%s is in the way: it is a database, and no earlier export",
                         path);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    CLEANUP(output_free) struct output *output = output_allocate();
    int fd = open_target(output, resolved);
    /* One member, at the fastest level: old Perfettos read only a file's first member. */
    if (fd < 0 || !(output->file = gzdopen(fd, gzip ? "wb1" : "wbT")))
        return error_set(err, -errno, "cannot write %s: %s", path ? path : "the output",
                         g_strerror(errno));
    *out = STEAL(output);
    return 0;
}

struct output *output_of_pipe(int fd) {
    signal(SIGPIPE, SIG_IGN);
    struct output *output = output_allocate();
    output->file = gzdopen(fd, "wbT");
    return output;
}

void output_free(struct output *output) {
    if (!output)
        return;
    if (output->file)
        gzclose(output->file);
    close_cleanup(&output->draft);
    if (output->draft_path)
        unlink(output->draft_path);
    unfinished_path = NULL;
    bytes_clear(&output->pending);
    g_free(output->path);
    g_free(output->draft_path);
    g_free(output);
}

void output_flush(struct output *output) {
    struct bytes *pending = &output->pending;
    if (!output->failure && pending->length &&
        !gzfwrite(pending->data, pending->length, 1, output->file))
        output->failure = errno ? errno : EIO;
    pending->length = 0;
}

/* Returns 0 or -errno. The target may have come, gone or changed since the draft was made. */
static int take_over_access(const struct output *output) {
    struct stat status;
    if (lstat(output->path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    g_autofree char *resolved = NULL;
    TRY(file_access_resolve(&resolved, output->path, &(struct error){0}));
    return file_access_copy(output->draft, output->path);
}

static void put_in_place(struct output *output) {
    if (output->failure || !output->draft_path)
        return;
    output->failure = -take_over_access(output);
    if (!output->failure && rename(output->draft_path, output->path) != 0)
        output->failure = errno;
    if (output->failure)
        return;
    unfinished_path = NULL;
    g_clear_pointer(&output->draft_path, g_free);
}

void output_publish(struct output *output) {
    output_flush(output);
    if (!output->failure && gzflush(output->file, Z_SYNC_FLUSH) != Z_OK)
        output->failure = errno ? errno : EIO;
    put_in_place(output);
}

void output_close(struct output *output) {
    output_flush(output);
    if (output->file && gzclose(STEAL(output->file)) != Z_OK && !output->failure)
        output->failure = errno ? errno : EIO;
}

int output_finish(struct output *output, struct error *err) {
    output_close(output);
    put_in_place(output);
    if (output->failure)
        return error_set(err, -output->failure, "cannot write %s: %s",
                         output->path ? output->path : "the output", g_strerror(output->failure));
    return 0;
}

void output_number(struct output *output, int64_t number) {
    enum { MAX_DIGITS = 24 };
    char *at = (char *)bytes_reserve(&output->pending, MAX_DIGITS);
    output->pending.length += (size_t)snprintf(at, MAX_DIGITS, "%lld", (long long)number);
}

static void append_json(void *bytes, const char *text, size_t length) {
    bytes_add(bytes, text, length);
}

void output_add_json_string(struct bytes *out, const char *text, size_t length) {
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, append_json, out);
    yajl_gen_string(json, (const unsigned char *)text, length);
    yajl_gen_free(json);
}
