/* TracyLock.hpp: wrappers that record a mutex, and contexts for programs that wrap their own. */
#ifndef PROFD_TRACY_LOCK_HPP
#define PROFD_TRACY_LOCK_HPP

#include "TracyProfiler.hpp"

#ifndef PROFD_CHECK_HEADERS_
#pragma GCC system_header
#endif

namespace tracy {

class LockableCtx {
  public:
    PROFD_INLINE_ LockableCtx(const SourceLocationData *location) {
        profd_tracy_lock_init(&lock_, location);
    }
    LockableCtx(const LockableCtx &) = delete;
    LockableCtx &operator=(const LockableCtx &) = delete;

    PROFD_INLINE_ bool BeforeLock() {
        return profd_tracy_lock_before(&lock_, 0) != 0;
    }
    PROFD_INLINE_ void AfterLock() {
        profd_tracy_lock_step(&lock_, PROFD_LOCK_ACQUIRED);
    }
    PROFD_INLINE_ void AfterUnlock() {
        profd_tracy_lock_released(&lock_, 0);
    }
    PROFD_INLINE_ void AfterTryLock(bool acquired) {
        profd_tracy_lock_tried(&lock_, 0, acquired);
    }
    PROFD_INLINE_ void Mark(const SourceLocationData *location) {
        ___tracy_mark_lockable_ctx(&lock_, location);
    }
    PROFD_INLINE_ void CustomName(const char *name, size_t length) {
        profd_tracy_lock_rename(&lock_, name, length);
    }

  protected:
    __tracy_lockable_context_data lock_;
};

class SharedLockableCtx : public LockableCtx {
  public:
    using LockableCtx::LockableCtx;

    PROFD_INLINE_ bool BeforeLockShared() {
        return profd_tracy_lock_before(&lock_, PROFD_LOCK_SHARED) != 0;
    }
    PROFD_INLINE_ void AfterLockShared() {
        profd_tracy_lock_step(&lock_, PROFD_LOCK_SHARED | PROFD_LOCK_ACQUIRED);
    }
    PROFD_INLINE_ void AfterUnlockShared() {
        profd_tracy_lock_released(&lock_, PROFD_LOCK_SHARED);
    }
    PROFD_INLINE_ void AfterTryLockShared(bool acquired) {
        profd_tracy_lock_tried(&lock_, PROFD_LOCK_SHARED, acquired);
    }
};

/* It tries the mutex first, so that only a real wait is recorded as one. */
template <typename Mutex> class Lockable {
  public:
    PROFD_INLINE_ Lockable(const SourceLocationData *location) {
        profd_tracy_lock_init(&lock_, location);
    }
    Lockable(const Lockable &) = delete;
    Lockable &operator=(const Lockable &) = delete;

    PROFD_INLINE_ void lock() {
        if (!try_first(mutex_, 0)) {
            record(PROFD_LOCK_WAITING);
            mutex_.lock();
        }
        record(PROFD_LOCK_ACQUIRED);
    }
    PROFD_INLINE_ bool try_lock() {
        return outcome(0, mutex_.try_lock());
    }
    /* The release is written first, so that no later holder's event can precede it. */
    PROFD_INLINE_ void unlock() {
        record(PROFD_LOCK_RELEASED);
        mutex_.unlock();
    }
    PROFD_INLINE_ void Mark(const SourceLocationData *location) {
        ___tracy_mark_lockable_ctx(&lock_, location);
    }
    PROFD_INLINE_ void CustomName(const char *name, size_t length) {
        profd_tracy_lock_rename(&lock_, name, length);
    }

  protected:
    /* Tracy accepts a mutex that cannot be tried. */
    template <typename Any>
    static PROFD_INLINE_ auto try_first(Any &mutex, int) -> decltype(!mutex.try_lock()) {
        return mutex.try_lock();
    }
    template <typename Any> static PROFD_INLINE_ bool try_first(Any &, long) {
        return false;
    }
    PROFD_INLINE_ void record(int step) {
        if (TRACY_CALLSTACK > 0 && (step & ~PROFD_LOCK_SHARED) != PROFD_LOCK_RELEASED)
            profd_tracy_lock_take(&lock_, step, TRACY_CALLSTACK);
        else
            profd_tracy_lock_step(&lock_, step);
    }
    PROFD_INLINE_ bool outcome(int mode, bool acquired) {
        record(mode | (acquired ? PROFD_LOCK_ACQUIRED : PROFD_LOCK_FAILED));
        return acquired;
    }

    /* This comes first, so that `record --locks` sees the inner mutex at another address. */
    __tracy_lockable_context_data lock_;
    Mutex mutex_;
};

template <typename Mutex> class SharedLockable : public Lockable<Mutex> {
  public:
    PROFD_INLINE_ SharedLockable(const SourceLocationData *location) : Lockable<Mutex>(location) {}

    PROFD_INLINE_ void lock_shared() {
        if (!try_first_shared(this->mutex_, 0)) {
            this->record(PROFD_LOCK_SHARED | PROFD_LOCK_WAITING);
            this->mutex_.lock_shared();
        }
        this->record(PROFD_LOCK_SHARED | PROFD_LOCK_ACQUIRED);
    }
    PROFD_INLINE_ bool try_lock_shared() {
        return this->outcome(PROFD_LOCK_SHARED, this->mutex_.try_lock_shared());
    }
    PROFD_INLINE_ void unlock_shared() {
        this->record(PROFD_LOCK_SHARED | PROFD_LOCK_RELEASED);
        this->mutex_.unlock_shared();
    }

  private:
    template <typename Any>
    static PROFD_INLINE_ auto try_first_shared(Any &mutex, int)
        -> decltype(!mutex.try_lock_shared()) {
        return mutex.try_lock_shared();
    }
    template <typename Any> static PROFD_INLINE_ bool try_first_shared(Any &, long) {
        return false;
    }
};

} // namespace tracy

#endif
