/* profd.h: instrument a program for profd. There is no init, flush or shutdown call; every call is
 * safe from any thread, keeps errno, and is signal-safe unless it takes a printf format.
 * -DPROFD_DISABLE compiles the macros away, arguments unevaluated. docs/api.md is the manual. */
#ifndef PROFD_PROFD_H
#define PROFD_PROFD_H

#include <stddef.h>
#include <stdint.h>

#define PROFD_VERSION_MAJOR 0
#define PROFD_VERSION_MINOR 1

typedef uint64_t profd_zone;  /* calls ignore a handle of 0 */
typedef uint64_t profd_span;  /* calls ignore a handle of 0 */
typedef uint32_t profd_stack; /* a call stack of this process; 0 for none */

/* A place in the source. It must be writable, and its strings must not change. */
typedef struct profd_site {
    uint64_t state; /* the library's own; start it at 0 */
    uint32_t size;  /* sizeof(profd_site) */
    uint32_t line;
    const char *name; /* if NULL, the function's name is used */
    const char *function;
    const char *file;
    const char *category;
    const char *unit; /* of a plot */
    uint32_t color;   /* 0xRRGGBB; 0 for none */
    uint32_t flags;
} profd_site;

/* In a site's flags: the name is __func__, and the function is __PRETTY_FUNCTION__. The zone's name
 * then gains the function's class and namespaces. */
#define PROFD_SITE_SIGNATURE 1U

/* As a length: the text ends at its first NUL. */
#define PROFD_TO_NUL SIZE_MAX
/* As the address of a free: every block of the pool. */
#define PROFD_WHOLE_POOL UINTPTR_MAX
/* As the depth of a call stack: as many frames as profd keeps. */
#define PROFD_WHOLE_STACK 0x7fffffff

enum profd_severity {
    PROFD_TRACE,
    PROFD_DEBUG,
    PROFD_INFO,
    PROFD_WARNING,
    PROFD_ERROR,
    PROFD_FATAL
};
enum profd_frame_step { PROFD_FRAME_MARK, PROFD_FRAME_START, PROFD_FRAME_FINISH };
enum profd_flow_step { PROFD_FLOW_START, PROFD_FLOW_PASS, PROFD_FLOW_FINISH };
enum profd_lock_step {
    PROFD_LOCK_WAITING,
    PROFD_LOCK_ACQUIRED,
    PROFD_LOCK_FAILED, /* a try or a timed wait that did not get the lock */
    PROFD_LOCK_RELEASED,
    PROFD_LOCK_SHARED = 4, /* combine it with a step, by bitwise or */
    PROFD_LOCK_TIMED = 8,  /* combine it with PROFD_LOCK_WAITING, if the wait has a deadline */
    PROFD_LOCK_MARK = 16   /* just after an acquisition: this is the line that took the lock */
};

/* Treat the rest as a system header, so that the user's warning flags do not apply to it. That also
 * lets a C `inline` function hold a site, for which gcc has a warning that no flag can switch
 * off. */
#if __INCLUDE_LEVEL__ && !defined(PROFD_CHECK_HEADERS_)
#pragma GCC system_header
#endif

/* Names that end in an underscore are the headers' own. Their functions are never emitted, and are
 * not static, so that inline functions may call them. `artificial` keeps them out of stacks. */
#ifdef __cplusplus
#define PROFD_INLINE_ inline __attribute__((always_inline, artificial, no_instrument_function))
#define PROFD_NULL_ nullptr
#define PROFD_CAST_(type, value) (static_cast<type>(value))
#else
#define PROFD_INLINE_                                                                              \
    extern __inline__ __attribute__((gnu_inline, always_inline, artificial, no_instrument_function))
#define PROFD_NULL_ NULL
#define PROFD_CAST_(type, value) ((type)(value))
#endif

#ifndef PROFD_DISABLE

#if defined(__clang__)
#define PROFD_API __attribute__((visibility("default"), nothrow))
#else
#define PROFD_API __attribute__((visibility("default"), nothrow, noplt))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Where a call takes a site and a name, either may be NULL. The name is copied, and replaces the
 * site's own. */
