#include "base/compress.h"

#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include <zstd.h>

enum { MAX_FRAME_CONTENT = 256 << 20 };

struct contexts {
    ZSTD_CCtx *compressors[2];
    ZSTD_DCtx *decompressor;
};

static void contexts_free(void *data) {
    struct contexts *contexts = data;
    ZSTD_freeCCtx(contexts->compressors[COMPRESS_REPEATS]);
    ZSTD_freeCCtx(contexts->compressors[COMPRESS_NOISE]);
    ZSTD_freeDCtx(contexts->decompressor);
    g_free(contexts);
}

static struct contexts *contexts_of_thread(void) {
    static GPrivate key = G_PRIVATE_INIT(contexts_free);
    if (!g_private_get(&key))
        g_private_set(&key, g_new0(struct contexts, 1));
    return g_private_get(&key);
}

static ZSTD_CCtx *compressor_new(enum compression how) {
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (!compressor)
        g_error("out of memory");
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel,
                           how == COMPRESS_NOISE ? ZSTD_minCLevel() : 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    return compressor;
}

void compress_append(struct bytes *out, const void *data, size_t length, enum compression how) {
    ZSTD_CCtx **compressor = &contexts_of_thread()->compressors[how];
    if (!*compressor)
        *compressor = compressor_new(how);
    size_t bound = ZSTD_compressBound(length);
    size_t written = ZSTD_compress2(*compressor, bytes_reserve(out, bound), bound, data, length);
    if (ZSTD_isError(written))
        g_error("cannot compress: %s", ZSTD_getErrorName(written));
    out->length += written;
}

bool compress_read(struct reader *frames, struct bytes *out) {
    struct contexts *contexts = contexts_of_thread();
    if (!contexts->decompressor && !(contexts->decompressor = ZSTD_createDCtx()))
        g_error("out of memory");
    size_t frame_bytes = ZSTD_findFrameCompressedSize(frames->at, reader_left(frames));
    unsigned long long length = ZSTD_getFrameContentSize(frames->at, reader_left(frames));
    out->length = 0;
    if (ZSTD_isError(frame_bytes) || length > MAX_FRAME_CONTENT ||
        ZSTD_decompressDCtx(contexts->decompressor, bytes_reserve(out, length), length, frames->at,
                            frame_bytes) != length)
        return false;
    out->length = length;
    frames->at += frame_bytes;
    return true;
}
