/* TracyC.h: Tracy's C macros, 0.11 to 0.14, recorded by profd. See docs/migrating.md. */
#ifndef PROFD_TRACY_C_H
#define PROFD_TRACY_C_H

#include "../common/profd_tracy_symbols.h"

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};
enum TracyMessageSeverity {
    TracyMessageSeverityTrace,
    TracyMessageSeverityDebug,
    TracyMessageSeverityInfo,
    TracyMessageSeverityWarning,
    TracyMessageSeverityError,
    TracyMessageSeverityFatal
};

#ifdef TRACY_ENABLE
typedef struct ___tracy_c_zone_context TracyCZoneCtx;
typedef struct __tracy_lockable_context_data *TracyCLockCtx;
#else
typedef const void *TracyCZoneCtx;
typedef const void *TracyCLockCtx;
#endif
typedef TracyCLockCtx TracyCSharedLockCtx;

/* Tracy's C macros bring their own semicolon, and programs rely on it. */
#define PROFD_TRACY_DO_(...) PROFD_TRACY_(__VA_ARGS__;)

// clang-format off
#define PROFD_TRACY_C_ZONE_(context, name, color, depth, active)                                   \
    PROFD_TRACY_DO_(TracyCZoneCtx context =                                                        \
        profd_tracy_context_(PROFD_TRACY_BEGIN_(name, color, depth, active)))
// clang-format on

#define TracyCZone(context, active)                                                                \
    PROFD_TRACY_C_ZONE_(context, PROFD_NULL_, 0, TRACY_CALLSTACK, active)
#define TracyCZoneN(context, name, active)                                                         \
    PROFD_TRACY_C_ZONE_(context, name, 0, TRACY_CALLSTACK, active)
#define TracyCZoneC(context, color, active)                                                        \
    PROFD_TRACY_C_ZONE_(context, PROFD_NULL_, color, TRACY_CALLSTACK, active)
#define TracyCZoneNC(context, name, color, active)                                                 \
    PROFD_TRACY_C_ZONE_(context, name, color, TRACY_CALLSTACK, active)
#define TracyCZoneS(context, depth, active)                                                        \
    PROFD_TRACY_C_ZONE_(context, PROFD_NULL_, 0, depth, active)
#define TracyCZoneNS(context, name, depth, active)                                                 \
    PROFD_TRACY_C_ZONE_(context, name, 0, depth, active)
#define TracyCZoneCS(context, color, depth, active)                                                \
    PROFD_TRACY_C_ZONE_(context, PROFD_NULL_, color, depth, active)
#define TracyCZoneNCS(context, name, color, depth, active)                                         \
    PROFD_TRACY_C_ZONE_(context, name, color, depth, active)
#define TracyCZoneEnd(context) PROFD_TRACY_DO_(PROFD_END(profd_tracy_zone_(context)))
#define TracyCZoneText(context, text, length)                                                      \
    PROFD_TRACY_DO_(___tracy_emit_zone_text(context, text, length))
#define TracyCZoneTextF(context, ...)                                                              \
    PROFD_TRACY_DO_(___tracy_emit_zone_text_fmt(context, __VA_ARGS__))
#define TracyCZoneName(context, text, length)                                                      \
    PROFD_TRACY_DO_(___tracy_emit_zone_name(context, text, length))
#define TracyCZoneNameF(context, ...)                                                              \
    PROFD_TRACY_DO_(___tracy_emit_zone_name_fmt(context, __VA_ARGS__))
#define TracyCZoneColor(context, color) PROFD_TRACY_DO_(___tracy_emit_zone_color(context, color))
#define TracyCZoneValue(context, value) PROFD_TRACY_DO_(___tracy_emit_zone_value(context, value))

#define TracyCFrameMark PROFD_TRACY_DO_(PROFD_FRAME())
#define TracyCFrameMarkNamed(name) PROFD_TRACY_DO_(PROFD_TRACY_FRAME_(name, MARK))
#define TracyCFrameMarkStart(name) PROFD_TRACY_DO_(PROFD_TRACY_FRAME_(name, START))
#define TracyCFrameMarkEnd(name) PROFD_TRACY_DO_(PROFD_TRACY_FRAME_(name, FINISH))
#define TracyCFrameImage(image, width, height, offset, flip)                                       \
    PROFD_TRACY_DO_(___tracy_emit_frame_image(image, width, height, offset, flip))

