/* call_frame.h: finding the caller's registers, by a function's DWARF call frame instructions. */
#pragma once

#include "client/core/unwind/eh_frame.h"

/* DWARF's numbers. Vector registers, which come later, play no part in finding a caller. */
#if defined(__x86_64__)
enum { FRAME_REGISTER = 6, STACK_REGISTER = 7, REGISTERS = 17 };
#else
enum { FRAME_REGISTER = 29, STACK_REGISTER = 31, REGISTERS = 32 };
#endif

struct call_frame {
    uintptr_t registers[REGISTERS];
    uintptr_t pc;
    bool was_interrupted; /* pc is the next instruction to run, and no return address */
};

/* An address inside the frame's function, even if a call is that function's last instruction. */
static inline uintptr_t call_frame_address(const struct call_frame *frame) {
    return frame->pc - !frame->was_interrupted;
}

/* Turns @frame, which is in @function, into its caller's. It reads saved registers from @stack
 * alone. Returns false if there is no caller, or the instructions make no sense. */
bool call_frame_step(struct call_frame *frame, const struct eh_function *function,
                     struct eh_reader stack);
