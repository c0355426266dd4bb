/* TracyProfiler.hpp: the parts of tracy::Profiler that programs call without a macro. */
#ifndef PROFD_TRACY_PROFILER_HPP
#define PROFD_TRACY_PROFILER_HPP

#include "../common/profd_tracy_symbols.h"

/* Tracy's header brings these in, and programs lean on that. */
#include <assert.h>
#include <atomic>
#include <limits>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

namespace tracy {

using SourceLocationData = ___tracy_source_location_data;
using ParameterCallback = void (*)(void *data, uint32_t index, int32_t value);
using SourceContentsCallback = char *(*)(void *data, const char *file, size_t &size);

enum class PlotFormatType : uint8_t { Number, Memory, Percentage, Watt };
enum class MessageSeverity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal };

/* The same three overloads as Tracy's, so that the same arguments are accepted. */
PROFD_INLINE_ void profd_plot_(profd_site *site, const char *name, size_t length, int64_t value) {
    profd_tracy_plot_int(site, name, length, value);
}
PROFD_INLINE_ void profd_plot_(profd_site *site, const char *name, size_t length, double value) {
    profd_tracy_plot(site, name, length, value);
}
PROFD_INLINE_ void profd_plot_(profd_site *site, const char *name, size_t length, float value) {
    profd_tracy_plot(site, name, length, static_cast<double>(value));
}

PROFD_INLINE_ void profd_log_(profd_site *site, MessageSeverity severity, uint32_t color,
                              int32_t depth, size_t length, const char *text) {
    profd_message_with_stack(site, static_cast<int>(severity), color, text, length,
                             profd_tracy_stack_(depth));
}
PROFD_INLINE_ void profd_log_(profd_site *site, MessageSeverity severity, uint32_t color,
                              int32_t depth, const char *text) {
    profd_log_(site, severity, color, depth, PROFD_TO_NUL, text);
}

class Profiler {
  public:
    PROFD_INLINE_ bool IsConnected() const {
        return profd_recording() != 0;
    }
    PROFD_INLINE_ void SetProgramName(const char *name) {
        profd_messagef(nullptr, PROFD_INFO, 0, "program name: %s", name);
    }
    /* The daemon has every event as soon as it is written, so there is nothing to wait for. */
    PROFD_INLINE_ void RequestShutdown() {}
    PROFD_INLINE_ bool HasShutdownFinished() const {
        return true;
    }

    static PROFD_INLINE_ int64_t GetTime() {
        return ___tracy_get_time();
    }
    static PROFD_INLINE_ void SendFrameMark(const char *name) {
        ___tracy_emit_frame_mark(name);
    }
    template <typename Number> static PROFD_INLINE_ void PlotData(const char *name, Number value) {
        profd_plot_(nullptr, name, PROFD_TO_NUL, value);
    }
    static PROFD_INLINE_ void ConfigurePlot(const char *name, PlotFormatType format, bool, bool,
                                            uint32_t color) {
        profd_tracy_plot_config(nullptr, name, static_cast<int>(format), color);
    }
    static PROFD_INLINE_ void Message(const char *text, size_t length, int32_t depth) {
        ___tracy_emit_message(text, length, depth);
    }
    static PROFD_INLINE_ void Message(const char *text, int32_t depth) {
        ___tracy_emit_messageL(text, depth);
    }
    static PROFD_INLINE_ void MessageColor(const char *text, size_t length, uint32_t color,
                                           int32_t depth) {
        ___tracy_emit_messageC(text, length, color, depth);
    }
    static PROFD_INLINE_ void MessageColor(const char *text, uint32_t color, int32_t depth) {
        ___tracy_emit_messageLC(text, color, depth);
    }
    static PROFD_INLINE_ void MessageAppInfo(const char *text, size_t length) {
        ___tracy_emit_message_appinfo(text, length);
    }

    static PROFD_INLINE_ void SendFrameImage(const void *, uint16_t, uint16_t, uint8_t, bool) {}
    static PROFD_INLINE_ void SourceCallbackRegister(SourceContentsCallback, void *) {}
    static PROFD_INLINE_ void ParameterRegister(ParameterCallback, void *) {}
    static PROFD_INLINE_ void ParameterSetup(uint32_t, const char *, int, int32_t) {}
};

PROFD_INLINE_ Profiler &GetProfiler() {
    static Profiler profiler;
    return profiler;
}
PROFD_INLINE_ bool ProfilerAvailable() {
    return true;
}
PROFD_INLINE_ bool IsProfilerStarted() {
    return true;
}
PROFD_INLINE_ void StartupProfiler() {}
PROFD_INLINE_ void ShutdownProfiler() {}
PROFD_INLINE_ bool BeginSamplingProfiling() {
    return false;
}
PROFD_INLINE_ void EndSamplingProfiling() {}

} // namespace tracy

#endif
