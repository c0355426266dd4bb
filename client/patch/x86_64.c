/* A function's first five bytes become a jump, so the instructions there move to its trampoline. A
 * patchable entry is the case in which they are no-ops. */
#include "client/patch/machine.h"
#include "client/patch/x86_instruction.h"

#include <string.h>

#define END_BRANCH "\xf3\x0f\x1e\xfa"

static bool is(const struct instruction *instruction, ZydisMnemonic mnemonic) {
    return instruction->form.mnemonic == mnemonic;
}

static int64_t displacement_of(const struct instruction *instruction) {
    return instruction_value(instruction, instruction->form.displacement);
}

static uintptr_t immediate_of(const struct instruction *instruction) {
    return (uintptr_t)instruction_value(instruction, instruction->form.immediate);
}

static uintptr_t rip_operand(const struct instruction *instruction) {
    return instruction->next + (uintptr_t)displacement_of(instruction);
}

static uintptr_t branch_target(const struct instruction *instruction) {
    return instruction->next + immediate_of(instruction);
}

static bool is_trap(const struct instruction *instruction) {
    return is(instruction, ZYDIS_MNEMONIC_UD2) || is(instruction, ZYDIS_MNEMONIC_UD1) ||
           is(instruction, ZYDIS_MNEMONIC_INT3) || is(instruction, ZYDIS_MNEMONIC_HLT);
}

/* What follows such an instruction is reached only by a jump or a return. */
static bool leaves(const struct instruction *instruction) {
    return is(instruction, ZYDIS_MNEMONIC_JMP) || is(instruction, ZYDIS_MNEMONIC_CALL) ||
           is(instruction, ZYDIS_MNEMONIC_RET) || is_trap(instruction);
}

static uintptr_t after_end_branch(uintptr_t at, uintptr_t end) {
    return at + 4 <= end && memcmp((const void *)at, END_BRANCH, 4) == 0 ? at + 4 : at;
}

uintptr_t machine_skip_entry(uintptr_t address, uintptr_t end) {
    address = after_end_branch(address, end);
    while (address < end && *(const uint8_t *)address == 0x90)
        address++;
    return address;
}

bool machine_has_patchable_entry(const struct function *function) {
    uintptr_t start = after_end_branch(function->start, function->end), at = start;
    struct instruction instruction;
    while (at < start + JUMP_BYTES && instruction_decode_cached(&instruction, at, function->end) &&
           is(&instruction, ZYDIS_MNEMONIC_NOP))
        at = instruction.next;
    return at >= start + JUMP_BYTES;
}

/* hook_scan.c calls this on any thread, so it does not use the cache. */
uintptr_t machine_plt_slot(const struct module *module, uintptr_t address) {
    uintptr_t end = address + module_readable_bytes(module, address);
    address = after_end_branch(address, end);
    /* mold's entries first move their number to %r11d. */
    if (address + 6 <= end && memcmp((const void *)address, "\x41\xbb", 2) == 0)
        address += 6;
    struct instruction jump;
    return instruction_decode(&jump, address, end) && is(&jump, ZYDIS_MNEMONIC_JMP) &&
                   jump.form.base == RIP
               ? rip_operand(&jump)
               : 0;
}

/* @table may be a switch's, whose entries are distances from its start. It is followed for as long
 * as they lead into code, which may be past its end. */
static void scan_jump_table(struct code_scan *scan, uintptr_t table) {
    enum { MAX_ENTRIES = 1 << 16 };
    struct module *module = scan->module;
    size_t count = table % 4 ? 0 : module_readable_bytes(module, table) / 4;
    bool is_in_code = table >= module->code_start && table < module->code_end;
    for (size_t i = 0; i < count && i < MAX_ENTRIES; i++) {
        uintptr_t target = table + (uintptr_t)((const int32_t *)table)[i];
        if (target < module->code_start || target >= module->code_end ||
            (is_in_code && !module_find_function(module, target)))
            break;
        if (target >= scan->function->start && target < scan->function->end)
            scan_add_jump(module, scan->function, target, true);
    }
}

static void scan_address(struct code_scan *scan, uintptr_t address) {
    scan_add_target(scan->module, address);
    scan->function->takes_own_label |=
        address > scan->function->start && address < scan->function->end;
}

