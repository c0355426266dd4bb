#include "import/common/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { READ_BYTES = 1 << 20, STEP_BYTES = 64 << 10 };

int source_new(struct source **out, const char *path, const struct import_progress *progress,
               struct error *err) {
    CLEANUP(close)
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(err, -errno, "cannot read %s: %s", path, g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(err, -EISDIR, "%s is a folder; name the traces in it", path);
    gzFile file = gzdopen(steal_fd(&fd), "rb");
    if (!file)
        return error_set(err, -ENOMEM, "cannot read %s: out of memory", path);
    /* zlib skips its own copy for a read of twice its buffer. */
    gzbuffer(file, STEP_BYTES / 2);
    struct source *source = *out = g_new(struct source, 1);
    *source = (struct source){file, S_ISREG(status.st_mode) ? status.st_size : 0, progress};
    bytes_reserve(&source->buffer, 1);
    return 0;
}

void source_free(struct source *source) {
    if (!source)
        return;
    gzclose(source->file);
    bytes_clear(&source->buffer);
    g_free(source->trouble);
    g_free(source);
}

static void note_end(struct source *source) {
    int cause = errno, code;
    gzerror(source->file, &code);
    source->has_ended = true;
    if (code != Z_OK)
        source->trouble = g_strdup(code == Z_ERRNO       ? g_strerror(cause)
                                   : code == Z_BUF_ERROR ? "its gzip stream is cut short"
                                                         : "its gzip stream is damaged");
}

void source_fill(struct source *source, size_t wanted) {
    struct bytes *buffer = &source->buffer;
    if (source->has_ended)
        return;
    memmove(buffer->data, buffer->data + source->used, buffer->length -= source->used);
    source->used = 0;
    /* Read in small steps, because zlib returns nothing from a read that runs into damage. */
    while (!source->has_ended && buffer->length < MAX(wanted, READ_BYTES)) {
        int length = gzread(source->file, bytes_reserve(buffer, STEP_BYTES), STEP_BYTES);
        buffer->length += (size_t)MAX(length, 0);
        if (length < STEP_BYTES)
            note_end(source);
    }
    source->progress->report(
        "reading", source->size ? (double)gzoffset(source->file) / (double)source->size : -1,
        source->offset);
}
