/* profd.hpp: RAII zones, spans and pauses, and a wrapper that records a mutex. It needs C++11, and
 * includes no standard C++ header, so that it is cheap to compile. docs/api.md is the manual. */
#ifndef PROFD_PROFD_HPP
#define PROFD_PROFD_HPP

#include "profd.h"

#if __INCLUDE_LEVEL__ && !defined(PROFD_CHECK_HEADERS_)
#pragma GCC system_header
#endif

#ifndef PROFD_DISABLE
#define PROFD_VARIANT_ enabled
/* A lambda, since a mutex is often declared outside any function. From C++17 it is a constant, so a
 * global mutex is ready before any constructor runs. */
// clang-format off
#define PROFD_LOCK_SITE(name)                                                                      \
    static_cast<::profd::lock_site>([]() __attribute__((no_instrument_function)) -> profd_site * { \
        PROFD_REQUIRE_CONSTANT_(name, nullptr, 0)                                                  \
        static profd_site profd_site_ = {                                                          \
            0, sizeof(profd_site), __LINE__, name, nullptr, __FILE__, nullptr, nullptr, 0, 0};     \
        return &profd_site_;                                                                       \
    })
// clang-format on
#else
#define PROFD_VARIANT_ disabled
#define PROFD_LOCK_SITE(name) (PROFD_SKIP_(name), static_cast<::profd::lock_site>(nullptr))
#endif

