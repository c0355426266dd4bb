/* Finds out which function each call of a -finstrument-functions hook is for. The compiler may keep
 * that address in a register across a whole function, and may merge the calls of two inlined
 * functions into one, which must then stay. So constants are followed along every path. */
#include "client/patch/hook_scan.h"

#include "client/patch/machine.h"

#if defined(__x86_64__)
#include <Zydis/Zydis.h>
#include <sys/mman.h>

enum { GENERAL_REGISTERS = 16, RDI = 7, NO_REGISTER = -1, KEPT_BY_CALLS = 0xf038 };
enum { UNKNOWN = 0 };

struct step {
    uintptr_t at, target; /* the target is that of a direct jump within the function, or 0 */
    uintptr_t constant;   /* for the register `to`, unless that is copied `from` another */
    uintptr_t known[GENERAL_REGISTERS]; /* before the instruction runs */
    uint16_t overwritten;
    int8_t to, from;
    uint8_t edit_offset, replacement; /* 0 for the second, unless it calls a hook */
    bool goes_on, is_padding, is_target, is_reached, has_changed;
};

struct scan {
    struct module *module;
    const struct function *function;
    ZydisDecoder decoder;
    struct step *steps;
    size_t count;
};

static int register_of(const ZydisDecodedOperand *operand) {
    ZydisRegister whole =
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER
            ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
            : ZYDIS_REGISTER_NONE;
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? (int)(whole - ZYDIS_REGISTER_RAX)
               : NO_REGISTER;
}

/* The address of a memory operand that is relative to the next instruction, or 0. */
static uintptr_t rip_address(const ZydisDecodedOperand *operand, uintptr_t next) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP
               ? next + (uintptr_t)operand->mem.disp.value
               : 0;
}

/* An address is taken by lea, as an immediate, or from the GOT. */
static void read_move(const struct scan *scan, struct step *step,
                      const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands) {
    uintptr_t address = rip_address(&operands[1], step->at + decoded->length);
    if (decoded->operand_width < 32)
        return;
    step->to = (int8_t)register_of(&operands[0]);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA)
        step->constant = address;
    else if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        step->constant = operands[1].imm.value.u;
    else if (address && address % 8 == 0 && module_readable_bytes(scan->module, address) >= 8)
        step->constant = *(const uintptr_t *)address;
    else
        step->from = (int8_t)register_of(&operands[1]);
}

static bool is_hook_slot(const struct module *module, uintptr_t slot) {
    for (size_t i = 0; i < module->n_hook_slots; i++)
        if (module->hook_slots[i] == slot)
            return true;
    return false;
}

/* One byte is changed, so other threads may be running the instruction. A call becomes a
 * comparison of the same length, which like the call changes the flags. A tail call returns. */
static void read_branch(const struct scan *scan, struct step *step,
                        const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operand) {
    enum { TEST_EAX_WITH_NUMBER = 0xa9, COMPARE_WITH_MEMORY = 0x3b, RETURN = 0xc3 };
    bool is_call = decoded->mnemonic == ZYDIS_MNEMONIC_CALL;
    bool is_jump = decoded->mnemonic == ZYDIS_MNEMONIC_JMP;
    uintptr_t next = step->at + decoded->length, slot = rip_address(operand, next);
    uintptr_t target = decoded->raw.imm[0].is_relative ? next + decoded->raw.imm[0].value.u : 0;
    step->goes_on = !is_jump;
    step->overwritten |= is_call ? ~KEPT_BY_CALLS : 0;
    if (!is_call && target >= scan->function->start && target < scan->function->end)
        step->target = target;
    else if ((is_call || is_jump) &&
             is_hook_slot(scan->module, target ? machine_plt_slot(scan->module, target) : slot))
        step->replacement = is_jump ? RETURN : target ? TEST_EAX_WITH_NUMBER : COMPARE_WITH_MEMORY;
    step->edit_offset = decoded->raw.prefix_count;
    /* Behind another prefix, such as the linker's 0x67, the new opcode may mean something else. */
    if (step->edit_offset > (*(const uint8_t *)step->at == 0x67))
        step->replacement = 0;
}

