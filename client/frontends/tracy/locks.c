/* Locks. Tracy's calls come before and after the real ones, and cannot tell whether a lock blocks.
 * So a thread counts as waiting if another thread holds the lock or is asking for it. */
#include "sites.h"

#include <stdlib.h>

static int32_t *count_of(TracyCLockCtx lock, int mode) {
    return mode & PROFD_LOCK_SHARED ? &lock->readers : &lock->writers;
}

void profd_tracy_lock_init(TracyCLockCtx lock,
                           const struct ___tracy_source_location_data *location) {
    *lock = (struct __tracy_lockable_context_data){.site = location ? sites_find_location(location)
                                                                    : NULL};
}

void profd_tracy_lock_rename(TracyCLockCtx lock, const char *name, size_t length) {
    if (!lock || !length)
        return;
    struct site_texts texts = site_texts_of(__atomic_load_n(&lock->site, __ATOMIC_ACQUIRE));
    texts.name = (struct slice){name, length};
    profd_site *site = sites_find_texts(&texts);
    /* Release pairs with the acquires here and below: a thread that sees the site sees its
     * strings. */
    if (site)
        __atomic_store_n(&lock->site, site, __ATOMIC_RELEASE);
}

static void record(TracyCLockCtx lock, int step, profd_stack stack) {
    if (!lock)
        return;
    profd_site *site = __atomic_load_n(&lock->site, __ATOMIC_ACQUIRE);
    profd_lock_with_stack(site, site ? NULL : "lock", PROFD_TO_NUL, (uintptr_t)lock, step, stack);
}

void profd_tracy_lock_step(TracyCLockCtx lock, int step) {
    record(lock, step, 0);
}

void profd_tracy_lock_take(TracyCLockCtx lock, int step, int depth) {
    record(lock, step, CALLERS_STACK(depth));
}

void profd_tracy_lock_mark(TracyCLockCtx lock, profd_site *site) {
    if (lock)
        profd_lock(site, NULL, 0, (uintptr_t)lock, PROFD_LOCK_MARK);
}

int32_t profd_tracy_lock_before(TracyCLockCtx lock, int mode) {
    if (!lock)
        return 0;
    int32_t peers = __atomic_fetch_add(count_of(lock, mode), 1, __ATOMIC_SEQ_CST);
    int32_t others = __atomic_load_n(count_of(lock, mode ^ PROFD_LOCK_SHARED), __ATOMIC_SEQ_CST);
    if (others > 0 || (peers > 0 && !(mode & PROFD_LOCK_SHARED)))
        profd_tracy_lock_step(lock, mode | PROFD_LOCK_WAITING);
    return 1;
}

void profd_tracy_lock_tried(TracyCLockCtx lock, int mode, int acquired) {
    if (lock && acquired)
        __atomic_fetch_add(count_of(lock, mode), 1, __ATOMIC_SEQ_CST);
    profd_tracy_lock_step(lock, mode | (acquired ? PROFD_LOCK_ACQUIRED : PROFD_LOCK_FAILED));
}

void profd_tracy_lock_released(TracyCLockCtx lock, int mode) {
    if (lock)
        __atomic_fetch_sub(count_of(lock, mode), 1, __ATOMIC_SEQ_CST);
    profd_tracy_lock_step(lock, mode | PROFD_LOCK_RELEASED);
}

TracyCLockCtx ___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location) {
    TracyCLockCtx lock = malloc(sizeof(*lock));
    if (lock)
        profd_tracy_lock_init(lock, location);
    return lock;
}

void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock) {
    free(lock);
}

int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock) {
    return profd_tracy_lock_before(lock, 0);
}

void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock) {
    profd_tracy_lock_step(lock, PROFD_LOCK_ACQUIRED);
}

void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock) {
    profd_tracy_lock_released(lock, 0);
}

void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired) {
    profd_tracy_lock_tried(lock, 0, acquired);
}

void ___tracy_mark_lockable_ctx(TracyCLockCtx lock,
                                const struct ___tracy_source_location_data *location) {
    if (location)
        profd_tracy_lock_mark(lock, sites_find_location(location));
}

void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name, size_t length) {
    profd_tracy_lock_rename(lock, name, length);
}