static bool touches_return_address(const struct instruction *instruction,
                                   const struct call_frame_row *row) {
    if (is(instruction, ZYDIS_MNEMONIC_POP) && row_is_as_at_entry(row))
        return true;
    bool has_frame_pointer = row->cfa_register != STACK_REGISTER;
    int64_t scale = instruction->form.has_scaled_displacement ? sizeof(uintptr_t) : 1;
    return instruction->form.base == (has_frame_pointer ? RBP : RSP) &&
           displacement_of(instruction) * scale == (has_frame_pointer ? 8 : row->cfa_offset - 8);
}

/* -fsplit-stack compares the stack pointer with a limit at %fs:0x70. */
static bool checks_stack_limit(const struct instruction *instruction) {
    return is(instruction, ZYDIS_MNEMONIC_CMP) && *(const uint8_t *)instruction->at == 0x64 &&
           displacement_of(instruction) == 0x70;
}

static void scan_instruction(struct code_scan *scan, const struct instruction *instruction,
                             const struct call_frame_row *row) {
    struct function *function = scan->function;
    bool is_rip_relative = instruction->form.base == RIP;
    function->uses_return_address |= touches_return_address(instruction, row);
    if (checks_stack_limit(instruction))
        scan->module->hazard = HAZARD_SPLIT_STACKS;
    if (instruction->form.is_direct_branch && is(instruction, ZYDIS_MNEMONIC_CALL)) {
        scan_add_target(scan->module, branch_target(instruction));
    } else if (instruction->form.is_direct_branch) {
        /* hook_scan.c follows a function's own jumps, and must know the other ways in. */
        uintptr_t target = branch_target(instruction);
        if (!scan->module->is_instrumented || target < function->start || target >= function->end)
            scan_add_jump(scan->module, function, target, !row_is_as_at_entry(row));
    } else if (is(instruction, ZYDIS_MNEMONIC_JMP) && is_rip_relative) {
        scan_add_slot_jump(scan->module, function, rip_operand(instruction));
    } else if (is(instruction, ZYDIS_MNEMONIC_JMP)) {
        function->has_indirect_jump = true;
    } else if (is(instruction, ZYDIS_MNEMONIC_LEA) && is_rip_relative) {
        scan_address(scan, rip_operand(instruction));
        scan_jump_table(scan, rip_operand(instruction));
    } else if (!scan->module->loaded->dlpi_addr) {
        scan_address(scan, immediate_of(instruction));
        scan_address(scan, (uintptr_t)displacement_of(instruction));
    }
    if (!is(instruction, ZYDIS_MNEMONIC_NOP))
        scan->falls_through = !leaves(instruction);
}

void machine_scan(struct code_scan *scan, const struct call_frame_row *row) {
    struct instruction instruction;
    while (scan->at < row->end) {
        if (!instruction_decode_cached(&instruction, scan->at, scan->function->end)) {
            function_refuse(scan->function, REFUSAL_ODD_CODE);
            scan->at = scan->function->end;
            return;
        }
        scan_instruction(scan, &instruction, row);
        scan->at = instruction.next;
    }
}

static bool can_move(const struct instruction *instruction) {
    if (is_trap(instruction) || is(instruction, ZYDIS_MNEMONIC_SYSCALL) ||
        !instruction->form.has_64_bit_address)
        return false;
    if (is(instruction, ZYDIS_MNEMONIC_CALL))
        return instruction->form.is_direct_branch || instruction->form.base == RIP;
    return !instruction->form.is_direct_branch || is(instruction, ZYDIS_MNEMONIC_JMP) ||
           instruction->form.condition >= 0;
}

static bool may_fault(const struct instruction *instruction) {
    int8_t base = instruction->form.base;
    return is(instruction, ZYDIS_MNEMONIC_DIV) || is(instruction, ZYDIS_MNEMONIC_IDIV) ||
           (instruction->form.has_memory_operand && !is(instruction, ZYDIS_MNEMONIC_LEA) &&
            base != RIP && base != RSP);
}

