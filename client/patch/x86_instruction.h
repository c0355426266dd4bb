/* x86_instruction.h: what the patcher needs to know of one x86-64 instruction, from Zydis. */
#pragma once

#include <Zydis/Mnemonic.h>
#include <stdbool.h>
#include <stdint.h>

enum { RSP = 4, RBP = 5, NO_BASE = -1, RIP = -2 };

/* Where a number lies in an instruction. One of 0 bytes has the value 0. */
struct instruction_field {
    uint8_t offset, bytes;
    bool is_signed;
};

/* All that follows from the bytes before the displacement and the immediate. */
struct instruction_form {
    uint16_t mnemonic; /* a ZydisMnemonic */
    uint8_t length;
    /* The register to which the memory operand adds its displacement and nothing else, or NO_BASE.
     */
    int8_t base;
    int8_t condition; /* of a jcc, or -1 */
    bool has_memory_operand, is_direct_branch, has_64_bit_address;
    bool has_scaled_displacement; /* EVEX counts a short one in operands */
    struct instruction_field displacement, immediate;
};

struct instruction {
    uintptr_t at, next;
    struct instruction_form form;
};

/* Returns false if no valid instruction starts at @at and ends by @end. */
bool instruction_decode(struct instruction *instruction, uintptr_t at, uintptr_t end);
/* The same, but many times faster for a form that it has met before. It is not thread-safe. */
bool instruction_decode_cached(struct instruction *instruction, uintptr_t at, uintptr_t end);

static inline int64_t instruction_value(const struct instruction *instruction,
                                        struct instruction_field field) {
    const uint8_t *bytes = (const uint8_t *)instruction->at + field.offset;
    uint64_t value = field.is_signed && bytes[field.bytes - 1] & 0x80 ? UINT64_MAX : 0;
    for (unsigned i = field.bytes; i-- > 0;)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}
