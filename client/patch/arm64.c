/* The first no-op of a patchable entry becomes a branch. Only an allocator's functions,
 * which have none, get an instruction moved. */
#include "client/patch/machine.h"

#include <string.h>

#define NOP 0xd503201fU
#define SIGN_RETURN 0xd503233fU         /* paciasp */
#define AUTHENTICATE_RETURN 0xd50323bfU /* autiasp */
#define STRIP_SIGNATURE 0xd50320ffU     /* xpaclri */

static uint32_t instruction_at(uintptr_t address) {
    return *(const uint32_t *)address;
}

/* The signed field of @width bits at @shift. */
static intptr_t field(uint32_t instruction, unsigned shift, unsigned width) {
    return (int32_t)(instruction << (32 - shift - width)) >> (32 - width);
}

static uintptr_t after_landing_pad(uintptr_t at, uintptr_t end) {
    return at + 4 <= end && (instruction_at(at) & ~0xc0U) == 0xd503241f ? at + 4 : at;
}

uintptr_t machine_skip_entry(uintptr_t address, uintptr_t end) {
    address = after_landing_pad(address, end);
    while (address + 4 <= end && instruction_at(address) == NOP)
        address += 4;
    return address;
}

bool machine_has_patchable_entry(const struct function *function) {
    uintptr_t at = after_landing_pad(function->start, function->end);
    return machine_skip_entry(at, function->end) >= at + 8;
}

static bool is_page_address(uint32_t instruction) {
    return (instruction & 0x9f000000) == 0x90000000;
}

/* For an adrp at @at, followed by an ldr from that page, returns the address that is loaded. */
static uintptr_t loaded_slot(uintptr_t at) {
    uint32_t page = instruction_at(at), load = instruction_at(at + 4);
    if (!is_page_address(page) || (load & 0xffc00000) != 0xf9400000)
        return 0;
    return (at & -4096UL) + (uintptr_t)(field(page, 5, 19) * 4 + (page >> 29 & 3)) * 4096 +
           (load >> 10 & 0xfff) * 8;
}

uintptr_t machine_plt_slot(const struct module *module, uintptr_t address) {
    if (module_readable_bytes(module, address) < 12)
        return 0;
    uintptr_t at = after_landing_pad(address, address + 4);
    return (instruction_at(at + 4) & 0x3ff) == (16 << 5 | 17) ? loaded_slot(at)
                                                              : 0; /* x17, [x16] */
}

/* The target of b, b.cond, cbz, cbnz, tbz or tbnz; 0 for any other instruction. */
static uintptr_t jump_target(uintptr_t at) {
    uint32_t instruction = instruction_at(at);
    if ((instruction & 0xfc000000) == 0x14000000)
        return at + (uintptr_t)field(instruction, 0, 26) * 4;
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
        return at + (uintptr_t)field(instruction, 5, 19) * 4;
    if ((instruction & 0x7e000000) == 0x36000000)
        return at + (uintptr_t)field(instruction, 5, 14) * 4;
    return 0;
}

/* Both compilers strip the signature in __builtin_return_address(). A move from x30 is its older
 * form, unless the compiler has saved x30 and uses it for something else. */
static bool reads_return_address(uint32_t instruction, const struct call_frame_row *row) {
    return instruction == STRIP_SIGNATURE || (instruction & ~0x1fU) == 0xdac143e0 ||
           ((instruction & ~0x1fU) == 0xaa1e03e0 && row_is_as_at_entry(row));
}

void machine_scan(struct code_scan *scan, const struct call_frame_row *row) {
    struct function *function = scan->function;
    for (; scan->at < row->end && scan->at + 4 <= function->end; scan->at += 4) {
        function->uses_return_address |= reads_return_address(instruction_at(scan->at), row);
        if (jump_target(scan->at))
            scan_add_jump(scan->module, function, jump_target(scan->at), !row_is_as_at_entry(row));
        /* With -fno-plt, the slot is loaded some way before the tail call. */
        else if (scan->at + 8 <= function->end)
            scan_add_slot_jump(scan->module, function, loaded_slot(scan->at));
    }
}

