/* profd_tracy_symbols.h: the functions of libprofclient-tracy, which have the names and the binary
 * interface of Tracy 0.13's C API. Bindings in other languages call these. */
#ifndef PROFD_TRACY_SYMBOLS_H
#define PROFD_TRACY_SYMBOLS_H

#include "profd_tracy.h"

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The two halves of a profd_zone. */
struct ___tracy_c_zone_context {
    uint32_t id;
    int32_t active;
};

PROFD_INLINE_ struct ___tracy_c_zone_context profd_tracy_context_(profd_zone zone) {
    struct ___tracy_c_zone_context context = {PROFD_CAST_(uint32_t, zone),
                                              PROFD_CAST_(int32_t, zone >> 32)};
    return context;
}
PROFD_INLINE_ profd_zone profd_tracy_zone_(struct ___tracy_c_zone_context context) {
    return PROFD_CAST_(uint64_t, context.active) << 32 | context.id;
}

TRACY_API void ___tracy_startup_profiler(void);
TRACY_API void ___tracy_shutdown_profiler(void);
TRACY_API int32_t ___tracy_profiler_started(void);
TRACY_API int32_t ___tracy_connected(void);
TRACY_API int ___tracy_begin_sampling_profiling(void);
TRACY_API void ___tracy_end_sampling_profiling(void);
TRACY_API void ___tracy_fiber_enter(const char *name);
TRACY_API void ___tracy_fiber_leave(void);

TRACY_API uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_length,
                                         const char *function, size_t function_length,
                                         uint32_t color);
TRACY_API struct ___tracy_c_zone_context
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location, int32_t active);
TRACY_API struct ___tracy_c_zone_context
___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data *location,
                                   int32_t depth, int32_t active);
TRACY_API struct ___tracy_c_zone_context ___tracy_emit_zone_begin_alloc(uint64_t location,
                                                                        int32_t active);
TRACY_API struct ___tracy_c_zone_context
___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth, int32_t active);
TRACY_API void ___tracy_emit_zone_end(struct ___tracy_c_zone_context zone);
TRACY_API void ___tracy_emit_zone_text(struct ___tracy_c_zone_context zone, const char *text,
                                       size_t length);
TRACY_API void ___tracy_emit_zone_name(struct ___tracy_c_zone_context zone, const char *text,
                                       size_t length);
TRACY_API void ___tracy_emit_zone_text_fmt(struct ___tracy_c_zone_context zone, const char *format,
                                           ...) __attribute__((format(printf, 2, 3)));
TRACY_API void ___tracy_emit_zone_name_fmt(struct ___tracy_c_zone_context zone, const char *format,
                                           ...) __attribute__((format(printf, 2, 3)));
TRACY_API void ___tracy_emit_zone_color(struct ___tracy_c_zone_context zone, uint32_t color);
TRACY_API void ___tracy_emit_zone_value(struct ___tracy_c_zone_context zone, uint64_t value);

TRACY_API void ___tracy_emit_frame_mark(const char *name);
TRACY_API void ___tracy_emit_frame_mark_start(const char *name);
TRACY_API void ___tracy_emit_frame_mark_end(const char *name);
TRACY_API void ___tracy_emit_frame_image(const void *image, uint16_t width, uint16_t height,
                                         uint8_t offset, int32_t flip);

TRACY_API void ___tracy_emit_plot(const char *name, double value);
TRACY_API void ___tracy_emit_plot_float(const char *name, float value);
TRACY_API void ___tracy_emit_plot_int(const char *name, int64_t value);
TRACY_API void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t step,
                                         int32_t fill, uint32_t color);

TRACY_API void ___tracy_emit_message(const char *text, size_t length, int32_t depth);
TRACY_API void ___tracy_emit_messageL(const char *text, int32_t depth);
TRACY_API void ___tracy_emit_messageC(const char *text, size_t length, uint32_t color,
                                      int32_t depth);
TRACY_API void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth);
TRACY_API void ___tracy_emit_message_appinfo(const char *text, size_t length);
TRACY_API void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t depth, size_t length,
                                       const char *text);
TRACY_API void ___tracy_emit_logStringL(int8_t severity, int32_t color, int32_t depth,
                                        const char *text);