#define TracyCMessage(text, length)                                                                \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, length, 0, TRACY_CALLSTACK))
#define TracyCMessageL(text)                                                                       \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, 0, TRACY_CALLSTACK))
#define TracyCMessageC(text, length, color)                                                        \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, length, color, TRACY_CALLSTACK))
#define TracyCMessageLC(text, color)                                                               \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, color, TRACY_CALLSTACK))
#define TracyCMessageS(text, length, depth)                                                        \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, length, 0, depth))
#define TracyCMessageLS(text, depth) PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, 0, depth))
#define TracyCMessageCS(text, length, color, depth)                                                \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, length, color, depth))
#define TracyCMessageLCS(text, color, depth)                                                       \
    PROFD_TRACY_DO_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, color, depth))
#define TracyCAppInfo(text, length) TracyCMessageS(text, length, 0)

#define TracyCAlloc(pointer, size)                                                                 \
    PROFD_TRACY_DO_(PROFD_TRACY_ALLOC_(pointer, size, TRACY_CALLSTACK, "heap"))
#define TracyCAllocS(pointer, size, depth)                                                         \
    PROFD_TRACY_DO_(PROFD_TRACY_ALLOC_(pointer, size, depth, "heap"))
#define TracyCAllocN(pointer, size, pool)                                                          \
    PROFD_TRACY_DO_(PROFD_TRACY_ALLOC_(pointer, size, TRACY_CALLSTACK, pool))
#define TracyCAllocNS(pointer, size, depth, pool)                                                  \
    PROFD_TRACY_DO_(PROFD_TRACY_ALLOC_(pointer, size, depth, pool))
#define TracyCFree(pointer) PROFD_TRACY_DO_(PROFD_TRACY_FREE_(pointer, TRACY_CALLSTACK, "heap"))
#define TracyCFreeS(pointer, depth) PROFD_TRACY_DO_(PROFD_TRACY_FREE_(pointer, depth, "heap"))
#define TracyCFreeN(pointer, pool)                                                                 \
    PROFD_TRACY_DO_(PROFD_TRACY_FREE_(pointer, TRACY_CALLSTACK, pool))
#define TracyCFreeNS(pointer, depth, pool) PROFD_TRACY_DO_(PROFD_TRACY_FREE_(pointer, depth, pool))
#define TracyCMemoryDiscard(pool) PROFD_TRACY_DO_(PROFD_TRACY_DISCARD_(pool, 0))
#define TracyCMemoryDiscardS(pool, depth) PROFD_TRACY_DO_(PROFD_TRACY_DISCARD_(pool, depth))
/* Every call is safe before main() and after it. */
#define TracyCSecureAlloc(...) TracyCAlloc(__VA_ARGS__)
#define TracyCSecureAllocS(...) TracyCAllocS(__VA_ARGS__)
#define TracyCSecureAllocN(...) TracyCAllocN(__VA_ARGS__)
#define TracyCSecureAllocNS(...) TracyCAllocNS(__VA_ARGS__)
#define TracyCSecureFree(...) TracyCFree(__VA_ARGS__)
#define TracyCSecureFreeS(...) TracyCFreeS(__VA_ARGS__)
#define TracyCSecureFreeN(...) TracyCFreeN(__VA_ARGS__)
#define TracyCSecureFreeNS(...) TracyCFreeNS(__VA_ARGS__)
#define TracyCSecureMemoryDiscard(...) TracyCMemoryDiscard(__VA_ARGS__)
#define TracyCSecureMemoryDiscardS(...) TracyCMemoryDiscardS(__VA_ARGS__)

#define TracyCPlotConfig(name, format, step, fill, color)                                          \
    PROFD_TRACY_DO_(PROFD_TRACY_PLOT_CONFIG_(name, format, step, fill, color))
#define TracyCPlot(name, value) PROFD_TRACY_DO_(PROFD_CALL_(profd_tracy_plot, name, value))
#define TracyCPlotF(name, value) TracyCPlot(name, PROFD_CAST_(double, PROFD_CAST_(float, value)))
#define TracyCPlotI(name, value) PROFD_TRACY_DO_(PROFD_CALL_(profd_tracy_plot_int, name, value))