PROFD_API profd_zone profd_zone_begin(profd_site *site);
PROFD_API profd_zone profd_zone_begin_named(profd_site *site, const char *name, size_t length);
PROFD_API void profd_zone_end(profd_zone zone);
/* Like profd_zone_end(), but zones that are open inside it stay open, and that is not a mistake. */
PROFD_API void profd_zone_end_alone(profd_zone zone);
/* Times are nanoseconds of CLOCK_MONOTONIC. */
PROFD_API profd_zone profd_zone_begin_at(profd_site *site, const char *name, size_t length,
                                         uint64_t time_ns);
PROFD_API void profd_zone_end_at(profd_zone zone, uint64_t time_ns);
/* Both return the zone's level among pushed zones, from 0; a surplus pop returns -1. */
PROFD_API int profd_zone_push(profd_site *site, const char *name, size_t length);
PROFD_API int profd_zone_pop(void);
/* These two also take a span. */
PROFD_API void profd_zone_text(profd_zone zone, const char *text, size_t length);
PROFD_API void profd_zone_value(profd_zone zone, int64_t value);
PROFD_API void profd_zone_color(profd_zone zone, uint32_t color);
PROFD_API void profd_zone_rename(profd_zone zone, const char *name, size_t length);
PROFD_API void profd_zone_stack(profd_zone zone, int depth);

PROFD_API profd_span profd_span_begin(profd_site *site, const char *name, size_t length);
PROFD_API void profd_span_end(profd_span span);
/* These set an attribute of a zone or a span. The key is @key or, if that is NULL, the name of
 * @site. A key's site has nothing but its name, and may be NULL if @key is given. */
PROFD_API void profd_attr_int(uint64_t zone_or_span, profd_site *site, const char *key,
                              size_t key_length, int64_t value);
PROFD_API void profd_attr_unsigned(uint64_t zone_or_span, profd_site *site, const char *key,
                                   size_t key_length, uint64_t value);
PROFD_API void profd_attr_double(uint64_t zone_or_span, profd_site *site, const char *key,
                                 size_t key_length, double value);
PROFD_API void profd_attr_bool(uint64_t zone_or_span, profd_site *site, const char *key,
                               size_t key_length, int value);
PROFD_API void profd_attr_string(uint64_t zone_or_span, profd_site *site, const char *key,
                                 size_t key_length, const char *text, size_t length);

PROFD_API void profd_flow(profd_site *site, const char *name, size_t length, uint64_t id, int step);
PROFD_API void profd_frame(profd_site *site, const char *name, size_t length, int step);
PROFD_API void profd_plot(profd_site *site, const char *name, size_t length, double value);
PROFD_API void profd_plot_int(profd_site *site, const char *name, size_t length, int64_t value);
PROFD_API void profd_message(profd_site *site, int severity, uint32_t color, const char *text,
                             size_t length);
PROFD_API void profd_messagef(profd_site *site, int severity, uint32_t color, const char *format,
                              ...) __attribute__((format(printf, 4, 5)));
/* Addresses are integers, so that compilers do not take them for reads of freed or new memory. */
PROFD_API void profd_alloc(profd_site *site, const char *pool, size_t length, uintptr_t address,
                           size_t size);
PROFD_API void profd_free(profd_site *site, const char *pool, size_t length, uintptr_t address);
PROFD_API void profd_lock(profd_site *site, const char *name, size_t length, uintptr_t lock,
                          int step);
PROFD_API void profd_fiber_enter(profd_site *site, const char *name, size_t length, uint64_t id);
PROFD_API void profd_fiber_leave(profd_site *site);
/* Between these two calls, zones go to a timeline of the caller's own, whose time comes only from
 * profd_zone_begin_at() and profd_zone_end_at(). */
PROFD_API void profd_timeline_enter(const char *name, size_t length, uint64_t id);
PROFD_API void profd_timeline_leave(void);
PROFD_API void profd_pause(profd_site *site);
PROFD_API void profd_resume(profd_site *site);
PROFD_API void profd_reset(void);

