// Celeritas's own header where a test supplies it, and otherwise a class of the same shape.
#pragma once

#if __has_include(<celeritas_ScopedProfiling.hh>)
#include <celeritas_ScopedProfiling.hh>
#else
#include <cstdint>
#include <string_view>

namespace celeritas {

bool use_profiling();

class ScopedProfiling {
  public:
    struct Input {
        Input(std::string_view text) : name(text) {}
        std::string_view name;
        uint32_t color = 0, category = 0;
        int32_t payload = 0;
    };

    explicit ScopedProfiling(const Input &input) {
        if (use_profiling())
            activate(input);
    }
    ~ScopedProfiling() {
        if (use_profiling())
            deactivate();
    }

  private:
    void activate(const Input &input) noexcept;
    void deactivate() noexcept;
};

} // namespace celeritas
#endif
