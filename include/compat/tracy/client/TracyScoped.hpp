/* TracyScoped.hpp: the variable that a zone macro declares. */
#ifndef PROFD_TRACY_SCOPED_HPP
#define PROFD_TRACY_SCOPED_HPP

#include "TracyProfiler.hpp"

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

namespace tracy {

class ScopedZone {
  public:
    /* The macros hold a site of their own, and begin the zone as profd's macros do. */
    struct Adopted {
        profd_zone zone;
    };
    PROFD_INLINE_ explicit ScopedZone(Adopted adopted) : zone_(adopted.zone) {}
    PROFD_INLINE_ ScopedZone(profd_site *site, const char *name, uint32_t color, int32_t depth,
                             bool active)
        : zone_(profd_tracy_with_stack_(
              active ? profd_zone_begin_named(site, name, PROFD_TO_NUL) : 0, depth)) {
        if (color)
            Color(color);
    }

    /* Up to 0.11 the second argument may be `active`; from 0.12 it is always the depth. */
    PROFD_INLINE_ ScopedZone(const SourceLocationData *location, bool active = true)
        : ScopedZone(location, 0, active) {}
    template <typename Depth>
    PROFD_INLINE_ ScopedZone(const SourceLocationData *location, Depth depth, bool active = true)
        : zone_(profd_tracy_with_stack_(active ? profd_tracy_begin(location) : 0,
                                        static_cast<int>(depth))) {}

    PROFD_INLINE_ ScopedZone(uint32_t line, const char *file, size_t file_length,
                             const char *function, size_t function_length, const char *name,
                             size_t name_length, uint32_t color, int32_t depth = -1,
                             bool active = true)
        : zone_(active && profd_recording()
                    ? profd_tracy_begin_allocated(
                          ___tracy_alloc_srcloc_name(line, file, file_length, function,
                                                     function_length, name, name_length, color))
                    : 0) {
        profd_tracy_with_stack_(zone_, depth);
    }
    PROFD_INLINE_ ScopedZone(uint32_t line, const char *file, size_t file_length,
                             const char *function, size_t function_length, const char *name,
                             size_t name_length, int32_t depth, bool active = true)
        : ScopedZone(line, file, file_length, function, function_length, name, name_length, 0U,
                     depth, active) {}
    PROFD_INLINE_ ScopedZone(uint32_t line, const char *file, size_t file_length,
                             const char *function, size_t function_length, const char *name,
                             size_t name_length, bool active = true)
        : ScopedZone(line, file, file_length, function, function_length, name, name_length, 0U, 0,
                     active) {}

    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;
    PROFD_INLINE_ ~ScopedZone() {
        PROFD_END(zone_);
    }

    PROFD_INLINE_ void Text(const char *text, size_t length) {
        profd_zone_text(zone_, length ? text : "", length);
    }
    PROFD_INLINE_ void Name(const char *text, size_t length) {
        if (length)
            profd_zone_rename(zone_, text, length);
    }
    PROFD_INLINE_ void Color(uint32_t color) {
        profd_zone_color(zone_, color);
    }
    PROFD_INLINE_ void Value(uint64_t value) {
        PROFD_VALUE(zone_, value);
    }
    PROFD_INLINE_ bool IsActive() const {
        return zone_ != 0;
    }

    __attribute__((format(printf, 2, 3), no_instrument_function)) void TextFmt(const char *format,
                                                                               ...) {
        va_list arguments;
        va_start(arguments, format);
        profd_tracy_zone_format(zone_, 0, format, arguments);
        va_end(arguments);
    }
    __attribute__((format(printf, 2, 3), no_instrument_function)) void NameFmt(const char *format,
                                                                               ...) {
        va_list arguments;
        va_start(arguments, format);
        profd_tracy_zone_format(zone_, 1, format, arguments);
        va_end(arguments);
    }

  private:
    const profd_zone zone_;
};

} // namespace tracy

#endif