/* Of those that depend on their own address, only jumps and adrp are handled. */
static bool can_move(uint32_t instruction) {
    return (instruction & 0xfc000000) != 0x94000000 && /* bl */
           (instruction & 0xfe000000) != 0xd6000000 && /* br, blr, ret */
           (instruction & 0x9f000000) != 0x10000000 && /* adr */
           (instruction & 0x3b000000) != 0x18000000 && /* ldr of a literal */
           instruction != (SIGN_RETURN | 0x40);        /* pacibsp */
}

enum refusal machine_plan(const struct module *module, struct function *function) {
    (void)module;
    function->patch_at = after_landing_pad(function->start, function->end);
    function->moved_bytes = JUMP_BYTES;
    if (function->allocator_call) {
        /* This is a landing pad too, so it stays. */
        function->patch_at += instruction_at(function->patch_at) == SIGN_RETURN ? 4 : 0;
        return function->patch_at < function->end && can_move(instruction_at(function->patch_at))
                   ? REFUSAL_NONE
                   : REFUSAL_UNMOVABLE;
    }
    return function->patch_at < function->end && instruction_at(function->patch_at) == NOP
               ? REFUSAL_NONE
               : REFUSAL_NO_NOPS;
}

static uint32_t branch(uintptr_t from, uintptr_t to) {
    return 0x14000000 | (uint32_t)((to - from) / 4 & 0x3ffffff);
}

/* Writes up to three instructions that do what the one at @from does. Returns their end. */
static uint32_t *move(uint32_t *out, uintptr_t from) {
    uint32_t instruction = instruction_at(from);
    if (is_page_address(instruction)) {
        uint32_t pages = (uint32_t)(field(instruction, 5, 19) * 4 + (instruction >> 29 & 3) +
                                    (intptr_t)(from / 4096 - (uintptr_t)out / 4096));
        instruction = (instruction & 0x9f00001f) | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
    }
    if (!jump_target(from)) {
        *out = instruction;
        return out + 1;
    }
    /* A conditional jump reaches less far, so it only skips to a plain one. */
    if ((instruction & 0xfc000000) != 0x14000000) {
        uint32_t distance_mask = (instruction & 0x7e000000) == 0x36000000 ? 0x3fff : 0x7ffff;
        out[0] = (instruction & ~(distance_mask << 5)) | 2 << 5;
        out[1] = branch(0, 8);
        out += 2;
    }
    *out = branch((uintptr_t)out, jump_target(from));
    return out + 1;
}

static void write_allocator_code(const struct function *function, struct patch *patch,
                                 uint32_t *out) {
    bool is_signed = function->patch_at > function->start &&
                     instruction_at(function->patch_at - 4) == SIGN_RETURN;
    *out++ = is_signed ? AUTHENTICATE_RETURN : NOP;
    *out++ = 0x5cffff60; /* ldr d0, the argument */
    *out++ = 0x58ffff90; /* ldr x16, the hook */
    *out++ = 0xd61f0200; /* br x16 */
    patch->moved_code = (uintptr_t)out;
    *out++ = is_signed ? SIGN_RETURN : NOP;
    out = move(out, function->patch_at);
    *out = branch((uintptr_t)out, function->patch_at + JUMP_BYTES);
}

enum refusal machine_write_trampoline(const struct function *function, struct patch *patch,
                                      uint8_t *trampoline) {
    struct hook_target target = hook_target_of(function, patch);
    uint32_t *start = mempcpy(trampoline, &target, sizeof(target));
    const uint32_t code[] = {
        0xa9bf7bf0, /* stp x16, x30, [sp, #-16]! */
        0x58ffff70, /* ldr x16, the argument */
        0x58ffff9e, /* ldr x30, the hook */
        0xd63f03c0, /* blr x30 */
        0xa8c17bf0, /* ldp x16, x30, [sp], #16 */
        branch((uintptr_t)start + 20, function->patch_at + JUMP_BYTES),
    };
    if (function->allocator_call)
        write_allocator_code(function, patch, start);
    else
        memcpy(start, code, sizeof(code));
    uint32_t jump = branch(function->patch_at, (uintptr_t)start);
    memcpy(patch->jump, &jump, sizeof(jump));
    return REFUSAL_NONE;
}
