/* profd_tracy.h: what the C and C++ stand-ins for Tracy's headers share. Every macro comes down to
 * the few here, which vanish without TRACY_ENABLE. No type or function depends on a TRACY_* flag,
 * so modules need not agree on them. See docs/migrating.md. */
#ifndef PROFD_TRACY_H
#define PROFD_TRACY_H

#include <profd/profd.h>

#include <stdarg.h>

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

#if defined(TRACY_ENABLE) && !defined(PROFD_DISABLE)
#define PROFD_TRACY_ON_
#endif

#ifndef TRACY_API
#define TRACY_API __attribute__((visibility("default")))
#endif
#ifndef TracyFunction
#define TracyFunction __FUNCTION__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TracyConcat
#define TracyConcat(a, b) TracyConcatIndirect(a, b)
#endif
#ifndef TracyConcatIndirect
#define TracyConcatIndirect(a, b) a##b
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct ___tracy_source_location_data {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

/* The counts are of threads that hold the lock or are about to ask for it. */
struct __tracy_lockable_context_data {
    profd_site *site;
    int32_t writers, readers;
};

TRACY_API void ___tracy_set_thread_name(const char *name);
TRACY_API int64_t ___tracy_get_time(void);
TRACY_API uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_length,
                                              const char *function, size_t function_length,
                                              const char *name, size_t name_length, uint32_t color);

/* The headers' own way into libprofclient-tracy. */
TRACY_API profd_zone profd_tracy_begin(const struct ___tracy_source_location_data *location);
TRACY_API profd_zone profd_tracy_begin_allocated(uint64_t location);
TRACY_API void profd_tracy_zone_format(profd_zone zone, int is_name, const char *format,
                                       va_list arguments) __attribute__((format(printf, 3, 0)));
TRACY_API void profd_tracy_plot(profd_site *site, const char *name, size_t length, double value);
TRACY_API void profd_tracy_plot_int(profd_site *site, const char *name, size_t length,
                                    int64_t value);
TRACY_API void profd_tracy_plot_config(const profd_site *site, const char *name, int format,
                                       uint32_t color);
TRACY_API void profd_tracy_discard(profd_site *site, const char *pool);
TRACY_API uint32_t profd_tracy_section_enter(const profd_site *site, uint16_t category,
                                             const char *format, ...)
    __attribute__((format(printf, 3, 4)));
TRACY_API void profd_tracy_section_leave(uint32_t id);
TRACY_API void profd_tracy_section_setup(uint16_t category, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
TRACY_API uint32_t profd_tracy_thread_id(void);
/* A @mode is 0 or PROFD_LOCK_SHARED. */
TRACY_API void profd_tracy_lock_init(struct __tracy_lockable_context_data *lock,
                                     const struct ___tracy_source_location_data *location);
TRACY_API void profd_tracy_lock_rename(struct __tracy_lockable_context_data *lock, const char *name,
                                       size_t length);
TRACY_API void profd_tracy_lock_step(struct __tracy_lockable_context_data *lock, int step);
TRACY_API void profd_tracy_lock_take(struct __tracy_lockable_context_data *lock, int step,
                                     int depth);
TRACY_API void profd_tracy_lock_mark(struct __tracy_lockable_context_data *lock, profd_site *site);
TRACY_API int32_t profd_tracy_lock_before(struct __tracy_lockable_context_data *lock, int mode);
TRACY_API void profd_tracy_lock_tried(struct __tracy_lockable_context_data *lock, int mode,
                                      int acquired);
TRACY_API void profd_tracy_lock_released(struct __tracy_lockable_context_data *lock, int mode);

#ifdef __cplusplus
}
#endif

#ifndef PROFD_DISABLE
PROFD_INLINE_ profd_zone profd_tracy_with_stack_(profd_zone zone, int depth) {
    if (depth > 0)
        profd_zone_stack(zone, depth);
    return zone;
}
PROFD_INLINE_ profd_stack profd_tracy_stack_(int depth) {
    return depth > 0 ? profd_stack_take(depth, PROFD_NULL_) : 0;
}
PROFD_INLINE_ void profd_tracy_frame_(profd_site *site, const char *name, int step) {
    profd_frame(site, name ? name : "frame", PROFD_TO_NUL, step);
}
PROFD_INLINE_ uintptr_t profd_tracy_address_(const void *pointer) {
    return PROFD_ADDRESS_(pointer);
}
PROFD_INLINE_ void profd_tracy_fiber_(profd_site *site, const char *name) {
    profd_fiber_enter(site, name, PROFD_TO_NUL, PROFD_ADDRESS_(name));
}
#endif