namespace profd {

using lock_site = profd_site *(*)();

/* Files built with and without PROFD_DISABLE must not share these classes' symbols. */
inline namespace PROFD_VARIANT_ {

/* What zones and spans have in common. For attributes, pass handle() to PROFD_ATTR. */
template <typename Owner> class annotated_ {
  public:
    PROFD_INLINE_ Owner &text(const char *bytes, size_t length = PROFD_TO_NUL) noexcept {
        profd_zone_text(owner().handle(), bytes, length);
        return owner();
    }
    /* For std::string, std::string_view and their like; an empty view may hold a null pointer. */
    template <typename String>
    PROFD_INLINE_ auto text(const String &string) -> decltype(text(string.data(), string.size())) {
        if (owner().handle())
            text(string.size() ? string.data() : "", string.size());
        return owner();
    }
    template <typename Integer> PROFD_INLINE_ Owner &value(const Integer &number) noexcept {
        PROFD_VALUE(owner().handle(), number);
        return owner();
    }

  private:
    PROFD_INLINE_ Owner &owner() noexcept {
        return static_cast<Owner &>(*this);
    }
};

/* Owns a zone: scoped_zone zone{PROFD_BEGIN("parse")}; */
class scoped_zone : public annotated_<scoped_zone> {
  public:
    PROFD_INLINE_ explicit scoped_zone(profd_zone zone = 0) noexcept : zone_(zone) {}
    PROFD_INLINE_ scoped_zone(scoped_zone &&other) noexcept : zone_(other.release()) {}
    /* There is no assignment: the new zone would begin inside the old, and be abandoned by it. */
    scoped_zone &operator=(scoped_zone &&) = delete;
    PROFD_INLINE_ ~scoped_zone() {
        end();
    }

    PROFD_INLINE_ void end() noexcept {
        PROFD_END(zone_);
        zone_ = 0;
    }
    PROFD_INLINE_ profd_zone handle() const noexcept {
        return zone_;
    }
    PROFD_INLINE_ profd_zone release() noexcept {
        profd_zone zone = zone_;
        zone_ = 0;
        return zone;
    }

    PROFD_INLINE_ scoped_zone &color(uint32_t rgb) noexcept {
        PROFD_COLOR(zone_, rgb);
        return *this;
    }
    PROFD_INLINE_ scoped_zone &stack(int depth = 16) noexcept {
        PROFD_STACK(zone_, depth);
        return *this;
    }

  private:
    profd_zone zone_;
};

/* Owns a span, and may be moved to another thread: scoped_span span{PROFD_SPAN_BEGIN("job")}; */
class scoped_span : public annotated_<scoped_span> {
  public:
    PROFD_INLINE_ explicit scoped_span(profd_span span = 0) noexcept : span_(span) {}
    PROFD_INLINE_ scoped_span(scoped_span &&other) noexcept : span_(other.release()) {}
    PROFD_INLINE_ scoped_span &operator=(scoped_span &&other) noexcept {
        profd_span taken = other.release();
        end();
        span_ = taken;
        return *this;
    }
    PROFD_INLINE_ ~scoped_span() {
        end();
    }

    PROFD_INLINE_ void end() noexcept {
        if (span_)
            PROFD_SPAN_END(span_);
        span_ = 0;
    }
    PROFD_INLINE_ profd_span handle() const noexcept {
        return span_;
    }
    PROFD_INLINE_ profd_span release() noexcept {
        profd_span span = span_;
        span_ = 0;
        return span;
    }

  private:
    profd_span span_;
};

/* Pauses the enclosing zones for as long as it lives: scoped_pause paused{PROFD_HERE()}; */
class scoped_pause {
  public:
    PROFD_INLINE_ explicit scoped_pause(profd_site *site = nullptr) noexcept : site_(site) {
        profd_pause(site_);
    }
    scoped_pause(const scoped_pause &) = delete;
    scoped_pause &operator=(const scoped_pause &) = delete;
    PROFD_INLINE_ ~scoped_pause() {
        profd_resume(site_);
    }

  private:
    profd_site *site_;
};

/* Stands in for any standard mutex: lockable<std::mutex> lock{PROFD_LOCK_SITE("queue")};
 * A member compiles only if it is used, so @Mutex needs just those that the program calls. */
template <typename Mutex> class lockable {
  public:
#ifndef PROFD_DISABLE
    PROFD_INLINE_ constexpr lockable() : site_(unnamed), name_(nullptr), mutex_() {}
    /* @name, if given, replaces the site's, and must outlive the mutex. */
    PROFD_INLINE_ constexpr explicit lockable(lock_site site, const char *name = nullptr)
        : site_(site), name_(name), mutex_() {}
#else
    PROFD_INLINE_ constexpr lockable() : mutex_() {}
    PROFD_INLINE_ constexpr explicit lockable(lock_site, const char * = nullptr) : mutex_() {}
#endif
    lockable(const lockable &) = delete;
    lockable &operator=(const lockable &) = delete;

    PROFD_INLINE_ void lock() {
        attempt taking(*this, 0);
        if (!taking.first(records && mutex_.try_lock()))
            mutex_.lock();
        taking.last(true);
    }
    PROFD_INLINE_ bool try_lock() {
        return attempt(*this, 0).last(mutex_.try_lock());
    }
    template <typename Duration> PROFD_INLINE_ bool try_lock_for(const Duration &duration) {
        attempt taking(*this, 0);
        return taking.last(taking.first(records && mutex_.try_lock(), PROFD_LOCK_TIMED) ||
                           mutex_.try_lock_for(duration));
    }
    template <typename Time> PROFD_INLINE_ bool try_lock_until(const Time &deadline) {
        attempt taking(*this, 0);
        return taking.last(taking.first(records && mutex_.try_lock(), PROFD_LOCK_TIMED) ||
                           mutex_.try_lock_until(deadline));
    }
    /* The release is written first, so that no later holder's event can precede it. */
    PROFD_INLINE_ void unlock() {
        record(PROFD_LOCK_RELEASED);
        mutex_.unlock();
    }

    PROFD_INLINE_ void lock_shared() {
        attempt taking(*this, PROFD_LOCK_SHARED);
        if (!taking.first(records && mutex_.try_lock_shared()))
            mutex_.lock_shared();
        taking.last(true);
    }
    PROFD_INLINE_ bool try_lock_shared() {
        return attempt(*this, PROFD_LOCK_SHARED).last(mutex_.try_lock_shared());
    }
    template <typename Duration> PROFD_INLINE_ bool try_lock_shared_for(const Duration &duration) {
        attempt taking(*this, PROFD_LOCK_SHARED);
        return taking.last(taking.first(records && mutex_.try_lock_shared(), PROFD_LOCK_TIMED) ||
                           mutex_.try_lock_shared_for(duration));
    }
    template <typename Time> PROFD_INLINE_ bool try_lock_shared_until(const Time &deadline) {
        attempt taking(*this, PROFD_LOCK_SHARED);
        return taking.last(taking.first(records && mutex_.try_lock_shared(), PROFD_LOCK_TIMED) ||
                           mutex_.try_lock_shared_until(deadline));
    }
    PROFD_INLINE_ void unlock_shared() {
        record(PROFD_LOCK_RELEASED | PROFD_LOCK_SHARED);
        mutex_.unlock_shared();
    }

    /* Operations on the returned mutex are not recorded. */
    PROFD_INLINE_ Mutex &native() noexcept {
        return mutex_;
    }

  private:
    /* The destructor writes the outcome, so that an exception ends a wait too. */
    class attempt {
      public:
        PROFD_INLINE_ attempt(const lockable &owner, int mode) noexcept
            : owner_(owner), mode_(mode) {}
        attempt(const attempt &) = delete;
        attempt &operator=(const attempt &) = delete;
        PROFD_INLINE_ ~attempt() {
            owner_.record(mode_ | (acquired_ ? PROFD_LOCK_ACQUIRED : PROFD_LOCK_FAILED));
        }
        PROFD_INLINE_ bool first(bool acquired, int timed = 0) const noexcept {
            if (!acquired)
                owner_.record(mode_ | timed | PROFD_LOCK_WAITING);
            return acquired;
        }
        PROFD_INLINE_ bool last(bool acquired) noexcept {
            return acquired_ = acquired;
        }

      private:
        const lockable &owner_;
        int mode_;
        bool acquired_ = false;
    };

#ifndef PROFD_DISABLE
    static constexpr bool records = true;

    __attribute__((no_instrument_function)) static profd_site *unnamed() {
        static profd_site site = {
            0, sizeof(profd_site), 0, "mutex", nullptr, nullptr, nullptr, nullptr, 0, 0};
        return &site;
    }
    /* Before C++17, a constructor in another file may lock a global that is still all zeroes. */
    PROFD_INLINE_ void record(int step) const noexcept {
        profd_lock(site_ ? site_() : unnamed(), name_, PROFD_TO_NUL, PROFD_ADDRESS_(this), step);
    }

    /* These members come first, so that the inner mutex has a different address from the lockable.
     * `record --locks` then sees two locks. */
    lock_site site_;
    const char *name_;
#else
    static constexpr bool records = false;

    PROFD_INLINE_ void record(int) const noexcept {}
#endif
    Mutex mutex_;
};

} // namespace PROFD_VARIANT_
} // namespace profd

#endif