/* Takes up to @depth frames of the call stack, for the calls below. It starts at the caller's line,
 * or at the frame whose address is @from: a wrapper passes __builtin_return_address(0). */
PROFD_API profd_stack profd_stack_take(int depth, const void *from);
PROFD_API void profd_zone_with_stack(profd_zone zone, profd_stack stack);
PROFD_API void profd_message_with_stack(profd_site *site, int severity, uint32_t color,
                                        const char *text, size_t length, profd_stack stack);
PROFD_API void profd_alloc_with_stack(profd_site *site, const char *pool, size_t length,
                                      uintptr_t address, size_t size, profd_stack stack);
PROFD_API void profd_free_with_stack(profd_site *site, const char *pool, size_t length,
                                     uintptr_t address, profd_stack stack);
PROFD_API void profd_lock_with_stack(profd_site *site, const char *name, size_t length,
                                     uintptr_t lock, int step, profd_stack stack);
/* A lock in a global or static variable is named by its symbol, and any other by @site. */
PROFD_API void profd_lock_by_symbol(profd_site *site, uintptr_t lock, int step, profd_stack stack);
/* For a block that was picked with the chance 1 - exp(-size / 2^interval_bits). Answers scale it
 * up. Record the frees of the picked blocks, and no others. */
PROFD_API void profd_alloc_sampled(profd_site *site, const char *pool, size_t length,
                                   uintptr_t address, size_t size, profd_stack stack,
                                   unsigned interval_bits);

PROFD_API void profd_thread_name(const char *name);
PROFD_API void profd_run_name(const char *name);
/* Sets aside and pre-faults @bytes of ring for this thread. Returns 0 or -errno. */
PROFD_API int profd_thread_reserve(size_t bytes);
/* Returns 1 if this thread's events are being recorded. */
PROFD_API int profd_recording(void);

#ifdef __cplusplus
}
#endif

#define PROFD_PASTE_(a, b) a##b
#define PROFD_JOIN_(a, b) PROFD_PASTE_(a, b)
#define PROFD_UNIQUE_(prefix) PROFD_JOIN_(prefix, __COUNTER__)

/* A literal name is kept in the site and read once; any other name is passed at each call. The
 * choice is stored in a constant first. Otherwise, after inlining, the optimiser could take one
 * caller's argument for a literal. */
#ifdef __cplusplus
#define PROFD_IS_LITERAL_(literal, name) constexpr bool literal = __builtin_constant_p(name)
#define PROFD_KEPT_(literal, name) (literal ? profd_same_(name) : nullptr)
#define PROFD_PASSED_(literal, name) (literal ? static_cast<const char *>(nullptr) : (name))
#define PROFD_ADDRESS_(pointer) (reinterpret_cast<uintptr_t>(pointer))
/* C refuses a variable in a static initialiser; C++ would keep its first value for good. */
#define PROFD_REQUIRE_CONSTANT_(...)                                                               \
    static_assert(profd_constant_(__VA_ARGS__), "a category, unit or colour must be a constant");
extern "C++" constexpr bool profd_constant_(const char *, const char *, uint32_t) {
    return true;
}
/* Without this wrapper, clang warns that the branch which is not taken keeps a temporary's
 * c_str(). */
extern "C++" constexpr const char *profd_same_(const char *name) {
    return name;
}
#else
#define PROFD_IS_LITERAL_(literal, name) enum { literal = __builtin_constant_p(name) }
#define PROFD_KEPT_(literal, name) __builtin_choose_expr(literal != 0, name, NULL)
#define PROFD_PASSED_(literal, name) __builtin_choose_expr(literal != 0, NULL, name)
#define PROFD_ADDRESS_(pointer) ((uintptr_t)(pointer))
#define PROFD_REQUIRE_CONSTANT_(...)
#endif

// clang-format off
#if defined(__clang__) && !defined(__cplusplus)
#define PROFD_STATIC_(...)                                                                         \
    _Pragma("clang diagnostic push")                                                               \
    _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")                               \
    static __VA_ARGS__;                                                                            \
    _Pragma("clang diagnostic pop")
