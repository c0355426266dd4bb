/* compress.h: blobs are checksummed zstd frames, one after another. Any thread may call these. */
#pragma once

#include "base/bytes.h"

enum compression {
    COMPRESS_REPEATS,
    /* Entropy coding only: in timings, a search for repeats costs much and saves little. */
    COMPRESS_NOISE,
};

void compress_append(struct bytes *out, const void *data, size_t length, enum compression how);
/* Replaces @out with the next frame's content. Returns false if the frame is damaged. */
bool compress_read(struct reader *frames, struct bytes *out);