// clang-format off
#define TracyCLockAnnounce(lock)                                                                   \
    PROFD_TRACY_DO_(lock = __extension__({                                                         \
        const struct ___tracy_source_location_data profd_tracy_location_ = {                       \
            #lock, TracyFunction, TracyFile, PROFD_CAST_(uint32_t, TracyLine), 0};                 \
        ___tracy_announce_lockable_ctx(&profd_tracy_location_);                                    \
    }))
// clang-format on
#define TracyCLockTerminate(lock) PROFD_TRACY_DO_(___tracy_terminate_lockable_ctx(lock))
#define TracyCLockBeforeLock(lock) PROFD_TRACY_DO_(___tracy_before_lock_lockable_ctx(lock))
#define TracyCLockAfterLock(lock) PROFD_TRACY_DO_(___tracy_after_lock_lockable_ctx(lock))
#define TracyCLockAfterUnlock(lock) PROFD_TRACY_DO_(___tracy_after_unlock_lockable_ctx(lock))
#define TracyCLockAfterTryLock(lock, acquired)                                                     \
    PROFD_TRACY_DO_(___tracy_after_try_lock_lockable_ctx(lock, acquired))
#define TracyCLockMark(lock) PROFD_TRACY_DO_(profd_tracy_lock_mark(lock, PROFD_TRACY_HERE_))
#define TracyCLockCustomName(lock, name, length)                                                   \
    PROFD_TRACY_DO_(___tracy_custom_name_lockable_ctx(lock, name, length))

#define TracyCSharedLockAnnounce(...) TracyCLockAnnounce(__VA_ARGS__)
#define TracyCSharedLockTerminate(...) TracyCLockTerminate(__VA_ARGS__)
#define TracyCSharedLockBeforeLock(...) TracyCLockBeforeLock(__VA_ARGS__)
#define TracyCSharedLockAfterLock(...) TracyCLockAfterLock(__VA_ARGS__)
#define TracyCSharedLockAfterUnlock(...) TracyCLockAfterUnlock(__VA_ARGS__)
#define TracyCSharedLockAfterTryLock(...) TracyCLockAfterTryLock(__VA_ARGS__)
#define TracyCSharedLockMark(...) TracyCLockMark(__VA_ARGS__)
#define TracyCSharedLockCustomName(...) TracyCLockCustomName(__VA_ARGS__)
#define TracyCSharedLockBeforeSharedLock(lock)                                                     \
    PROFD_TRACY_DO_(profd_tracy_lock_before(lock, PROFD_LOCK_SHARED))
#define TracyCSharedLockAfterSharedLock(lock)                                                      \
    PROFD_TRACY_DO_(profd_tracy_lock_step(lock, PROFD_LOCK_SHARED | PROFD_LOCK_ACQUIRED))
#define TracyCSharedLockAfterSharedUnlock(lock)                                                    \
    PROFD_TRACY_DO_(profd_tracy_lock_released(lock, PROFD_LOCK_SHARED))
#define TracyCSharedLockAfterTrySharedLock(lock, acquired)                                         \
    PROFD_TRACY_DO_(profd_tracy_lock_tried(lock, PROFD_LOCK_SHARED, acquired))

#ifdef TRACY_FIBERS
#define TracyCFiberEnter(name) PROFD_TRACY_DO_(profd_tracy_fiber_(PROFD_TRACY_HERE_, name))
#define TracyCFiberLeave PROFD_TRACY_DO_(profd_fiber_leave(PROFD_TRACY_HERE_))
#endif

#define TracyCSetThreadName(name) PROFD_TRACY_DO_(___tracy_set_thread_name(name))
#define TracyCIsConnected PROFD_TRACY_EITHER_(profd_recording(), 0)
#define TracyCIsStarted PROFD_TRACY_EITHER_(1, 0)
#define TracyCBeginSamplingProfiling() PROFD_TRACY_EITHER_(___tracy_begin_sampling_profiling(), 0)
#define TracyCEndSamplingProfiling() PROFD_TRACY_(___tracy_end_sampling_profiling())

#endif
