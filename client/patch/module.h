/* module.h: a program or a library while it is being patched. The loader runs one thread's
 * initialisers at a time, and none of the module's code has run yet. Nothing here calls malloc(),
 * which may be the program's own. Functions get a refusal at each step, and the rest are patched.
 */
#pragma once

#include "client/core/unwind/call_frame.h"
#include "client/patch/options.h"
#include "client/preload/memory/allocator_calls.h"

#include <link.h>

enum refusal {
    REFUSAL_NONE,
    REFUSAL_NO_TABLES,
    REFUSAL_NO_NOPS,
    REFUSAL_TOO_SHORT,
    REFUSAL_UNMOVABLE,
    REFUSAL_JUMP_INTO_PROLOGUE,
    REFUSAL_MAY_FAULT,
    REFUSAL_USES_RETURN_ADDRESS,
    REFUSAL_ODD_CODE,
    REFUSAL_CALLED_BY_TRACER,
    REFUSALS,
};

#define HAZARD_SPLIT_STACKS "it has split stacks"

/* One for each entry of the unwind tables. Not every such stretch of code is a function. */
struct function {
    uintptr_t start, end;
    const char *symbol;                          /* or NULL */
    const struct allocator_call *allocator_call; /* or NULL */
    uintptr_t patch_at;
    uint8_t moved_bytes; /* from patch_at */
    uint8_t choice, refusal;
    bool is_candidate, is_fragment;
    bool uses_return_address; /* itself, or through a tail call */
    bool has_indirect_jump, takes_own_label;
};

struct tail_call {
    uint32_t from, to;
};

/* For one kind of refusal. */
struct refused {
    size_t count;
    const char *examples[3];
};

enum { MAX_CALLER_SLOTS = 16, MAX_HOOK_SLOTS = 4, IMPORTS = 2 };

/* ALLOCATOR_OTHER has a malloc(), but is none of jemalloc, tcmalloc and mimalloc. */
enum allocator_kind { ALLOCATOR_NONE, ALLOCATOR_OTHER, ALLOCATOR_KNOWN };

struct module {
    const struct dl_phdr_info *loaded;
    const char *name;
    uintptr_t start, end, code_start, code_end;
    const char *file;
    size_t file_bytes;

    struct eh_index tables;
    struct function *functions; /* as many as the tables have entries, in their order */
    uint8_t *targets;           /* a bit for each byte of code: something may jump there */
    struct tail_call *tail_calls;
    size_t n_tail_calls;
    /* The slots in the GOT of dlopen() and the like, which act on their return address. */
    uintptr_t caller_slots[MAX_CALLER_SLOTS];
    size_t n_caller_slots;
    const ElfW(Sym) * dynamic_symbols;
    size_t n_dynamic_symbols;
    const ElfW(Rela) * plt_relocations; /* in the order of their slots */
    size_t n_plt_relocations;
    uintptr_t hook_slots[MAX_HOOK_SLOTS]; /* those of -finstrument-functions' hooks */
    size_t n_hook_slots;
    uintptr_t entry_list, entry_list_end; /* the compiler's list of patchable entries */
    uintptr_t import_slots[IMPORTS];      /* for imports.c; 0 if there is none */

    bool is_traced; /* otherwise only its allocator is patched */
    enum allocator_kind allocator;
    const char *unpatched_allocator_call; /* the symbol of one, or NULL */

    bool is_stripped, is_instrumented;
    bool unwinds_from_signals;
    const char *hazard; /* why the whole module is left alone, or NULL */
    struct refused refused[REFUSALS];
    size_t n_patched;
};

/* start.c. Whether @path is this library, or one that it brings into the process. */
bool is_tracer_library(const char *path);

/* patcher.c. Patches the module if it can, and says what it did. */
void module_patch(const struct dl_phdr_info *loaded, bool is_traced);

/* As a profd_function's flags. */
unsigned function_flags(const struct function *function);

/* symbols.c. These set module->hazard if the module must be left alone. */
void symbols_open(struct module *module, const char *path);
enum allocator_kind symbols_find_allocator(const struct module *module);
void symbols_read(struct module *module);
void symbols_close(struct module *module);
/* Where a jump through @slot leads, if the module itself defines that function. */
uintptr_t symbols_slot_target(const struct module *module, uintptr_t slot);

/* allocators.c. The others may be called only if the first returns true. */
bool allocators_are_wanted(void);
enum allocator_kind allocators_kind_shown_by(const ElfW(Sym) * symbol, const char *name);
/* @function is NULL if the symbol has no unwind tables. */
void allocators_note_symbol(struct module *module, struct function *function, const char *name);
void allocators_report(const struct module *module);

/* hook_calls.c. The first says whether the module imports the hooks, without reading its file. */
bool hook_calls_are_in(const struct dl_phdr_info *loaded);
void hook_calls_add_module(struct module *module);

/* imports.c */
void imports_note_slot(struct module *module, const char *name, uintptr_t slot);
void imports_redirect(const struct module *module);
/* The value for @tag in the dynamic section, or 0. */
uintptr_t imports_dynamic_entry(const struct dl_phdr_info *loaded, int tag);
/* Makes a weak import of @function null. Returns false if the module has none, or has no more. */
bool imports_unbind(const struct dl_phdr_info *loaded, const void *function);

/* report.c */
void report_refusal(struct module *module, const char *symbol, enum choice choice,
                    enum refusal refusal);
void report_module(const struct module *module);
/* Safe after fork() and vfork(). */
void report_child(const char *name);
void report_warning(const char *subject, const char *text);

/* scan.c: what is found in the code. */
struct function *module_find_function(const struct module *module, uintptr_t address);
void function_refuse(struct function *function, enum refusal refusal);
void scan_add_target(struct module *module, uintptr_t address);
bool scan_has_target(const struct module *module, uintptr_t start, uintptr_t end);
/* A direct jump. @has_frame says that the stack is not as it was at the entry of @from. */
void scan_add_jump(struct module *module, struct function *from, uintptr_t target, bool has_frame);
/* A tail call through a slot of the GOT. @slot may be 0. */
void scan_add_slot_jump(struct module *module, struct function *from, uintptr_t slot);
/* How many bytes from @address on belong to one readable segment of the module. */
size_t module_readable_bytes(const struct module *module, uintptr_t address);
void scan_module(struct module *module);
