/* Takes a module through the steps, and writes its jumps. */
#include "client/patch/code.h"
#include "client/patch/machine.h"
#include "proto/own_proc.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* What the hooks add to a call with its return, beyond the zone itself. */
enum { HOOKS_NS = 8 };

/* What stays of a patched module, until it is unloaded. */
struct patched_module {
    struct patched_module *next;
    uintptr_t start, end;
    uint8_t *trampolines;
    size_t capacity;
    struct patch patches[];
};

static struct patched_module *patched_modules;

static void *map_zeroes(size_t bytes) {
    void *memory = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(void *memory, size_t bytes) {
    if (memory)
        munmap(memory, bytes + 1);
}

static size_t patched_bytes(size_t capacity) {
    return sizeof(struct patched_module) + capacity * sizeof(struct patch);
}

static void patched_module_free(struct patched_module *patched) {
    if (patched->trampolines)
        munmap(patched->trampolines, patched->capacity * TRAMPOLINE_BYTES);
    unmap(patched, patched_bytes(patched->capacity));
}

/* A module is gone if nothing is in its place, or if @newcomer is. */
static void forget_unloaded(const struct module *newcomer) {
    for (struct patched_module **link = &patched_modules, *patched; (patched = *link);) {
        struct dl_find_object object;
        if ((patched->start < newcomer->end && newcomer->start < patched->end) ||
            _dl_find_object((void *)patched->start, &object) != 0) {
            *link = patched->next;
            patched_module_free(patched);
        } else {
            link = &patched->next;
        }
    }
}

/* Only the first executable segment is patched. A second one is rare, and made by hand. */
static void read_segments(struct module *module) {
    const struct dl_phdr_info *loaded = module->loaded;
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->tables = eh_index_from_header((struct eh_reader){0, UINTPTR_MAX}, start);
        if (segment->p_type != PT_LOAD)
            continue;
        module->start = module->start ? module->start : start;
        module->end = start + segment->p_memsz;
        if (segment->p_flags & PF_X && (module->code_start || segment->p_flags != (PF_R | PF_X)))
            module->hazard = "its code is not in one read-only segment";
        if (segment->p_flags & PF_X) {
            module->code_start = start;
            module->code_end = start + segment->p_filesz;
        }
    }
}

/* An entry that cannot be read, or is not in the code, stays as an empty function. */
static void list_functions(struct module *module) {
    for (size_t i = 0; i < module->tables.count; i++) {
        uintptr_t start = module->tables.base + (uintptr_t)module->tables.entries[i].start;
        struct eh_function entry;
        bool is_code = eh_index_at(&module->tables, i, &entry) && entry.start == start &&
                       start >= module->code_start && entry.end >= start &&
                       entry.end <= module->code_end;
        module->functions[i] = (struct function){start, is_code ? entry.end : start};
    }
}

/* A patchable entry marks a function even in a stripped file. */
static size_t choose_candidates(struct module *module) {
    bool traces = module->is_traced && !module->is_instrumented;
    bool wants_unnamed = module->is_stripped && options_choose_function("") != CHOICE_SKIPPED;
    size_t count = 0;
    for (size_t i = 0; i < module->tables.count; i++) {
        struct function *function = &module->functions[i];
        function->is_candidate =
            function->allocator_call ||
            (traces &&
             (function->symbol ? !function->is_fragment && function->choice != CHOICE_SKIPPED
                               : wants_unnamed && machine_has_patchable_entry(function)));
        count += function->is_candidate;
    }
    return count;
}

unsigned function_flags(const struct function *function) {
    return (function->choice == CHOICE_PICKED ? PROFD_FUNCTION_PICKED : 0) |
           (function->choice == CHOICE_SKIPPED ? PROFD_FUNCTION_LEFT_OUT : 0) |
           (function->symbol && options_switch_off(function->symbol) ? PROFD_FUNCTION_OFF : 0);
}

