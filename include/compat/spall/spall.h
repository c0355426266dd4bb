/* profd's stand-in for spall.h, in both its forms: the old one, whose unit is in microseconds, and
 * the current one, whose unit is in nanoseconds. Where they give one name different arguments, the
 * arguments choose. Events go to profd at once; no file is written and the buffers stay empty.
 *
 * - A profile's first time is taken to be the moment of that call, unless it is a reading of
 *   CLOCK_MONOTONIC since the init call. The rest keep their distance from it.
 * - A time before its thread's last is a mistake. One that is no number, or is past 146 years, is
 *   replaced by the thread's last. spall_quit() ends open zones at their thread's latest time.
 * - Names are not cut at 255 bytes, spall_buffer_abort() takes nothing back, and JSON mode changes
 *   nothing. Of the callbacks, flush and close are called, and write never is.
 * - spall_build_header() says version 3, unless PROFD_SPALL_FILE_VERSION is defined as 1.
 * - Missing: the names from before December 2022, the file format's structs, and the auto-tracer.
 */
#ifndef SPALL_H
#define SPALL_H

#include "profd_spall.h"

#include <stdio.h>
#include <string.h>

#if __INCLUDE_LEVEL__ && !defined(PROFD_CHECK_HEADERS_)
#pragma GCC system_header
#endif

#define SPALL_NOINSTRUMENT __attribute__((no_instrument_function))
#define SPALL_FORCEINLINE __attribute__((always_inline))
#define SPALL_FN static inline SPALL_NOINSTRUMENT
#define SPALL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SPALL_MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct SpallProfile SpallProfile;
typedef bool (*SpallWriteCallback)(SpallProfile *self, const void *data, size_t length);
typedef bool (*SpallFlushCallback)(SpallProfile *self);
typedef void (*SpallCloseCallback)(SpallProfile *self);

struct SpallProfile {
    double timestamp_unit;
    bool is_json;
    SpallWriteCallback write; /* never called */
    SpallFlushCallback flush;
    SpallCloseCallback close;
    void *data;
    struct profd_spall *profd_;
    bool profd_is_old_;
};

typedef struct SpallBuffer {
    void *data;
    size_t length;
    uint32_t tid, pid;
    size_t head;
    uint64_t first_ts;
    SpallProfile *ctx;
} SpallBuffer;

typedef enum SpallEventType {
    SpallEventType_Invalid = 0,
    SpallEventType_Begin = 3,
    SpallEventType_End = 4,
    SpallEventType_NameProcess = 8,
    SpallEventType_NameThread = 9
} SpallEventType;

SPALL_FN SpallProfile spall_open_(const char *filename, double unit, bool is_old) {
    SpallProfile ctx;
    memset(&ctx, 0, sizeof(ctx));
    ctx.profd_ = profd_spall_open(filename, is_old ? unit * 1000 : unit);
    if (ctx.profd_) {
        ctx.timestamp_unit = unit;
        ctx.profd_is_old_ = is_old;
        /* Programs test this to learn whether the file opened. */
        ctx.data = ctx.profd_;
    }
    return ctx;
}

SPALL_FN SpallProfile spall_open_callbacks_(double unit, SpallWriteCallback on_write,
                                            SpallFlushCallback on_flush,
                                            SpallCloseCallback on_close, void *data, bool is_old) {
    SpallProfile ctx = spall_open_("spall", unit, is_old);
    if (ctx.profd_) {
        ctx.write = on_write;
        ctx.flush = on_flush;
        ctx.close = on_close;
        ctx.data = data;
    }
    return ctx;
}

SPALL_FN SpallProfile spall_init_file_ex(const char *filename, double unit, bool is_json) {
    SpallProfile ctx = spall_open_(filename, unit, true);
    ctx.is_json = is_json && ctx.profd_;
    return ctx;
}

SPALL_FN SpallProfile spall_init_file_json(const char *filename, double unit) {
    return spall_init_file_ex(filename, unit, true);
}

SPALL_FN SpallProfile spall_init_file_old_(const char *filename, double unit) {
    return spall_init_file_ex(filename, unit, false);
}

SPALL_FN bool spall_init_file_new_(const char *filename, double unit, SpallProfile *ctx) {
    return ctx && (*ctx = spall_open_(filename, unit, false)).profd_;
}

SPALL_FN SpallProfile spall_init_callbacks_old_(double unit, SpallWriteCallback on_write,
                                                SpallFlushCallback on_flush,
                                                SpallCloseCallback on_close, void *data,
                                                bool is_json) {
    SpallProfile ctx = spall_open_callbacks_(unit, on_write, on_flush, on_close, data, true);
    ctx.is_json = is_json && ctx.profd_;
    return ctx;
}

SPALL_FN bool spall_init_callbacks_new_(double unit, SpallWriteCallback on_write,
                                        SpallFlushCallback on_flush, SpallCloseCallback on_close,
                                        void *data, SpallProfile *ctx) {
    return ctx &&
           (*ctx = spall_open_callbacks_(unit, on_write, on_flush, on_close, data, false)).profd_;
}

SPALL_FN bool spall_flush(SpallProfile *ctx) {
    return ctx && ctx->profd_ && (!ctx->flush || ctx->flush(ctx));
}

SPALL_FN void spall_quit(SpallProfile *ctx) {
    if (!ctx)
        return;
    profd_spall_close(ctx->profd_);
    if (ctx->close)
        ctx->close(ctx);
    memset(ctx, 0, sizeof(*ctx));
}