#else
#define PROFD_STATIC_(...) static __VA_ARGS__;
#endif

/* The variable's name has no __COUNTER__ in it: the linker merges an inline function's statics by
 * name, and would mix up sites from files where the counter differs. */
#define PROFD_SITE_AT_(file, line, name, function, flags, category, unit, color)                   \
    __extension__({                                                                                \
        enum { profd_anchor_ }; /* gcc warns if a static variable is the first thing in an inline function's block */      \
        PROFD_REQUIRE_CONSTANT_(category, unit, color)                                             \
        PROFD_STATIC_(profd_site profd_site_ = {                                                   \
            0, sizeof(profd_site), line, name, function, file, category, unit, color,              \
            flags})                                                                                \
        &profd_site_;                                                                              \
    })
// clang-format on
#define PROFD_SITE_OF_(...) PROFD_SITE_AT_(__FILE__, __LINE__, __VA_ARGS__)
#define PROFD_SITE_(name, category, unit, color)                                                   \
    PROFD_SITE_OF_(name, __func__, 0, category, unit, color)
#ifdef __cplusplus
#define PROFD_FUNCTION_SITE_                                                                       \
    PROFD_SITE_OF_(__func__, __PRETTY_FUNCTION__, PROFD_SITE_SIGNATURE, nullptr, nullptr, 0)
#else
#define PROFD_FUNCTION_SITE_ PROFD_HERE()
#endif

#define PROFD_NAMED_(literal, name, category, unit, color)                                         \
    PROFD_SITE_(PROFD_KEPT_(literal, name), category, unit, color), PROFD_PASSED_(literal, name),  \
        PROFD_TO_NUL
#define PROFD_CALL_AS_(literal, function, name, unit, ...)                                         \
    __extension__({                                                                                \
        PROFD_IS_LITERAL_(literal, name);                                                          \
        function(PROFD_NAMED_(literal, name, PROFD_NULL_, unit, 0), __VA_ARGS__);                  \
    })
#define PROFD_CALL_(function, name, ...)                                                           \
    PROFD_CALL_AS_(PROFD_UNIQUE_(profd_literal_), function, name, PROFD_NULL_, __VA_ARGS__)
#define PROFD_OPEN_AS_(literal, function, name, category, color)                                   \
    __extension__({                                                                                \
        PROFD_IS_LITERAL_(literal, name);                                                          \
        function(PROFD_NAMED_(literal, name, category, PROFD_NULL_, color));                       \
    })
#define PROFD_OPEN_(function, name, category, color)                                               \
    PROFD_OPEN_AS_(PROFD_UNIQUE_(profd_literal_), function, name, category, color)

PROFD_INLINE_ profd_zone profd_begin_(profd_site *site, const char *name, size_t length) {
    return name ? profd_zone_begin_named(site, name, length) : profd_zone_begin(site);
}
PROFD_INLINE_ void profd_end_(profd_zone zone) {
    if (zone)
        profd_zone_end(zone);
}
PROFD_INLINE_ void profd_scope_end_(const profd_zone *zone) {
    profd_end_(*zone);
}
PROFD_INLINE_ void profd_plot_unsigned_(profd_site *site, const char *name, size_t length,
                                        uint64_t value) {
    if (value <= INT64_MAX)
        profd_plot_int(site, name, length, PROFD_CAST_(int64_t, value));
    else
        profd_plot(site, name, length, PROFD_CAST_(double, value));
}
PROFD_INLINE_ void profd_plot_long_(profd_site *site, const char *name, size_t length,
                                    long double value) {
    profd_plot(site, name, length, PROFD_CAST_(double, value));
}

// clang-format off
#ifdef __cplusplus
/* Overloads, since a template would have to copy a std::atomic. */
#define PROFD_PLOTS_(type, function)                                                               \
    extern "C++" PROFD_INLINE_ void profd_plot_number_(profd_site *site, const char *name,         \
                                                       size_t length, type value) {                \
        function(site, name, length, value);                                                       \
    }