enum refusal machine_plan(const struct module *module, struct function *function) {
    uintptr_t at = function->patch_at = after_end_branch(function->start, function->end);
    uintptr_t jump_end = at + JUMP_BYTES;
    if (jump_end > function->end)
        return REFUSAL_TOO_SHORT;
    for (struct instruction instruction; at < jump_end; at = instruction.next) {
        if (!instruction_decode_cached(&instruction, at, function->end) || !can_move(&instruction))
            return REFUSAL_UNMOVABLE;
        if (leaves(&instruction) && instruction.next < jump_end)
            return REFUSAL_JUMP_INTO_PROLOGUE;
        if (module->unwinds_from_signals && !function->allocator_call && may_fault(&instruction))
            return REFUSAL_MAY_FAULT;
    }
    function->moved_bytes = (uint8_t)(at - function->patch_at);
    return REFUSAL_NONE;
}

struct writer {
    uint8_t *at;
    bool is_out_of_reach;
};

static void put(struct writer *out, const void *bytes, size_t length) {
    out->at = mempcpy(out->at, bytes, length);
}

/* Writes into @field the distance from the end of what has been put to @target. */
static void set_distance(struct writer *out, uint8_t *field, uintptr_t target) {
    int64_t distance = (int64_t)(target - (uintptr_t)out->at);
    int32_t narrow = (int32_t)distance;
    out->is_out_of_reach |= narrow != distance;
    memcpy(field, &narrow, sizeof(narrow));
}

static void put_relative(struct writer *out, const char *opcode, uintptr_t target) {
    put(out, opcode, strlen(opcode));
    out->at += 4;
    set_distance(out, out->at - 4, target);
}

#define JUMP "\xe9"
#define JUMP_THROUGH "\xff\x25"
#define PUSH_FROM "\xff\x35"
#define LOAD_XMM0_FROM "\xf3\x0f\x7e\x05"

static void move(struct writer *out, const struct instruction *instruction) {
    if (is(instruction, ZYDIS_MNEMONIC_CALL)) {
        /* The callee returns to the function itself, which has unwind tables. */
        bool is_direct = instruction->form.is_direct_branch;
        put_relative(out, PUSH_FROM, (uintptr_t)out->at + (is_direct ? 11 : 12));
        put_relative(out, is_direct ? JUMP : JUMP_THROUGH,
                     is_direct ? branch_target(instruction) : rip_operand(instruction));
        put(out, &instruction->next, sizeof(instruction->next));
    } else if (instruction->form.condition >= 0) {
        put_relative(out, (char[]){0x0f, (char)(0x80 | instruction->form.condition), 0},
                     branch_target(instruction));
    } else if (instruction->form.is_direct_branch) {
        put_relative(out, JUMP, branch_target(instruction));
    } else if (!is(instruction, ZYDIS_MNEMONIC_NOP)) {
        uint8_t *copy = out->at;
        put(out, (const void *)instruction->at, instruction->form.length);
        if (instruction->form.base == RIP)
            set_distance(out, copy + instruction->form.displacement.offset,
                         rip_operand(instruction));
    }
}

/* At most 16 bytes of addresses, 14 to reach the hook, and 32 for two jcc and a call. */
enum refusal machine_write_trampoline(const struct function *function, struct patch *patch,
                                      uint8_t *trampoline) {
    struct writer out = {trampoline};
    struct hook_target target = hook_target_of(function, patch);
    put(&out, &target, sizeof(target));
    int32_t distance = (int32_t)((uintptr_t)out.at - function->patch_at - JUMP_BYTES);
    memcpy(mempcpy(patch->jump, JUMP, 1), &distance, sizeof(distance));
    put_relative(&out, function->allocator_call ? LOAD_XMM0_FROM : PUSH_FROM,
                 (uintptr_t)trampoline);
    put_relative(&out, JUMP_THROUGH, (uintptr_t)trampoline + sizeof(uintptr_t));
    patch->moved_code = (uintptr_t)out.at;

    uintptr_t end = function->patch_at + function->moved_bytes;
    struct instruction instruction = {.next = function->patch_at};
    while (instruction_decode_cached(&instruction, instruction.next, end))
        move(&out, &instruction);
    if (!is(&instruction, ZYDIS_MNEMONIC_CALL))
        put_relative(&out, JUMP, end);
    return out.is_out_of_reach ? REFUSAL_UNMOVABLE : REFUSAL_NONE;
}