SPALL_FN bool spall_buffer_init(SpallProfile *ctx, SpallBuffer *buffer) {
    const size_t least_length = 541;
    if (!ctx || !buffer || (!ctx->profd_is_old_ && buffer->length < least_length))
        return false;
    /* The old struct had no ids, so its users have not set them. */
    if (ctx->profd_is_old_)
        buffer->tid = buffer->pid = 0;
    buffer->head = 0;
    buffer->first_ts = 0;
    buffer->ctx = ctx;
    return true;
}

SPALL_FN bool spall_buffer_flush(SpallProfile *ctx, SpallBuffer *buffer) {
    return ctx && buffer;
}

SPALL_FN bool spall_buffer_quit(SpallProfile *ctx, SpallBuffer *buffer) {
    return spall_buffer_flush(ctx, buffer);
}

/* It cannot take back what has been recorded. */
SPALL_FN bool spall_buffer_abort(SpallBuffer *buffer) {
    return buffer;
}

SPALL_FN bool spall_buffer_begin_args_old_(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                           long name_length, const char *args, long args_length,
                                           long double when, uint32_t tid, uint32_t pid) {
    (void)buffer;
    return ctx &&
           profd_spall_begin(ctx->profd_, pid, tid, name, name_length, args, args_length, when);
}

SPALL_FN bool spall_buffer_begin_args_new_(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                           long name_length, const char *args, long args_length,
                                           long double when) {
    return buffer && spall_buffer_begin_args_old_(ctx, buffer, name, name_length, args, args_length,
                                                  when, buffer->tid, buffer->pid);
}

SPALL_FN bool spall_buffer_begin_ex(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                    long length, long double when, uint32_t tid, uint32_t pid) {
    return spall_buffer_begin_args_old_(ctx, buffer, name, length, "", 0, when, tid, pid);
}

SPALL_FN bool spall_buffer_begin(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                 long length, long double when) {
    return spall_buffer_begin_args_new_(ctx, buffer, name, length, "", 0, when);
}

SPALL_FN bool spall_buffer_end_ex(SpallProfile *ctx, SpallBuffer *buffer, long double when,
                                  uint32_t tid, uint32_t pid) {
    (void)buffer;
    return ctx && profd_spall_end(ctx->profd_, pid, tid, when);
}

SPALL_FN bool spall_buffer_end(SpallProfile *ctx, SpallBuffer *buffer, long double when) {
    return buffer && spall_buffer_end_ex(ctx, buffer, when, buffer->tid, buffer->pid);
}

SPALL_FN bool spall_buffer_name_thread(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                       long length) {
    return ctx && buffer &&
           profd_spall_name_thread(ctx->profd_, buffer->pid, buffer->tid, name, length);
}

SPALL_FN bool spall_buffer_name_process(SpallProfile *ctx, SpallBuffer *buffer, const char *name,
                                        long length) {
    return ctx && buffer && profd_spall_name_process(ctx->profd_, buffer->pid, name, length);
}

#include "profd_spall_build.h"

#define SPALL_TENTH_(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
/* Picks a name's form by the number of arguments, from nine down to two. */
#define SPALL_BY_COUNT_(nine, seven, five, three, two, ...)                                        \
    SPALL_TENTH_(__VA_ARGS__, nine, SPALL_WRONG_, seven, SPALL_WRONG_, five, SPALL_WRONG_, three,  \
                 two, SPALL_WRONG_, ~)                                                             \
    (__VA_ARGS__)
#define SPALL_WRONG_ spall_wrong_argument_count_

#define spall_init_file(...)                                                                       \
    SPALL_BY_COUNT_(SPALL_WRONG_, SPALL_WRONG_, SPALL_WRONG_, spall_init_file_new_,                \
                    spall_init_file_old_, __VA_ARGS__)
#define spall_buffer_begin_args(...)                                                               \
    SPALL_BY_COUNT_(spall_buffer_begin_args_old_, spall_buffer_begin_args_new_, SPALL_WRONG_,      \
                    SPALL_WRONG_, SPALL_WRONG_, __VA_ARGS__)
#define spall_build_begin(...)                                                                     \
    SPALL_BY_COUNT_(spall_build_begin_old_, spall_build_begin_new_, SPALL_WRONG_, SPALL_WRONG_,    \
                    SPALL_WRONG_, __VA_ARGS__)
#define spall_build_end(...)                                                                       \
    SPALL_BY_COUNT_(SPALL_WRONG_, SPALL_WRONG_, spall_build_end_old_, spall_build_end_new_,        \
                    SPALL_WRONG_, __VA_ARGS__)

/* Both forms take six arguments, and differ in the type of the last. */
#ifdef __cplusplus
extern "C++" {
SPALL_FN bool spall_init_callbacks(double unit, SpallWriteCallback on_write,
                                   SpallFlushCallback on_flush, SpallCloseCallback on_close,
                                   void *data, SpallProfile *ctx) {
    return spall_init_callbacks_new_(unit, on_write, on_flush, on_close, data, ctx);
}

SPALL_FN SpallProfile spall_init_callbacks(double unit, SpallWriteCallback on_write,
                                           SpallFlushCallback on_flush, SpallCloseCallback on_close,
                                           void *data, int is_json) {
    return spall_init_callbacks_old_(unit, on_write, on_flush, on_close, data, is_json != 0);
}
}
#else
// clang-format off
#define spall_init_callbacks(unit, on_write, on_flush, on_close, data, last)                       \
    (__extension__ _Generic((last), SpallProfile *: spall_init_callbacks_new_,                     \
                            default: spall_init_callbacks_old_))(                                  \
        unit, on_write, on_flush, on_close, data, last)
// clang-format on
#endif

#endif
