/* TracySystem.hpp: threads. These need the library even without TRACY_ENABLE, as in Tracy. */
#ifndef PROFD_TRACY_SYSTEM_HPP
#define PROFD_TRACY_SYSTEM_HPP

#include "profd_tracy.h"

#include <stdlib.h>

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

namespace tracy {

PROFD_INLINE_ void SetThreadName(const char *name) {
    ___tracy_set_thread_name(name);
}
PROFD_INLINE_ void SetThreadNameWithHint(const char *name, int32_t) {
    ___tracy_set_thread_name(name);
}
PROFD_INLINE_ uint32_t GetThreadHandle() {
    return profd_tracy_thread_id();
}
PROFD_INLINE_ const char *GetEnvVar(const char *name) {
    return getenv(name);
}

} // namespace tracy

#endif
