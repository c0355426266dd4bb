#include "symbols/unwind_rule.h"

#include "symbols/elf_module.h"

#include <dwarf.h>

/* Only what compilers and libc write: a register or the frame, an offset, and at most one load. */
static struct value_rule simplify(const Dwarf_Op *steps, size_t count, bool is_address) {
    struct value_rule rule = {.base = BASE_NONE};
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        bool has_number = step->atom == DW_OP_bregx || step->atom == DW_OP_regx;
        uint64_t base = has_number ? step->number : (uint64_t)step->atom - DW_OP_breg0;
        if (step->atom == DW_OP_call_frame_cfa)
            rule = (struct value_rule){.base = BASE_FRAME};
        else if (base < (has_number ? CPU_REGISTERS : 32))
            rule =
                (struct value_rule){.base = (uint8_t)base,
                                    .offset = (int32_t)(has_number ? step->number2 : step->number)};
        else if (step->atom == DW_OP_plus_uconst && !rule.is_stored)
            rule.offset = (int32_t)((uint64_t)rule.offset + step->number);
        else if (step->atom == DW_OP_deref && !rule.is_stored && !is_address)
            rule.is_stored = true;
        else if (step->atom != DW_OP_stack_value)
            return (struct value_rule){.base = BASE_NONE};
        is_address &= step->atom != DW_OP_stack_value && step->atom != DW_OP_regx;
    }
    rule.is_stored |= is_address;
    return rule;
}

static Dwarf_Frame *find_frame(Dwfl_Module *module, uint64_t address) {
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    if (table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0)
        return frame;
    table = dwfl_module_dwarf_cfi(module, &bias);
    return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

void unwind_rule_find(struct elf_module *module, uint64_t address, struct unwind_rule *rule) {
    g_autofree Dwarf_Frame *frame = find_frame(elf_module_dwfl(module), address);
    Dwarf_Op room[3], *steps;
    size_t count;
    int returns_by = frame ? dwarf_frame_info(frame, NULL, NULL, &rule->is_signal) : -1;
    if (returns_by < 0 || returns_by >= CPU_REGISTERS ||
        dwarf_frame_cfa(frame, &steps, &count) != 0)
        return;
    rule->return_register = (uint8_t)returns_by;
    rule->frame = simplify(steps, count, false);
    /* A PLT's rule is a long sum, which comes to this for all but an entry's first call. */
    if (rule->frame.base == BASE_NONE && count > 2)
        rule->frame = simplify(steps, 1, false);
    for (int number = 0; number < CPU_REGISTERS; number++) {
        if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
            continue;
        bool is_outermost = count == 0 && steps && number == returns_by;
        if (count == 0 && !is_outermost)
            continue;
        rule->saved[rule->count] = simplify(steps, count, true);
        rule->saved[rule->count++].target = (uint8_t)number;
    }
}

bool unwind_rule_is_valid(const struct unwind_rule *rule) {
    bool is_valid = rule->frame.base < CPU_REGISTERS && rule->count <= CPU_REGISTERS &&
                    rule->return_register < CPU_REGISTERS;
    for (uint8_t i = 0; is_valid && i < rule->count; i++)
        is_valid = rule->saved[i].base <= BASE_NONE && rule->saved[i].target < CPU_REGISTERS;
    return is_valid;
}
