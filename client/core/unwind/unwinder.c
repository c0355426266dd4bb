#include "client/core/unwind/unwinder.h"

#include "client/core/unwind/call_frame.h"
#include "client/core/unwind/unwind_tables.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>

/* A saved register must lie within these distances of the stack pointer. If assembly code has wrong
 * tables, the walk then ends instead of using some other value as an address. */
enum { RED_ZONE_BYTES = 128, LARGEST_FRAME_BYTES = 64 << 20 };

#if defined(__x86_64__)
static uintptr_t without_signature(uintptr_t address) {
    return address;
}

/* libc's tables describe the signal frame. */
static bool step_out_of_handler(struct call_frame *frame) {
    (void)frame;
    return false;
}

/* A linker may leave its PLT without tables. An entry there is one jump, which changes no register,
 * so the return address is on top of the stack. */
static bool step_out_of_plt(struct call_frame *frame) {
    struct dl_find_object object;
    if (_dl_find_object((void *)frame->pc, &object) != 0 ||
        memcmp((const void *)frame->pc, "\xff\x25", 2) != 0)
        return false;
    frame->pc = *(const uintptr_t *)frame->registers[STACK_REGISTER];
    frame->registers[STACK_REGISTER] += sizeof(uintptr_t);
    frame->was_interrupted = false;
    return true;
}
#else
static uintptr_t without_signature(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older processors ignore */
    return link;
}

/* The kernel's return from a handler has no full tables, and is known by its two instructions. */
static bool step_out_of_handler(struct call_frame *frame) {
    const uint32_t *code = (const uint32_t *)frame->pc;
    if (frame->pc % 4 || code[0] != 0xd2801168 || code[1] != 0xd4000001)
        return false;
    const ucontext_t *context =
        (const ucontext_t *)(frame->registers[STACK_REGISTER] + sizeof(siginfo_t));
    for (size_t i = 0; i < STACK_REGISTER; i++)
        frame->registers[i] = context->uc_mcontext.regs[i];
    frame->registers[STACK_REGISTER] = context->uc_mcontext.sp;
    frame->pc = context->uc_mcontext.pc;
    frame->was_interrupted = true;
    return true;
}

static bool step_out_of_plt(struct call_frame *frame) {
    (void)frame;
    return false;
}
#endif

/* Turns @frame into its caller's. Returns false if there is none, or it cannot be found. */
static bool step(struct call_frame *frame) {
    struct eh_function function;
    bool has_tables = unwind_tables_find(call_frame_address(frame), &function);
    if ((!has_tables || function.is_signal_frame) && !frame->was_interrupted &&
        step_out_of_handler(frame))
        return true;
    if (!has_tables && frame->was_interrupted)
        return step_out_of_plt(frame);
    uintptr_t top = frame->registers[STACK_REGISTER];
    struct eh_reader stack = {top - RED_ZONE_BYTES, top + LARGEST_FRAME_BYTES};
    /* The return stubs of patched functions keep the real addresses inside their own range. */
    if (!has_tables ||
        !call_frame_step(frame, &function, stack, (struct eh_reader){function.start, function.end}))
        return false;
    frame->pc = without_signature(frame->pc);
    return true;
}

__attribute__((noinline)) size_t unwinder_walk(uintptr_t *addresses, size_t most) {
    /* This saves the caller's other registers in this frame, where the first step finds them. */
    __builtin_unwind_init();
    struct call_frame frame = {.was_interrupted = true};
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %1; mov %%rsp, %2; lea 0(%%rip), %0"
#else
    __asm__ volatile("str x29, %1; mov %0, sp; str %0, %2; adr %0, ."
#endif
                     : "=&r"(frame.pc), "=m"(frame.registers[FRAME_REGISTER]),
                       "=m"(frame.registers[STACK_REGISTER]));
    size_t count = 0;
    if (!step(&frame))
        return 0;
    /* One step more than is kept, since the last address may turn out to be a return stub's. */
    for (struct call_frame inner = frame; step(&frame); inner = frame) {
        /* A frame that has made a call but takes no stack is a patched function's return stub. */
        if (count && !inner.was_interrupted &&
            inner.registers[STACK_REGISTER] == frame.registers[STACK_REGISTER])
            count--;
        if (count == most)
            break;
        /* The symbol lookup subtracts 1 from a return address, to land inside the call. An
         * interrupted frame's pc is exact, so add 1 to cancel that. */
        addresses[count++] = frame.pc + frame.was_interrupted;
    }
    return count;
}
