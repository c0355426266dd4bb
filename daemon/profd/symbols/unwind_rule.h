/* unwind_rule.h: a module's call frame information at one address, in a form that is quick to
 * apply. Registers have DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CPU_REGISTERS = 33 };
enum { BASE_FRAME = CPU_REGISTERS, BASE_NONE };

/* A register's value plus an offset, or what is stored there. */
struct value_rule {
    uint8_t base, target;
    bool is_stored;
    int32_t offset;
};

/* How to find the caller's registers. Those not listed stay as they are. */
struct unwind_rule {
    struct value_rule frame; /* its canonical address; the base is BASE_NONE if that is unknown */
    bool is_signal;          /* so the next address is not a return address */
    uint8_t return_register, count;
    struct value_rule saved[CPU_REGISTERS];
};

struct elf_module;

/* Leaves @rule as it is if the module has none for @address. */
void unwind_rule_find(struct elf_module *module, uint64_t address, struct unwind_rule *rule);
/* Whether @rule is known, and every register number in it is in range. */
bool unwind_rule_is_valid(const struct unwind_rule *rule);
