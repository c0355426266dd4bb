// profd's definitions of the functions that CUSP's cusp/detail/profiler.h declares.
// -DPROFD_DISABLE leaves them empty, and then no library is needed.
#pragma once

#include "../../profd_cusp.h"

#ifdef PROFD_DISABLE
#define PROFD_CUSP_CALL_(call) static_cast<void>(sizeof((call, 0)))
#else
#define PROFD_CUSP_CALL_(call) call
#endif

// CUSP's own timers wait for the GPU, so that a scope includes the kernels that it launched.
#if defined(__CUDACC__) && !defined(PROFD_CUSP_NO_SYNC) && !defined(PROFD_DISABLE)
#define PROFD_CUSP_SYNC_() static_cast<void>(cudaDeviceSynchronize())
#else
#define PROFD_CUSP_SYNC_() static_cast<void>(0)
#endif

namespace cusp {
namespace detail {
namespace profiler {

inline void detect(int argc, const char *argv[]) {
    PROFD_CUSP_CALL_(profd_cusp_detect(argc, argv));
}

inline void detect(const char *commandLine) {
    detect(1, &commandLine);
}

inline void dump() {
    PROFD_CUSP_SYNC_();
    PROFD_CUSP_CALL_(profd_cusp_dump());
}

inline void enter(const char *name) {
    PROFD_CUSP_CALL_(profd_cusp_enter(name));
}

inline void exit() {
    PROFD_CUSP_SYNC_();
    PROFD_CUSP_CALL_(profd_cusp_exit());
}

inline void pause() {
    PROFD_CUSP_SYNC_();
    PROFD_CUSP_CALL_(profd_cusp_pause());
}

inline void unpause() {
    PROFD_CUSP_SYNC_();
    PROFD_CUSP_CALL_(profd_cusp_unpause());
}

inline void reset() {
    PROFD_CUSP_CALL_(profd_cusp_reset());
}

} // namespace profiler
} // namespace detail
} // namespace cusp

#undef PROFD_CUSP_CALL_
#undef PROFD_CUSP_SYNC_