// clang-format off
#ifdef PROFD_TRACY_ON_
#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif
#define PROFD_TRACY_(...) __VA_ARGS__
#define PROFD_TRACY_EITHER_(on, off) on
#else
#define PROFD_TRACY_(...)
#define PROFD_TRACY_EITHER_(on, off) off
#endif

/* As profd's own, but for the place, which a program may redefine. The enum makes gcc place the
 * variable in this system header, and so allow it in a C `inline` function. */
#define PROFD_TRACY_SITE_OF_(name, function, flags, color)                                         \
    __extension__({                                                                                \
        enum { profd_tracy_anchor_ };                                                              \
        PROFD_STATIC_(profd_site profd_tracy_site_ = {                                             \
            0, sizeof(profd_site), PROFD_CAST_(uint32_t, TracyLine), name, function,               \
            TracyFile, PROFD_NULL_, PROFD_NULL_, PROFD_CAST_(uint32_t, color), flags})             \
        &profd_tracy_site_;                                                                        \
    })
#define PROFD_TRACY_SITE_(name, color) PROFD_TRACY_SITE_OF_(name, TracyFunction, 0, color)
/* A zone without a name is named as by PROFD_FUNCTION, unless the program has said how. */
#ifdef __cplusplus
#define PROFD_TRACY_TEXT_(...) #__VA_ARGS__
#define PROFD_TRACY_EXPANDED_(...) PROFD_TRACY_TEXT_(__VA_ARGS__)
#define PROFD_TRACY_IF_UNNAMED_(name, then, otherwise)                                             \
    (!profd_same_(name) && !__builtin_strcmp(PROFD_TRACY_EXPANDED_(TracyFunction), "__FUNCTION__") \
         ? then : otherwise)
#define PROFD_TRACY_ZONE_SITE_(name, color)                                                        \
    PROFD_TRACY_SITE_OF_(PROFD_TRACY_IF_UNNAMED_(name, __func__, profd_same_(name)),               \
                         PROFD_TRACY_IF_UNNAMED_(name, __PRETTY_FUNCTION__, TracyFunction),        \
                         PROFD_TRACY_IF_UNNAMED_(name, PROFD_SITE_SIGNATURE, 0U), color)
#else
#define PROFD_TRACY_ZONE_SITE_(name, color) PROFD_TRACY_SITE_(name, color)
#endif
#define PROFD_TRACY_HERE_ PROFD_TRACY_SITE_(PROFD_NULL_, 0)
#define PROFD_TRACY_BEGIN_(name, color, depth, active)                                             \
    profd_tracy_with_stack_((active) ? profd_zone_begin(PROFD_TRACY_ZONE_SITE_(name, color)) : 0,  \
                            depth)

/* What is not recorded is still evaluated, as it is under Tracy. */
#define PROFD_TRACY_IGNORE_(value) PROFD_CAST_(void, value)
#define PROFD_TRACY_FRAME_(name, step)                                                             \
    profd_tracy_frame_(PROFD_TRACY_HERE_, name, PROFD_FRAME_##step)
#define PROFD_TRACY_LOG_(text, length, color, depth)                                               \
    profd_message_with_stack(PROFD_TRACY_HERE_, PROFD_INFO, color, text, length,                   \
                             profd_tracy_stack_(depth))
#define PROFD_TRACY_ALLOC_(pointer, size, depth, pool)                                             \
    PROFD_CALL_(profd_alloc_with_stack, pool, profd_tracy_address_(pointer), size,                 \
                profd_tracy_stack_(depth))
#define PROFD_TRACY_FREE_(pointer, depth, pool)                                                    \
    PROFD_CALL_(profd_free_with_stack, pool, profd_tracy_address_(pointer),                        \
                profd_tracy_stack_(depth))
#define PROFD_TRACY_DISCARD_(pool, depth)                                                          \
    (PROFD_TRACY_IGNORE_(depth), profd_tracy_discard(PROFD_TRACY_HERE_, pool))
#define PROFD_TRACY_PLOT_CONFIG_(name, format, step, fill, color)                                  \
    (PROFD_TRACY_IGNORE_(step), PROFD_TRACY_IGNORE_(fill),                                         \
     profd_tracy_plot_config(PROFD_TRACY_HERE_, name, PROFD_CAST_(int, format), color))
// clang-format on

#endif