PROFD_PLOTS_(int, profd_plot_int)
PROFD_PLOTS_(unsigned, profd_plot_int)
PROFD_PLOTS_(long, profd_plot_int)
PROFD_PLOTS_(unsigned long, profd_plot_unsigned_)
PROFD_PLOTS_(long long, profd_plot_int)
PROFD_PLOTS_(unsigned long long, profd_plot_unsigned_)
PROFD_PLOTS_(double, profd_plot)
PROFD_PLOTS_(long double, profd_plot_long_)
#define PROFD_PLOTTER_(value) profd_plot_number_
#else
#define PROFD_PLOTTER_(value)                                                                      \
    _Generic((value) + 0, float: profd_plot, double: profd_plot, long double: profd_plot_long_,    \
             unsigned long: profd_plot_unsigned_, unsigned long long: profd_plot_unsigned_,        \
             default: profd_plot_int)
#endif
// clang-format on

#define PROFD_SETTER_(name, type, function, ...)                                                   \
    PROFD_INLINE_ void name(uint64_t handle, profd_site *site, const char *key, type value) {      \
        if (handle)                                                                                \
            function(handle, site, key, PROFD_TO_NUL, __VA_ARGS__);                                \
    }
// clang-format off
#ifdef __cplusplus
extern "C++" {
PROFD_SETTER_(profd_set_, bool, profd_attr_bool, value)
PROFD_SETTER_(profd_set_, int, profd_attr_int, value)
PROFD_SETTER_(profd_set_, unsigned, profd_attr_int, value)
PROFD_SETTER_(profd_set_, long, profd_attr_int, value)
PROFD_SETTER_(profd_set_, unsigned long, profd_attr_unsigned, value)
PROFD_SETTER_(profd_set_, long long, profd_attr_int, value)
PROFD_SETTER_(profd_set_, unsigned long long, profd_attr_unsigned, value)
PROFD_SETTER_(profd_set_, double, profd_attr_double, value)
PROFD_SETTER_(profd_set_, long double, profd_attr_double, static_cast<double>(value))
PROFD_SETTER_(profd_set_, const char *, profd_attr_string, value, PROFD_TO_NUL)
/* Any other pointer would be taken for a bool. */
void profd_set_(uint64_t, profd_site *, const char *, const volatile void *) = delete;
/* For std::string, std::string_view and their like; an empty view may hold a null pointer. */
template <typename String>
PROFD_INLINE_ auto profd_set_(uint64_t handle, profd_site *site, const char *key, const String &value)
    -> decltype(profd_attr_string(handle, site, key, 0, value.data(), value.size())) {
    if (handle)
        profd_attr_string(handle, site, key, PROFD_TO_NUL, value.size() ? value.data() : "",
                          value.size());
}
}
#define PROFD_SETTER_FOR_(value) profd_set_
#else
PROFD_SETTER_(profd_set_bool_, _Bool, profd_attr_bool, value)
PROFD_SETTER_(profd_set_int_, int64_t, profd_attr_int, value)
PROFD_SETTER_(profd_set_unsigned_, uint64_t, profd_attr_unsigned, value)
PROFD_SETTER_(profd_set_double_, double, profd_attr_double, value)
PROFD_SETTER_(profd_set_long_, long double, profd_attr_double, (double)value)
PROFD_SETTER_(profd_set_string_, const char *, profd_attr_string, value, PROFD_TO_NUL)
#define PROFD_SETTER_FOR_(value)                                                                   \
    _Generic(value, _Bool: profd_set_bool_, char *: profd_set_string_,                             \
             const char *: profd_set_string_, float: profd_set_double_,                            \
             double: profd_set_double_, long double: profd_set_long_,                              \
             unsigned long: profd_set_unsigned_, unsigned long long: profd_set_unsigned_,          \
             default: profd_set_int_)
#endif
// clang-format on
/* A key's site has no place, so that one key is the same key wherever it is set. */
#define PROFD_ATTR_AS_(literal, handle, key, value)                                                \
    __extension__({                                                                                \
        PROFD_IS_LITERAL_(literal, key);                                                           \
        PROFD_SETTER_FOR_(value)                                                                   \
        (handle,                                                                                   \
         PROFD_SITE_AT_(PROFD_NULL_, 0, PROFD_KEPT_(literal, key), PROFD_NULL_, 0, PROFD_NULL_,    \
                        PROFD_NULL_, 0),                                                           \
         PROFD_PASSED_(literal, key), value);                                                      \
    })

