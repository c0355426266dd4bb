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
 * and @code alone. Returns false if there is no caller, or the instructions make no sense. */
bool call_frame_step(struct call_frame *frame, const struct eh_function *function,
                     struct eh_reader stack, struct eh_reader code);

/* How a function's frame stands, for the code before @end. The CFA is the caller's stack pointer.
 */
struct call_frame_row {
    uintptr_t end;
    uint64_t cfa_register; /* REGISTERS if an expression gives the CFA */
    int32_t cfa_offset;
    bool has_usual_return; /* the return address is saved on the stack, or is where the call put it
                            */
};

/* Visits the rows of @function in order. Returns false if its instructions make no sense. */
bool call_frame_list_rows(const struct eh_function *function,
                          void (*visit)(void *data, const struct call_frame_row *row), void *data);
