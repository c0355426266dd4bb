/* source.h: the bytes of a trace, from a file or a pipe, gzipped or not. Offsets count the bytes
 * after decompression. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

#include <zlib.h>

/* @report is told what @share of a @stage is done; @share is negative if that is unknown. A NULL
 * @stage means that the last stage is over. Once storing has begun, returning false stops the
 * import with -EINTR. */
struct import_progress {
    bool (*report)(const char *stage, double share, int64_t bytes_read);
};

struct source {
    gzFile file;
    int64_t size; /* of the file as it lies on the disk; 0 for a pipe */
    const struct import_progress *progress;
    struct bytes buffer;
    size_t used;
    int64_t offset;
    bool has_ended;
    char *trouble; /* why it ended early, or NULL */
};

/* A @path of "-" is standard input. */
int source_new(struct source **out, const char *path, const struct import_progress *progress,
               struct error *err);
void source_free(struct source *source);
DEFINE_CLEANUP(struct source *, source_free)
void source_fill(struct source *source, size_t wanted);

/* Returns at least @wanted unread bytes, unless the input ends first. They are valid until the next
 * call. */
static inline struct reader source_peek(struct source *source, size_t wanted) {
    if (G_UNLIKELY(source->buffer.length - source->used < wanted))
        source_fill(source, wanted);
    return reader_of(source->buffer.data + source->used, source->buffer.length - source->used);
}

static inline void source_skip(struct source *source, size_t length) {
    source->used += length;
    source->offset += (int64_t)length;
}
