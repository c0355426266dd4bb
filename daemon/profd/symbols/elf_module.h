/* elf_module.h: names and source lines in one ELF file, by its own addresses. This is a plain
 * library, but a bad file may crash it, so the daemon and the sampler use it only through
 * elf_worker.h. */
#pragma once

#include "base/bytes.h"
#include "symbols/module_file.h"

#include <elfutils/libdwfl.h>

struct elf_module;

struct source_place {
    const char *file; /* NULL if it is unknown */
    int line;
};

struct inlined_call {
    char *name; /* for the caller to free */
    struct source_place called_at;
    bool is_artificial; /* a wrapper that debuggers pass over, such as those in profd's headers */
};

/* Returns NULL if @file cannot be read as ELF. The module keeps descriptors of its own. */
struct elf_module *elf_module_new(const struct module_file *file);
void elf_module_free(struct elf_module *module);
Dwfl_Module *elf_module_dwfl(const struct elf_module *module);
struct reader elf_module_build_id(const struct elf_module *module);
/* Where a byte of the file is loaded. False if it is not code. */
bool elf_module_address(const struct elf_module *module, uint64_t offset, uint64_t *address);

/* As symbol_table_name() gives it. */
const char *elf_module_function(struct elf_module *module, uint64_t address);
/* "queue" or "queue+0x28", for the caller to free; or NULL. */
char *elf_module_variable(struct elf_module *module, uint64_t address);
/* Finds the start in the unwind table, which even a stripped file has. Returns @address itself if
 * that fails. */
uint64_t elf_module_function_start(const struct elf_module *module, uint64_t address);
/* @is_entry picks the function's own line from those at its first address. */
struct source_place elf_module_place(struct elf_module *module, uint64_t address, bool is_entry);
/* The place of the entry of the function whose code has @address, even from a cold part. */
struct source_place elf_module_entry_place(struct elf_module *module, uint64_t address);
/* The calls that were inlined at @address, outermost first. Returns how many. */
size_t elf_module_inlined(struct elf_module *module, uint64_t address, struct inlined_call *calls,
                          size_t room);
