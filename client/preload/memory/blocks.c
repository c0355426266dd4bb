#include "blocks.h"

#include "proto/heap.h"
#include "proto/patching.h"

#include <profd/profd.h>

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

enum { MOVING_BITS = 10, MOVING_NAP_NS = 50000, MOVING_MAX_NAPS = 20000 };

static profd_site site = {.size = sizeof(site), .name = "malloc"};

THREAD_LOCAL unsigned allocator_depth;
THREAD_LOCAL size_t size_of_running_new = SIZE_MAX;
bool records_every_block, patcher_found_allocator;
static unsigned interval_bits;
static atomic_bool has_unseen_calls;

/* Only realloc()'s result tells whether it freed the old block, and by then another thread may have
 * been given that address. So the old address is listed here until its free is written, and the
 * other thread delays its allocation event until then. */
static _Atomic uintptr_t moving[1 << MOVING_BITS];

static _Atomic uintptr_t *moving_slot(uintptr_t address) {
    return &moving[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MOVING_BITS)];
}

static void moving_remove(uintptr_t address) {
    atomic_compare_exchange_strong(moving_slot(address), &address, 0);
}

/* Sleeps rather than spins, so that a thread of lower priority can finish, and gives up after
 * MOVING_MAX_NAPS. It uses syscall() because nanosleep() is a cancellation point. */
static __attribute__((cold)) void moving_await(uintptr_t address) {
    int saved_errno = errno;
    for (int naps = 0; naps < MOVING_MAX_NAPS && atomic_load(moving_slot(address)) == address;
         naps++)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = MOVING_NAP_NS}, NULL);
    moving_remove(address);
    errno = saved_errno;
}

static void moving_add(uintptr_t address) {
    for (uintptr_t other = 0;
         !atomic_compare_exchange_strong(moving_slot(address), &other, address); other = 0)
        moving_await(other);
}

static void moving_forget(void) {
    for (size_t i = 0; i < sizeof(moving) / sizeof(moving[0]); i++)
        if (atomic_load_explicit(&moving[i], memory_order_relaxed))
            atomic_store(&moving[i], 0);
}

static void mark_as_unseen(void) {
    static profd_site unseen = {.size = sizeof(unseen), .name = HEAP_UNSEEN_POOL};
    profd_alloc(&unseen, NULL, 0, (uintptr_t)&unseen, 0);
}

void blocks_report_unseen(const char *subject, const char *reason) {
    static profd_site said = {.size = sizeof(said), .name = PATCH_SUMMARY_SITE};
    if (atomic_exchange(&has_unseen_calls, true))
        return;
    profd_messagef(&said, PROFD_WARNING, 0, "%s: the allocator is not seen whole: %s", subject,
                   reason);
    mark_as_unseen();
}

static void start_child(void) {
    moving_forget();
    if (has_unseen_calls)
        mark_as_unseen();
}

/* A block may be allocated before libc has the environment. It is recorded, and kept in the set. */
static void choose_mode(void) {
    if (records_every_block || interval_bits || !environ)
        return;
    const char *interval = NULL;
    /* The program may have replaced getenv() by one that is not yet ready. */
    for (char **entry = environ; *entry && !interval; entry++)
        if (strncmp(*entry, HEAP_INTERVAL_VARIABLE "=", sizeof(HEAP_INTERVAL_VARIABLE)) == 0)
            interval = *entry + sizeof(HEAP_INTERVAL_VARIABLE);
    interval_bits = interval ? heap_interval_bits(interval) : 0;
    records_every_block = !interval_bits;
}

__attribute__((constructor)) static void start(void) {
    choose_mode();
    pthread_atfork(NULL, NULL, start_child);
}

static bool keep_in_set(uintptr_t address) {
    if (sampled_set_add(address))
        return true;
    blocks_report_unseen("sampling", "there is no room for more sampled blocks");
    return false;
}

void block_record(void *block, size_t size, const void *caller) {
    uintptr_t address = (uintptr_t)block;
    choose_mode();
    if ((interval_bits && !byte_sampler_restart(size, interval_bits)) ||
        (!records_every_block && !keep_in_set(address)))
        return;
    /* Acquire pairs with moving_remove(): the old block's free gets an earlier time than this
     * allocation. */
    if (atomic_load_explicit(moving_slot(address), memory_order_acquire) == address)
        moving_await(address);
    profd_alloc_sampled(&site, NULL, 0, address, size, profd_stack_take(PROFD_WHOLE_STACK, caller),
                        interval_bits);
}

void block_record_free(void *block) {
    if (records_every_block || sampled_set_remove((uintptr_t)block))
        profd_free(&site, NULL, 0, (uintptr_t)block);
}

bool block_move_begin(void *old) {
    if (!old || !is_the_programs_call() ||
        (!records_every_block && !sampled_set_remove((uintptr_t)old)))
        return false;
    moving_add((uintptr_t)old);
    return true;
}

void block_move_end(void *old, bool was_freed) {
    if (was_freed)
        profd_free(&site, NULL, 0, (uintptr_t)old);
    else if (!records_every_block)
        keep_in_set((uintptr_t)old);
    moving_remove((uintptr_t)old);
}
