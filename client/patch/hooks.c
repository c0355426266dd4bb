#include "client/patch/hooks.h"

#include "client/patch/code.h"
#include "client/patch/module.h"
#include "client/patch/return_stubs.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

struct vector_state vector_state;

/* The most stack that hook_enter() or hook_leave() takes, with the vector registers. */
enum { HOOK_STACK_BYTES = 8 << 10 };

/* The end of this thread's signal stack, where the hooks have no room. A stack of SIGSTKSZ bytes is
 * usual, and often has no guard page. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    uintptr_t start, bytes;
} stack_end;
static atomic_bool has_lacked_stack;

__attribute__((visibility("default"))) int sigaltstack(const stack_t *ss, stack_t *oss) {
    if (syscall(SYS_sigaltstack, ss, oss) != 0)
        return -1;
    stack_t now; /* @oss may have overwritten @ss */
    if (ss && syscall(SYS_sigaltstack, NULL, &now) == 0) {
        stack_end.start = (uintptr_t)now.ss_sp;
        stack_end.bytes = now.ss_size < HOOK_STACK_BYTES ? now.ss_size : HOOK_STACK_BYTES;
    }
    return 0;
}

__attribute__((destructor)) static void report_lack_of_stack(void) {
    if (atomic_load(&has_lacked_stack))
        report_warning(program_invocation_short_name,
                       "some calls were not traced, since their signal stack had under 8 KiB left");
}

/* After a tail call the return address is a stub's already, and that stub ends both zones. */
enum hook_result hook_try_enter(struct patch *patch, uintptr_t *return_address, uintptr_t frame) {
    if (atomic_load_explicit(&patch->is_dropped, memory_order_relaxed))
        return HOOK_SAME_RETURN;
    if ((uintptr_t)return_address - stack_end.start < stack_end.bytes) {
        atomic_store_explicit(&has_lacked_stack, true, memory_order_relaxed);
        return HOOK_SAME_RETURN;
    }
    bool is_tail = return_stubs_hold(*return_address);
    uintptr_t stub = is_tail ? *return_address : return_stubs_find(*return_address);
    if (!stub)
        return HOOK_NEEDS_VECTORS;
    int result = profd_call_try_begin(&patch->function, frame, is_tail);
    if (result != PROFD_CALL_BEGUN)
        return result == PROFD_CALL_SKIPPED ? HOOK_SAME_RETURN : HOOK_NEEDS_VECTORS;
    *return_address = stub;
    return is_tail ? HOOK_SAME_RETURN : HOOK_NEW_RETURN;
}

enum hook_result hook_enter(struct patch *patch, uintptr_t *return_address, uintptr_t frame) {
    int saved_errno = errno;
    bool is_tail = return_stubs_hold(*return_address);
    uintptr_t stub = is_tail ? *return_address : return_stubs_add(*return_address);
    int result = profd_call_begin(&patch->function, frame, is_tail);
    /* If the code cannot be restored, is_dropped still keeps later calls cheap. */
    if (result == PROFD_CALL_DROPPED && !atomic_exchange(&patch->is_dropped, true))
        code_replace(patch->at, patch->jump, patch->original, JUMP_BYTES);
    if (result == PROFD_CALL_BEGUN && stub)
        *return_address = stub;
    else if (result == PROFD_CALL_BEGUN)
        profd_call_end(frame, PROFD_CALL_UNTIMED);
    errno = saved_errno;
    return result == PROFD_CALL_BEGUN && stub && !is_tail ? HOOK_NEW_RETURN : HOOK_SAME_RETURN;
}

bool hook_try_leave(uintptr_t frame) {
    return profd_call_try_end(frame);
}

void hook_leave(uintptr_t frame) {
    profd_call_end(frame, PROFD_CALL_RETURNED);
}

#if defined(__x86_64__)
bool hooks_prepare(void) {
    /* x87, SSE, AVX, AVX-512 and APX. Neither the client nor libc touches the other parts. */
    enum { WANTED_PARTS = 0x800e7, LEGACY_BYTES = 512, HEADER_BYTES = 64, XSAVE_LEAF = 0xd };
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    vector_state.bytes = LEGACY_BYTES + HEADER_BYTES;
    if (c & bit_OSXSAVE) {
        __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        vector_state.parts = a & WANTED_PARTS;
    }
    for (unsigned part = 2; part < 32; part++) {
        if (!(vector_state.parts >> part & 1))
            continue;
        __cpuid_count(XSAVE_LEAF, part, a, b, c, d);
        vector_state.bytes = a + b > vector_state.bytes ? a + b : vector_state.bytes;
    }
    uintptr_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack)); /* a no-op without a shadow stack */
    return !shadow_stack;
}
#else
bool hooks_prepare(void) {
    enum { GET_SHADOW_STACK_STATUS = 74 };
    unsigned long status = 0;
    vector_state.parts = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
    return prctl(GET_SHADOW_STACK_STATUS, &status, 0, 0, 0) != 0 || !(status & 1);
}
#endif