TRACY_API void ___tracy_emit_memory_alloc(const void *pointer, size_t size, int32_t secure);
TRACY_API void ___tracy_emit_memory_alloc_callstack(const void *pointer, size_t size, int32_t depth,
                                                    int32_t secure);
TRACY_API void ___tracy_emit_memory_alloc_named(const void *pointer, size_t size, int32_t secure,
                                                const char *pool);
TRACY_API void ___tracy_emit_memory_alloc_callstack_named(const void *pointer, size_t size,
                                                          int32_t depth, int32_t secure,
                                                          const char *pool);
TRACY_API void ___tracy_emit_memory_free(const void *pointer, int32_t secure);
TRACY_API void ___tracy_emit_memory_free_callstack(const void *pointer, int32_t depth,
                                                   int32_t secure);
TRACY_API void ___tracy_emit_memory_free_named(const void *pointer, int32_t secure,
                                               const char *pool);
TRACY_API void ___tracy_emit_memory_free_callstack_named(const void *pointer, int32_t depth,
                                                         int32_t secure, const char *pool);
TRACY_API void ___tracy_emit_memory_discard(const char *pool, int32_t secure);
TRACY_API void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure,
                                                      int32_t depth);

TRACY_API struct __tracy_lockable_context_data *
___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location);
TRACY_API void ___tracy_terminate_lockable_ctx(struct __tracy_lockable_context_data *lock);
TRACY_API int32_t ___tracy_before_lock_lockable_ctx(struct __tracy_lockable_context_data *lock);
TRACY_API void ___tracy_after_lock_lockable_ctx(struct __tracy_lockable_context_data *lock);
TRACY_API void ___tracy_after_unlock_lockable_ctx(struct __tracy_lockable_context_data *lock);
TRACY_API void ___tracy_after_try_lock_lockable_ctx(struct __tracy_lockable_context_data *lock,
                                                    int32_t acquired);
TRACY_API void ___tracy_mark_lockable_ctx(struct __tracy_lockable_context_data *lock,
                                          const struct ___tracy_source_location_data *location);
TRACY_API void ___tracy_custom_name_lockable_ctx(struct __tracy_lockable_context_data *lock,
                                                 const char *name, size_t length);

/* GPU events are accepted, and not recorded. */
struct ___tracy_gpu_time_data {
    int64_t gpuTime;
    uint16_t queryId;
    uint8_t context;
};
struct ___tracy_gpu_zone_begin_data {
    uint64_t srcloc;
    uint16_t queryId;
    uint8_t context;
};
struct ___tracy_gpu_zone_begin_callstack_data {
    uint64_t srcloc;
    int32_t depth;
    uint16_t queryId;
    uint8_t context;
};
struct ___tracy_gpu_zone_end_data {
    uint16_t queryId;
    uint8_t context;
};
struct ___tracy_gpu_new_context_data {
    int64_t gpuTime;
    float period;
    uint8_t context, flags, type;
};
struct ___tracy_gpu_context_name_data {
    uint8_t context;
    const char *name;
    uint16_t len;
};
struct ___tracy_gpu_calibration_data {
    int64_t gpuTime, cpuDelta;
    uint8_t context;
};
struct ___tracy_gpu_time_sync_data {
    int64_t gpuTime;
    uint8_t context;
};

#define PROFD_TRACY_GPU_(call, type)                                                               \
    TRACY_API void ___tracy_emit_gpu_##call(struct ___tracy_gpu_##type##_data data);               \
    TRACY_API void ___tracy_emit_gpu_##call##_serial(struct ___tracy_gpu_##type##_data data)
PROFD_TRACY_GPU_(zone_begin, zone_begin);
PROFD_TRACY_GPU_(zone_begin_callstack, zone_begin_callstack);
PROFD_TRACY_GPU_(zone_begin_alloc, zone_begin);
PROFD_TRACY_GPU_(zone_begin_alloc_callstack, zone_begin_callstack);
PROFD_TRACY_GPU_(zone_end, zone_end);
PROFD_TRACY_GPU_(time, time);
PROFD_TRACY_GPU_(new_context, new_context);
PROFD_TRACY_GPU_(context_name, context_name);
PROFD_TRACY_GPU_(calibration, calibration);
PROFD_TRACY_GPU_(time_sync, time_sync);

#ifdef __cplusplus
}
#endif

#endif