#define PROFD_SCOPED_(variable, begin)                                                             \
    __attribute__((cleanup(profd_scope_end_), unused)) const profd_zone variable = begin

#define PROFD_HERE() PROFD_SITE_(PROFD_NULL_, PROFD_NULL_, PROFD_NULL_, 0)
#define PROFD_BEGIN(name) PROFD_OPEN_(profd_begin_, name, PROFD_NULL_, 0)
#define PROFD_BEGIN_IN(category, name, color) PROFD_OPEN_(profd_begin_, name, category, color)
#define PROFD_BEGIN_SIZED(name, length) profd_zone_begin_named(PROFD_HERE(), name, length)
#define PROFD_END(zone) profd_end_(zone)
#define PROFD_FUNCTION()                                                                           \
    PROFD_SCOPED_(PROFD_UNIQUE_(profd_zone_), profd_zone_begin(PROFD_FUNCTION_SITE_))
#define PROFD_ZONE(name) PROFD_SCOPED_(PROFD_UNIQUE_(profd_zone_), PROFD_BEGIN(name))
#define PROFD_ZONE_IN(category, name, color)                                                       \
    PROFD_SCOPED_(PROFD_UNIQUE_(profd_zone_), PROFD_BEGIN_IN(category, name, color))
#define PROFD_ZONE_SIZED(name, length)                                                             \
    PROFD_SCOPED_(PROFD_UNIQUE_(profd_zone_), PROFD_BEGIN_SIZED(name, length))
#define PROFD_ZONE_AS(variable, name) PROFD_SCOPED_(variable, PROFD_BEGIN(name))
#define PROFD_PUSH(name) PROFD_OPEN_(profd_zone_push, name, PROFD_NULL_, 0)
#define PROFD_POP() profd_zone_pop()
#define PROFD_TEXT(zone, text) profd_zone_text(zone, text, PROFD_TO_NUL)
#define PROFD_VALUE(zone, value) profd_zone_value(zone, PROFD_CAST_(int64_t, value))
#define PROFD_ATTR(zone_or_span, key, value)                                                       \
    PROFD_ATTR_AS_(PROFD_UNIQUE_(profd_literal_), zone_or_span, key, value)
#define PROFD_COLOR(zone, color) profd_zone_color(zone, color)
#define PROFD_STACK(zone, depth) profd_zone_stack(zone, depth)

#define PROFD_SPAN_BEGIN(name) PROFD_OPEN_(profd_span_begin, name, PROFD_NULL_, 0)
#define PROFD_SPAN_END(span) profd_span_end(span)
#define PROFD_FLOW(name, id, step) PROFD_CALL_(profd_flow, name, id, step)
#define PROFD_FRAME() PROFD_CALL_(profd_frame, "frame", PROFD_FRAME_MARK)
#define PROFD_FRAME_NAMED(name) PROFD_CALL_(profd_frame, name, PROFD_FRAME_MARK)
#define PROFD_FRAME_BEGIN(name) PROFD_CALL_(profd_frame, name, PROFD_FRAME_START)
#define PROFD_FRAME_END(name) PROFD_CALL_(profd_frame, name, PROFD_FRAME_FINISH)
#define PROFD_PLOT(name, value) PROFD_PLOT_UNIT(name, value, PROFD_NULL_)
#define PROFD_PLOT_UNIT(name, value, unit)                                                         \
    PROFD_CALL_AS_(PROFD_UNIQUE_(profd_literal_), PROFD_PLOTTER_(value), name, unit, value)
