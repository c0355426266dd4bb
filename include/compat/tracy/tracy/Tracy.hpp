/* Tracy.hpp: Tracy's C++ macros, 0.11 to 0.14, recorded by profd. See docs/migrating.md. */
#ifndef PROFD_TRACY_HPP
#define PROFD_TRACY_HPP

#include "../common/TracyColor.hpp"
#include "../common/TracySystem.hpp"

#ifdef PROFD_TRACY_ON_
#include "../client/TracyLock.hpp"
#include "../client/TracyProfiler.hpp"
#include "../client/TracyScoped.hpp"
#endif

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

// clang-format off
#define PROFD_TRACY_ZONE_(variable, name, color, depth, active)                                    \
    PROFD_TRACY_(::tracy::ScopedZone variable(                                                     \
        ::tracy::ScopedZone::Adopted{PROFD_TRACY_BEGIN_(name, color, depth, active)}))
#define PROFD_TRACY_TRANSIENT_(variable, name, color, depth, active)                               \
    PROFD_TRACY_(::tracy::ScopedZone variable(                                                     \
        PROFD_TRACY_SITE_(nullptr, 0), name, color, depth, active))
/* Nested zones share one variable's name on purpose. */
#ifdef PROFD_TRACY_ON_
#define PROFD_TRACY_SCOPED_(name, color, depth)                                                    \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
    PROFD_TRACY_ZONE_(___tracy_scoped_zone, name, color, depth, true);                             \
    _Pragma("GCC diagnostic pop")
#else
#define PROFD_TRACY_SCOPED_(name, color, depth)
#endif
#define PROFD_TRACY_LOCK_(wrapper, type, variable, name)                                           \
    PROFD_TRACY_EITHER_(::tracy::wrapper<type>, type) variable                                     \
    PROFD_TRACY_({[]() -> const ::tracy::SourceLocationData * {                                    \
        static constexpr ::tracy::SourceLocationData profd_tracy_location_{                        \
            name, nullptr, TracyFile, static_cast<uint32_t>(TracyLine), 0};                        \
        return &profd_tracy_location_;                                                             \
    }()})
// clang-format on

#define ZoneScoped PROFD_TRACY_SCOPED_(PROFD_NULL_, 0, TRACY_CALLSTACK)
#define ZoneScopedN(name) PROFD_TRACY_SCOPED_(name, 0, TRACY_CALLSTACK)
#define ZoneScopedC(color) PROFD_TRACY_SCOPED_(PROFD_NULL_, color, TRACY_CALLSTACK)
#define ZoneScopedNC(name, color) PROFD_TRACY_SCOPED_(name, color, TRACY_CALLSTACK)
#define ZoneScopedS(depth) PROFD_TRACY_SCOPED_(PROFD_NULL_, 0, depth)
#define ZoneScopedNS(name, depth) PROFD_TRACY_SCOPED_(name, 0, depth)
#define ZoneScopedCS(color, depth) PROFD_TRACY_SCOPED_(PROFD_NULL_, color, depth)
#define ZoneScopedNCS(name, color, depth) PROFD_TRACY_SCOPED_(name, color, depth)

#define ZoneNamed(variable, active)                                                                \
    PROFD_TRACY_ZONE_(variable, PROFD_NULL_, 0, TRACY_CALLSTACK, active)
#define ZoneNamedN(variable, name, active)                                                         \
    PROFD_TRACY_ZONE_(variable, name, 0, TRACY_CALLSTACK, active)
#define ZoneNamedC(variable, color, active)                                                        \
    PROFD_TRACY_ZONE_(variable, PROFD_NULL_, color, TRACY_CALLSTACK, active)
#define ZoneNamedNC(variable, name, color, active)                                                 \
    PROFD_TRACY_ZONE_(variable, name, color, TRACY_CALLSTACK, active)
#define ZoneNamedS(variable, depth, active)                                                        \
    PROFD_TRACY_ZONE_(variable, PROFD_NULL_, 0, depth, active)
#define ZoneNamedNS(variable, name, depth, active)                                                 \
    PROFD_TRACY_ZONE_(variable, name, 0, depth, active)
#define ZoneNamedCS(variable, color, depth, active)                                                \
    PROFD_TRACY_ZONE_(variable, PROFD_NULL_, color, depth, active)
#define ZoneNamedNCS(variable, name, color, depth, active)                                         \
    PROFD_TRACY_ZONE_(variable, name, color, depth, active)

#define ZoneTransient(variable, active) ZoneNamed(variable, active)
#define ZoneTransientS(variable, depth, active) ZoneNamedS(variable, depth, active)
#define ZoneTransientN(variable, name, active)                                                     \
    PROFD_TRACY_TRANSIENT_(variable, name, 0, TRACY_CALLSTACK, active)