static size_t write_trampolines(struct module *module, struct patched_module *patched) {
    size_t count = 0;
    for (size_t i = 0; i < module->tables.count; i++) {
        struct function *function = &module->functions[i];
        if (!function->is_candidate)
            continue;
        struct patch *patch = &patched->patches[count];
        if (!function->refusal)
            function->refusal = machine_write_trampoline(
                function, patch, patched->trampolines + count * TRAMPOLINE_BYTES);
        if (function->refusal && function->allocator_call)
            module->unpatched_allocator_call = function->allocator_call->name;
        else if (function->refusal)
            report_refusal(module, function->symbol, function->choice, function->refusal);
        if (function->refusal)
            continue;
        module->n_patched += !function->allocator_call;
        patch->allocator = (struct allocator_patch){patch->moved_code, function->allocator_call};
        patch->at = function->patch_at;
        memcpy(patch->original, (const void *)patch->at, JUMP_BYTES);
        patch->function = (profd_function){.size = sizeof(profd_function),
                                           .flags = (uint16_t)function_flags(function),
                                           .extra_ns = HOOKS_NS,
                                           .address = (const void *)function->start};
        count++;
    }
    return count;
}

/* Returns the module's hazard. */
static const char *install(struct module *module, struct patched_module *patched) {
    size_t bytes = patched->capacity * TRAMPOLINE_BYTES;
    patched->trampolines = code_map_near(module->start, module->end, bytes, JUMP_REACH);
    if (!patched->trampolines)
        return "there is no free memory near its code";
    size_t count = write_trampolines(module, patched);
    uintptr_t trampolines = (uintptr_t)patched->trampolines;
    if (!code_set_writable(trampolines, trampolines + bytes, false) ||
        !code_set_writable(module->code_start, module->code_end, true))
        return "the system forbids changing code (W^X)";
    /* Not memcpy(), which may be the module's own, and half patched. */
    for (const struct patch *patch = patched->patches; patch < patched->patches + count; patch++)
        for (size_t i = 0; i < JUMP_BYTES; i++)
            ((volatile uint8_t *)patch->at)[i] = patch->jump[i];
    code_set_writable(module->code_start, module->code_end, false);
    return NULL;
}

#define NO_MEMORY "there is not enough memory"

static void patch_functions(struct module *module) {
    list_functions(module);
    symbols_read(module);
    if (!module->hazard && module->is_instrumented && module->is_traced)
        hook_calls_add_module(module);
    size_t capacity = module->hazard ? 0 : choose_candidates(module);
    if (!capacity)
        return;
    scan_module(module);
    if (module->hazard)
        return;
    struct patched_module *patched = map_zeroes(patched_bytes(capacity));
    if (!patched) {
        module->hazard = NO_MEMORY;
        return;
    }
    *patched = (struct patched_module){patched_modules, module->start, module->end, NULL, capacity};
    module->hazard = install(module, patched);
    if (module->hazard)
        patched_module_free(patched);
    else
        patched_modules = patched;
}

static void patch_module(struct module *module) {
    /* A jump takes at least two bytes. Only the pages that are used cost memory. */
    size_t code_bytes = module->code_end - module->code_start;
    size_t function_bytes = module->tables.count * sizeof(struct function);
    size_t tail_call_bytes = (code_bytes / 2 + module->tables.count) * sizeof(struct tail_call);
    module->functions = map_zeroes(function_bytes);
    module->targets = map_zeroes(code_bytes / 8);
    module->tail_calls = map_zeroes(tail_call_bytes);
    if (!module->functions || !module->targets || !module->tail_calls)
        module->hazard = NO_MEMORY;
    if (!module->hazard)
        patch_functions(module);
    if (!module->hazard && module->is_traced && (module->n_patched || module->is_instrumented))
        imports_redirect(module);
    if (module->is_traced)
        report_module(module);
    if (module->allocator)
        allocators_report(module);
    unmap(module->functions, function_bytes);
    unmap(module->targets, code_bytes / 8);
    unmap(module->tail_calls, tail_call_bytes);
}

void module_patch(const struct dl_phdr_info *loaded, bool is_traced) {
    char program[OWN_PROC_PATH_BYTES];
    bool is_program = !loaded->dlpi_name[0];
    struct module module = {
        loaded, is_program ? program_invocation_short_name : basename(loaded->dlpi_name),
        .is_traced = is_traced};
    read_segments(&module);
    forget_unloaded(&module);
    symbols_open(&module, is_program ? own_proc_path(program, "exe") : loaded->dlpi_name);
    if (allocators_are_wanted() && module.file_bytes >= sizeof(ElfW(Ehdr)))
        module.allocator = symbols_find_allocator(&module);
    if (is_traced || module.allocator)
        patch_module(&module);
    symbols_close(&module);
}