#define PROFD_MESSAGE(...) profd_messagef(PROFD_HERE(), PROFD_INFO, 0, __VA_ARGS__)
#define PROFD_LOG(severity, color, ...) profd_messagef(PROFD_HERE(), severity, color, __VA_ARGS__)
#define PROFD_ALLOC(pointer, size) PROFD_ALLOC_IN("heap", pointer, size)
#define PROFD_FREE(pointer) PROFD_FREE_IN("heap", pointer)
#define PROFD_ALLOC_IN(pool, pointer, size)                                                        \
    PROFD_CALL_(profd_alloc, pool, PROFD_ADDRESS_(pointer), size)
#define PROFD_FREE_IN(pool, pointer) PROFD_CALL_(profd_free, pool, PROFD_ADDRESS_(pointer))
#define PROFD_LOCK(name, pointer, step) PROFD_CALL_(profd_lock, name, PROFD_ADDRESS_(pointer), step)
#define PROFD_ALLOC_STACK(pool, pointer, size, depth)                                              \
    PROFD_CALL_(profd_alloc_with_stack, pool, PROFD_ADDRESS_(pointer), size,                       \
                profd_stack_take(depth, PROFD_NULL_))
#define PROFD_LOCK_STACK(name, pointer, step, depth)                                               \
    PROFD_CALL_(profd_lock_with_stack, name, PROFD_ADDRESS_(pointer), step,                        \
                profd_stack_take(depth, PROFD_NULL_))
#define PROFD_MESSAGE_STACK(text, depth)                                                           \
    profd_message_with_stack(PROFD_HERE(), PROFD_INFO, 0, text, PROFD_TO_NUL,                      \
                             profd_stack_take(depth, PROFD_NULL_))
#define PROFD_FIBER_ENTER(name, id) PROFD_CALL_(profd_fiber_enter, name, id)
#define PROFD_FIBER_LEAVE() profd_fiber_leave(PROFD_HERE())
#define PROFD_PAUSE() profd_pause(PROFD_HERE())
#define PROFD_RESUME() profd_resume(PROFD_HERE())
#define PROFD_RESET() profd_reset()

#else /* PROFD_DISABLE */

/* Arguments stand in a branch that is never taken: used, so no warning, and never evaluated. */
#ifdef __cplusplus
/* Not a parameter pack, to which gcc will not pass NULL without a warning. */
extern "C++" {
struct profd_any_ {
    template <typename Any> PROFD_INLINE_ profd_any_(const Any &) {}
};
template <size_t count> PROFD_INLINE_ int profd_unused_(const profd_any_ (&)[count]) {
    return 0;
}
}
#define PROFD_SKIP_(...) ((void)(0 ? profd_unused_({__VA_ARGS__}) : 0))
#else
int profd_unused_(int, ...);
#define PROFD_SKIP_(...) ((void)(0 ? profd_unused_(0, __VA_ARGS__) : 0))
#endif
/* These are calls, because a bare 0 draws a warning where the result is ignored. */
PROFD_INLINE_ int profd_zero_(void) {
    return 0;
}
PROFD_INLINE_ uint64_t profd_inert_(void) {
    return 0;
}
#define PROFD_ZERO_(...) (PROFD_SKIP_(__VA_ARGS__), profd_zero_())
#define PROFD_NONE_(...) (PROFD_SKIP_(__VA_ARGS__), profd_inert_())

#define PROFD_HERE() PROFD_CAST_(profd_site *, PROFD_NULL_)
#define PROFD_BEGIN(name) PROFD_NONE_(name)
#define PROFD_BEGIN_IN(category, name, color) PROFD_NONE_(category, name, color)
#define PROFD_BEGIN_SIZED(name, length) PROFD_NONE_(name, length)
#define PROFD_END(zone) PROFD_SKIP_(zone)
#define PROFD_FUNCTION() ((void)0)
#define PROFD_ZONE(name) PROFD_SKIP_(name)
#define PROFD_ZONE_IN(category, name, color) PROFD_SKIP_(category, name, color)
#define PROFD_ZONE_SIZED(name, length) PROFD_SKIP_(name, length)
#define PROFD_ZONE_AS(variable, name)                                                              \
    __attribute__((unused)) const profd_zone variable = PROFD_NONE_(name)
