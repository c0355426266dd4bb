#include "client/patch/code.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static uintptr_t page_start(uintptr_t address) {
    return address & -getauxval(AT_PAGESZ);
}

/* The kernel takes @hint only if the place is free. */
static void *map_within(uintptr_t hint, size_t bytes, uintptr_t lowest, uintptr_t highest) {
    void *memory = mmap((void *)page_start(hint), bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if ((uintptr_t)memory >= lowest && (uintptr_t)memory <= highest)
        return memory;
    munmap(memory, bytes);
    return NULL;
}

void *code_map_near(uintptr_t start, uintptr_t end, size_t bytes, uintptr_t reach) {
    enum { STEP = 1 << 20, LOWEST_ADDRESS = 1 << 16 };
    if (end - start + bytes >= reach)
        return NULL;
    uintptr_t lowest = end > reach + LOWEST_ADDRESS ? end - reach : LOWEST_ADDRESS;
    uintptr_t highest = start + reach - bytes;
    void *memory = NULL;
    for (uintptr_t gap = bytes; !memory && start >= lowest + gap; gap += STEP)
        memory = map_within(start - gap, bytes, lowest, highest);
    /* The heap grows upwards from a program's end, so begin as far from there as can be. */
    for (uintptr_t hint = highest; !memory && hint > end && hint > STEP; hint -= STEP)
        memory = map_within(hint, bytes, lowest, highest);
    return memory;
}

bool code_set_writable(uintptr_t start, uintptr_t end, bool writable) {
    if (!writable)
        __builtin___clear_cache((char *)start, (char *)end);
    return mprotect((void *)page_start(start), end - page_start(start),
                    PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
}

/* Keeps one thread from protecting a page that another is about to write. It is the holder's pid,
 * since after fork() the holder may be a thread that this process does not have. */
static _Atomic pid_t holder;

static void unlock(uint64_t blocked) {
    atomic_store(&holder, 0);
    syscall(SYS_futex, &holder, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof(blocked));
}

/* Blocks every signal, so that no handler or cancellation keeps the holder from unlocking. */
static bool lock(uint64_t *blocked) {
    pid_t self = getpid();
    for (pid_t seen = 0;; seen = 0) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, blocked,
                sizeof(*blocked));
        if (atomic_compare_exchange_strong(&holder, &seen, self))
            return true;
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, blocked, NULL, sizeof(*blocked));
        if (seen != self)
            return false;
        syscall(SYS_futex, &holder, FUTEX_WAIT_PRIVATE, self, NULL, NULL, 0);
    }
}

#if defined(__x86_64__)
/* The processor fetches aligned blocks of 16 bytes, and a store inside one is seen whole. */
static bool store(uintptr_t at, const void *bytes, size_t length) {
    uintptr_t word_at = at % 16 > 8 ? at - at % 8 : at;
    uint64_t word;
    if (at + length > word_at + sizeof(word))
        return false;
    memcpy(&word, (const void *)word_at, sizeof(word));
    memcpy((char *)&word + (at - word_at), bytes, length);
    __asm__ volatile("mov %0, (%1)" : : "r"(word), "r"(word_at) : "memory");
    return true;
}
#else
static bool store(uintptr_t at, const void *bytes, size_t length) {
    uint32_t word;
    if (length != sizeof(word))
        return false;
    memcpy(&word, bytes, sizeof(word));
    *(volatile uint32_t *)at = word;
    __builtin___clear_cache((char *)at, (char *)at + length);
    return true;
}
#endif

/* Has the kernel add 0 to a word, atomically, which fails on a read-only page. */
static bool is_writable(uintptr_t at) {
    static uint32_t nobody_waits;
    return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0, at - at % 4,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

bool code_replace(uintptr_t at, const void *expected, const void *bytes, size_t length) {
    uint64_t blocked;
    if (!lock(&blocked))
        return false;
    /* A page that the program has made writable itself must stay so. */
    bool was_writable = is_writable(at);
    bool is_replaced = false;
    if (was_writable || code_set_writable(at, at + 1, true)) {
        is_replaced = memcmp((const void *)at, expected, length) == 0 && store(at, bytes, length);
        if (!was_writable)
            code_set_writable(at, at + 1, false);
    }
    unlock(blocked);
    return is_replaced;
}

void code_edit_bytes(const struct code_edit *edits, size_t count) {
    uint64_t blocked;
    if (!lock(&blocked))
        return;
    for (const struct code_edit *edit = edits, *end = edits + count; edit < end;) {
        uintptr_t page = page_start(edit->at);
        bool was_writable = is_writable(page);
        if (!was_writable && !code_set_writable(page, page + 1, true))
            break;
        for (; edit < end && page_start(edit->at) == page; edit++)
            *(volatile uint8_t *)edit->at = edit->byte;
        if (!was_writable)
            code_set_writable(page, page + 1, false);
    }
    unlock(blocked);
}