#define ZoneTransientNC(variable, name, color, active)                                             \
    PROFD_TRACY_TRANSIENT_(variable, name, color, TRACY_CALLSTACK, active)
#define ZoneTransientNS(variable, name, depth, active)                                             \
    PROFD_TRACY_TRANSIENT_(variable, name, 0, depth, active)

#define ZoneTextV(variable, text, length) PROFD_TRACY_((variable).Text(text, length))
#define ZoneText(text, length) ZoneTextV(___tracy_scoped_zone, text, length)
#define ZoneTextVF(variable, ...) PROFD_TRACY_((variable).TextFmt(__VA_ARGS__))
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneNameV(variable, text, length) PROFD_TRACY_((variable).Name(text, length))
#define ZoneName(text, length) ZoneNameV(___tracy_scoped_zone, text, length)
#define ZoneNameVF(variable, ...) PROFD_TRACY_((variable).NameFmt(__VA_ARGS__))
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneColorV(variable, color) PROFD_TRACY_((variable).Color(color))
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneValueV(variable, value) PROFD_TRACY_((variable).Value(value))
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneIsActiveV(variable) PROFD_TRACY_EITHER_((variable).IsActive(), false)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

#define FrameMark PROFD_TRACY_(PROFD_FRAME())
#define FrameMarkNamed(name) PROFD_TRACY_(PROFD_TRACY_FRAME_(name, MARK))
#define FrameMarkStart(name) PROFD_TRACY_(PROFD_TRACY_FRAME_(name, START))
#define FrameMarkEnd(name) PROFD_TRACY_(PROFD_TRACY_FRAME_(name, FINISH))
#define FrameImage(image, width, height, offset, flip)                                             \
    PROFD_TRACY_(::tracy::Profiler::SendFrameImage(image, width, height, offset, flip))

#define TracyMessage(text, length) PROFD_TRACY_(PROFD_TRACY_LOG_(text, length, 0, TRACY_CALLSTACK))
#define TracyMessageL(text) PROFD_TRACY_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, 0, TRACY_CALLSTACK))
#define TracyMessageC(text, length, color)                                                         \
    PROFD_TRACY_(PROFD_TRACY_LOG_(text, length, color, TRACY_CALLSTACK))
#define TracyMessageLC(text, color)                                                                \
    PROFD_TRACY_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, color, TRACY_CALLSTACK))
#define TracyMessageS(text, length, depth) PROFD_TRACY_(PROFD_TRACY_LOG_(text, length, 0, depth))
#define TracyMessageLS(text, depth) PROFD_TRACY_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, 0, depth))
#define TracyMessageCS(text, length, color, depth)                                                 \
    PROFD_TRACY_(PROFD_TRACY_LOG_(text, length, color, depth))
#define TracyMessageLCS(text, color, depth)                                                        \
    PROFD_TRACY_(PROFD_TRACY_LOG_(text, PROFD_TO_NUL, color, depth))
#define TracyAppInfo(text, length) TracyMessageS(text, length, 0)

#define TracyAlloc(pointer, size)                                                                  \
    PROFD_TRACY_(PROFD_TRACY_ALLOC_(pointer, size, TRACY_CALLSTACK, "heap"))
#define TracyAllocS(pointer, size, depth)                                                          \
    PROFD_TRACY_(PROFD_TRACY_ALLOC_(pointer, size, depth, "heap"))
#define TracyAllocN(pointer, size, pool)                                                           \
    PROFD_TRACY_(PROFD_TRACY_ALLOC_(pointer, size, TRACY_CALLSTACK, pool))
#define TracyAllocNS(pointer, size, depth, pool)                                                   \
    PROFD_TRACY_(PROFD_TRACY_ALLOC_(pointer, size, depth, pool))
#define TracyFree(pointer) PROFD_TRACY_(PROFD_TRACY_FREE_(pointer, TRACY_CALLSTACK, "heap"))
#define TracyFreeS(pointer, depth) PROFD_TRACY_(PROFD_TRACY_FREE_(pointer, depth, "heap"))
#define TracyFreeN(pointer, pool) PROFD_TRACY_(PROFD_TRACY_FREE_(pointer, TRACY_CALLSTACK, pool))
#define TracyFreeNS(pointer, depth, pool) PROFD_TRACY_(PROFD_TRACY_FREE_(pointer, depth, pool))
#define TracyMemoryDiscard(pool) PROFD_TRACY_(PROFD_TRACY_DISCARD_(pool, 0))
#define TracyMemoryDiscardS(pool, depth) PROFD_TRACY_(PROFD_TRACY_DISCARD_(pool, depth))
/* Every call is safe before main() and after it. */
#define TracySecureAlloc(...) TracyAlloc(__VA_ARGS__)
#define TracySecureAllocS(...) TracyAllocS(__VA_ARGS__)
#define TracySecureAllocN(...) TracyAllocN(__VA_ARGS__)
#define TracySecureAllocNS(...) TracyAllocNS(__VA_ARGS__)
#define TracySecureFree(...) TracyFree(__VA_ARGS__)
#define TracySecureFreeS(...) TracyFreeS(__VA_ARGS__)
#define TracySecureFreeN(...) TracyFreeN(__VA_ARGS__)
#define TracySecureFreeNS(...) TracyFreeNS(__VA_ARGS__)
#define TracySecureMemoryDiscard(...) TracyMemoryDiscard(__VA_ARGS__)
#define TracySecureMemoryDiscardS(...) TracyMemoryDiscardS(__VA_ARGS__)