#define PROFD_PUSH(name) PROFD_ZERO_(name)
#define PROFD_POP() profd_zero_()
#define PROFD_TEXT(zone, text) PROFD_SKIP_(zone, text)
#define PROFD_VALUE(zone, value) PROFD_SKIP_(zone, value)
#define PROFD_ATTR(zone_or_span, key, value) PROFD_SKIP_(zone_or_span, key, value)
#define PROFD_COLOR(zone, color) PROFD_SKIP_(zone, color)
#define PROFD_STACK(zone, depth) PROFD_SKIP_(zone, depth)
#define PROFD_SPAN_BEGIN(name) PROFD_NONE_(name)
#define PROFD_SPAN_END(span) PROFD_SKIP_(span)
#define PROFD_FLOW(name, id, step) PROFD_SKIP_(name, id, step)
#define PROFD_FRAME() ((void)0)
#define PROFD_FRAME_NAMED(name) PROFD_SKIP_(name)
#define PROFD_FRAME_BEGIN(name) PROFD_SKIP_(name)
#define PROFD_FRAME_END(name) PROFD_SKIP_(name)
#define PROFD_PLOT(name, value) PROFD_SKIP_(name, value)
#define PROFD_PLOT_UNIT(name, value, unit) PROFD_SKIP_(name, value, unit)
#define PROFD_MESSAGE(...) PROFD_SKIP_(__VA_ARGS__)
#define PROFD_LOG(...) PROFD_SKIP_(__VA_ARGS__)
#define PROFD_ALLOC(pointer, size) PROFD_SKIP_(pointer, size)
#define PROFD_FREE(pointer) PROFD_SKIP_(pointer)
#define PROFD_ALLOC_IN(pool, pointer, size) PROFD_SKIP_(pool, pointer, size)
#define PROFD_FREE_IN(pool, pointer) PROFD_SKIP_(pool, pointer)
#define PROFD_LOCK(name, pointer, step) PROFD_SKIP_(name, pointer, step)
#define PROFD_ALLOC_STACK(pool, pointer, size, depth) PROFD_SKIP_(pool, pointer, size, depth)
#define PROFD_LOCK_STACK(name, pointer, step, depth) PROFD_SKIP_(name, pointer, step, depth)
#define PROFD_MESSAGE_STACK(text, depth) PROFD_SKIP_(text, depth)
#define PROFD_FIBER_ENTER(name, id) PROFD_SKIP_(name, id)
#define PROFD_FIBER_LEAVE() ((void)0)
#define PROFD_PAUSE() ((void)0)
#define PROFD_RESUME() ((void)0)
#define PROFD_RESET() ((void)0)

/* The functions too, so that nothing needs the library. */
#define profd_zone_begin(...) PROFD_NONE_(__VA_ARGS__)
#define profd_zone_begin_named(...) PROFD_NONE_(__VA_ARGS__)
#define profd_zone_end(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_end_alone(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_begin_at(...) PROFD_NONE_(__VA_ARGS__)
#define profd_zone_end_at(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_push(...) PROFD_ZERO_(__VA_ARGS__)
#define profd_zone_pop() profd_zero_()
#define profd_zone_text(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_value(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_color(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_rename(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_zone_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_span_begin(...) PROFD_NONE_(__VA_ARGS__)
#define profd_span_end(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_attr_int(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_attr_unsigned(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_attr_double(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_attr_bool(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_attr_string(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_flow(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_frame(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_plot(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_plot_int(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_message(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_messagef(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_alloc(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_free(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_lock(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_fiber_enter(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_fiber_leave(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_timeline_enter(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_timeline_leave() ((void)0)
#define profd_pause(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_resume(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_reset() ((void)0)
#define profd_stack_take(...) PROFD_CAST_(profd_stack, PROFD_NONE_(__VA_ARGS__))
#define profd_zone_with_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_message_with_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_alloc_with_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_free_with_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_lock_with_stack(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_lock_by_symbol(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_alloc_sampled(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_thread_name(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_run_name(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_thread_reserve(...) PROFD_ZERO_(__VA_ARGS__)
#define profd_recording() profd_zero_()

#endif /* PROFD_DISABLE */
#endif