static bool read_steps(struct scan *scan) {
    scan->count = 0;
    for (uintptr_t at = scan->function->start; at < scan->function->end;) {
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        ZydisDecoderContext context;
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&scan->decoder, &context, (const void *)at,
                                                        scan->function->end - at, &decoded)) ||
            !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&scan->decoder, &context, &decoded, operands,
                                                     decoded.operand_count)))
            return false;
        struct step *step = &scan->steps[scan->count++];
        *step = (struct step){.at = at,
                              .to = NO_REGISTER,
                              .from = NO_REGISTER,
                              .goes_on = decoded.mnemonic != ZYDIS_MNEMONIC_RET,
                              .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP};
        for (int i = 0; i < decoded.operand_count; i++)
            if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
                register_of(&operands[i]) != NO_REGISTER)
                step->overwritten |= 1 << register_of(&operands[i]);
        if (decoded.mnemonic == ZYDIS_MNEMONIC_MOV || decoded.mnemonic == ZYDIS_MNEMONIC_LEA)
            read_move(scan, step, &decoded, operands);
        else if (decoded.meta.branch_type && decoded.mnemonic != ZYDIS_MNEMONIC_RET)
            read_branch(scan, step, &decoded, &operands[0]);
        at += decoded.length;
    }
    return true;
}

/* The step that holds @address. */
static struct step *step_at(const struct scan *scan, uintptr_t address) {
    size_t first = 0;
    for (size_t end = scan->count; end - first > 1;) {
        size_t middle = first + (end - first) / 2;
        *(scan->steps[middle].at <= address ? &first : &end) = middle;
    }
    return &scan->steps[first];
}

/* Nothing is known where control arrives from elsewhere: from another function, through a table, or
 * by a way that cannot be seen, as at the landing pad of an exception. */
static void mark_entries(const struct scan *scan) {
    for (const struct step *step = scan->steps; step < scan->steps + scan->count; step++)
        if (step->target)
            step_at(scan, step->target)->is_target = true;
    bool has_way_in = false;
    for (struct step *step = scan->steps; step < scan->steps + scan->count; step++) {
        has_way_in |= step->is_target;
        step->is_reached = step->has_changed =
            scan_has_target(scan->module, step->at, step->at + 1) ||
            (!has_way_in && !step->is_padding);
        has_way_in = (has_way_in || step->is_reached) && step->goes_on;
    }
}

/* Returns whether less is known at @step than before. */
static bool arrive(struct step *step, const uintptr_t known[GENERAL_REGISTERS]) {
    for (int i = 0; i < GENERAL_REGISTERS; i++) {
        uintptr_t both = !step->is_reached || step->known[i] == known[i] ? known[i] : UNKNOWN;
        step->has_changed |= both != step->known[i];
        step->known[i] = both;
    }
    step->has_changed |= !step->is_reached;
    step->is_reached = true;
    return step->has_changed;
}

/* Returns whether another pass is needed. */
static bool follow_constants(const struct scan *scan) {
    bool goes_back = false;
    for (struct step *step = scan->steps, *end = step + scan->count; step < end; step++) {
        if (!step->has_changed)
            continue;
        step->has_changed = false;
        uintptr_t after[GENERAL_REGISTERS];
        for (int i = 0; i < GENERAL_REGISTERS; i++)
            after[i] = step->overwritten >> i & 1 ? UNKNOWN : step->known[i];
        if (step->to != NO_REGISTER)
            after[step->to] = step->from != NO_REGISTER ? step->known[step->from] : step->constant;
        if (step->goes_on && step + 1 < end)
            arrive(step + 1, after);
        if (step->target)
            goes_back |= arrive(step_at(scan, step->target), after) && step->target <= step->at;
    }
    return goes_back;
}

void hook_scan_module(struct module *module, hook_call_visitor *visit, void *data) {
    size_t longest = 1;
    for (size_t i = 0; i < module->tables.count; i++)
        if (module->functions[i].end - module->functions[i].start > longest)
            longest = module->functions[i].end - module->functions[i].start;
    struct scan scan = {module,
                        .steps = mmap(NULL, longest * sizeof(struct step), PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)};
    if (scan.steps == MAP_FAILED)
        return;
    ZydisDecoderInit(&scan.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    scan_module(module);
    for (size_t i = 0; i < module->tables.count; i++) {
        scan.function = &module->functions[i];
        if (!read_steps(&scan))
            continue;
        mark_entries(&scan);
        while (follow_constants(&scan))
            continue;
        for (const struct step *step = scan.steps; step < scan.steps + scan.count; step++)
            if (step->replacement && step->known[RDI] != UNKNOWN)
                visit(data, &(struct hook_call){step->known[RDI], step->at + step->edit_offset,
                                                step->replacement});
    }
    munmap(scan.steps, longest * sizeof(struct step));
}
#else
void hook_scan_module(struct module *module, hook_call_visitor *visit, void *data) {
    (void)module, (void)visit, (void)data;
}
#endif
