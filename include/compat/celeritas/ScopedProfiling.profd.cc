// A back end for Celeritas's ScopedProfiling that records straight to profd. Compile it in place of
// the CUDA, HIP or Perfetto one, with the flags of `pkg-config profclient-celeritas`.
#include <cstdlib>
#include <string_view>

#include "corecel/sys/ScopedProfiling.hh"
#include "profd_celeritas.h"

namespace celeritas {

// Weak, so that Celeritas's own is used where that is linked too.
__attribute__((weak)) bool use_profiling() {
    static const bool enabled = [] {
        const char *value = std::getenv("CELER_ENABLE_PROFILING");
        return value && *value;
    }();
    return enabled;
}

void ScopedProfiling::activate(Input const &input) noexcept {
    profd_celeritas_push(input.name.data(), input.name.size(), input.color, input.payload,
                         input.category);
}

void ScopedProfiling::deactivate() noexcept {
    profd_celeritas_pop();
}

} // namespace celeritas