#define TracyPlotConfig(name, format, step, fill, color)                                           \
    PROFD_TRACY_(PROFD_TRACY_PLOT_CONFIG_(name, format, step, fill, color))
#define TracyPlot(name, value) PROFD_TRACY_(PROFD_CALL_(::tracy::profd_plot_, name, value))
#define TracyLogString(severity, color, depth, ...)                                                \
    PROFD_TRACY_(::tracy::profd_log_(PROFD_TRACY_HERE_, severity, color, depth, __VA_ARGS__))

#define TracyLockable(type, variable)                                                              \
    PROFD_TRACY_LOCK_(Lockable, type, variable, #type " " #variable)
#define TracyLockableN(type, variable, name) PROFD_TRACY_LOCK_(Lockable, type, variable, name)
#define TracySharedLockable(type, variable)                                                        \
    PROFD_TRACY_LOCK_(SharedLockable, type, variable, #type " " #variable)
#define TracySharedLockableN(type, variable, name)                                                 \
    PROFD_TRACY_LOCK_(SharedLockable, type, variable, name)
#define LockableBase(type) PROFD_TRACY_EITHER_(::tracy::Lockable<type>, type)
#define SharedLockableBase(type) PROFD_TRACY_EITHER_(::tracy::SharedLockable<type>, type)
#define LockMark(variable)                                                                         \
    PROFD_TRACY_EITHER_((variable).Mark(__extension__({                                            \
        static constexpr ::tracy::SourceLocationData profd_tracy_location_{                        \
            nullptr, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine), 0};               \
        &profd_tracy_location_;                                                                    \
    })),                                                                                           \
                        static_cast<void>(variable))
#define LockableName(variable, text, length) PROFD_TRACY_((variable).CustomName(text, length))

#define TracySectionEnter(...) TracySectionEnterCategory(0, __VA_ARGS__)
#define TracySectionEnterCategory(category, ...)                                                   \
    PROFD_TRACY_EITHER_(profd_tracy_section_enter(PROFD_TRACY_HERE_, category, __VA_ARGS__), 0U)
#define TracySectionLeave(id) PROFD_TRACY_(profd_tracy_section_leave(id))
#define TracySectionSetup(category, ...)                                                           \
    PROFD_TRACY_(profd_tracy_section_setup(category, __VA_ARGS__))

/* Programs test for these macros to learn whether fibers are wanted. */
#if defined(TRACY_FIBERS) || !defined(TRACY_ENABLE)
#define TracyFiberEnter(name) PROFD_TRACY_(profd_tracy_fiber_(PROFD_TRACY_HERE_, name))
#define TracyFiberEnterHint(name, group)                                                           \
    PROFD_TRACY_((PROFD_TRACY_IGNORE_(group), TracyFiberEnter(name)))
#define TracyFiberLeave PROFD_TRACY_(profd_fiber_leave(PROFD_TRACY_HERE_))
#endif

#define TracyNoop PROFD_TRACY_(::tracy::ProfilerAvailable())
#define TracyIsConnected PROFD_TRACY_EITHER_((profd_recording() != 0), false)
#define TracyIsStarted PROFD_TRACY_EITHER_(true, false)
#define TracySetProgramName(name) PROFD_TRACY_(::tracy::GetProfiler().SetProgramName(name);)
#define TracySourceCallbackRegister(callback, data)                                                \
    PROFD_TRACY_(::tracy::Profiler::SourceCallbackRegister(callback, data))
#define TracyParameterRegister(callback, data)                                                     \
    PROFD_TRACY_(::tracy::Profiler::ParameterRegister(callback, data))
#define TracyParameterSetup(index, name, type, value)                                              \
    PROFD_TRACY_(::tracy::Profiler::ParameterSetup(index, name, type, value))
#define TracyParamTypeInt 0
#define TracyParamTypeBool 1
#define TracyParamTypeTrigger 2

#endif
