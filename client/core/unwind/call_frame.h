/* call_frame.h: finding the caller's registers, by a function's DWARF call frame instructions. */
#pragma once

#include "client/core/unwind/eh_frame.h"

/* DWARF's numbers. Vector registers, which come later, play no part in finding a caller. */
#if defined(__x86_64__)
enum { FRAME_REGISTER = 6, STACK_REGISTER = 7, RETURN_REGISTER = 16, REGISTERS = 17 };
#else
enum { FRAME_REGISTER = 29, RETURN_REGISTER = 30, STACK_REGISTER = 31, REGISTERS = 32 };
#endif

struct call_frame {
    uintptr_t registers[REGISTERS];
    uintptr_t pc;
    bool was_interrupted; /* pc is the next instruction to run, and no return address */
    /* Only the three registers that are named above have their true values. */
    bool has_only_pointers;
};

/* The rules of most functions come down to this. Offsets are from the CFA, which is the caller's
 * stack pointer. */
struct simple_rule {
    enum { RULE_OUTERMOST, RULE_FROM_SP, RULE_FROM_FP, RULE_RETURN_STUB, RULE_NOT_SIMPLE } kind;
    int32_t cfa_offset, return_offset;
    int32_t fp_offset; /* 0 if the frame pointer is unchanged */
};

/* An address inside the frame's function, even if a call is that function's last instruction. */
static inline uintptr_t call_frame_address(const struct call_frame *frame) {
    return frame->pc - !frame->was_interrupted;
}

/* Turns @frame, which is in @function, into its caller's. It reads saved registers from @stack
 * and @code alone. Returns false if there is no caller, or the instructions make no sense.
 * Either way it fills in @simple. */
bool call_frame_step(struct call_frame *frame, const struct eh_function *function,
                     struct eh_reader stack, struct eh_reader code, struct simple_rule *simple);

/* How a function's frame stands, for the code before @end. */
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
