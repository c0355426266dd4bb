/* Finds out which functions are safe to patch. All of a module's code is read, since a jump into a
 * prologue may come from anywhere. */
#include "client/patch/machine.h"

struct function *module_find_function(const struct module *module, uintptr_t address) {
    size_t after = 0;
    for (size_t end = module->tables.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (module->functions[middle].start <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after && address < module->functions[after - 1].end ? &module->functions[after - 1]
                                                               : NULL;
}

size_t module_readable_bytes(const struct module *module, uintptr_t address) {
    const struct dl_phdr_info *loaded = module->loaded;
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t offset = address - loaded->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && offset < segment->p_filesz)
            return segment->p_filesz - offset;
    }
    return 0;
}

void function_refuse(struct function *function, enum refusal refusal) {
    if (!function->refusal)
        function->refusal = refusal;
}

void scan_add_target(struct module *module, uintptr_t address) {
    uintptr_t offset = address - module->code_start;
    if (offset < module->code_end - module->code_start)
        module->targets[offset / 8] |= 1 << offset % 8;
}

bool scan_has_target(const struct module *module, uintptr_t start, uintptr_t end) {
    for (uintptr_t at = start - module->code_start; at < end - module->code_start; at++)
        if (module->targets[at / 8] >> at % 8 & 1)
            return true;
    return false;
}

static void add_tail_call(struct module *module, struct function *from, struct function *to) {
    module->tail_calls[module->n_tail_calls++] = (struct tail_call){
        (uint32_t)(from - module->functions), (uint32_t)(to - module->functions)};
}

void scan_add_slot_jump(struct module *module, struct function *from, uintptr_t slot) {
    for (size_t i = 0; i < module->n_caller_slots; i++)
        from->uses_return_address |= module->caller_slots[i] == slot;
    struct function *to = module_find_function(module, symbols_slot_target(module, slot));
    if (to)
        add_tail_call(module, from, to);
}

void scan_add_jump(struct module *module, struct function *from, uintptr_t target, bool has_frame) {
    scan_add_target(module, target);
    if (target >= from->start && target < from->end) {
        if (target == from->start)
            function_refuse(from, REFUSAL_JUMP_INTO_PROLOGUE);
        return;
    }
    uintptr_t slot = machine_plt_slot(module, target);
    if (slot)
        scan_add_slot_jump(module, from, slot);
    struct function *to = module_find_function(module, target);
    /* Code without unwind tables is not scanned, so it may do anything. Padding does nothing. */
    if (!to) {
        from->uses_return_address |= !slot && target != from->end;
        return;
    }
    /* The top of the stack is then no return address. */
    if (has_frame && target == to->start)
        function_refuse(to, REFUSAL_ODD_CODE);
    /* The whole PLT has one unwind entry. */
    if (!slot)
        add_tail_call(module, from, to);
}

struct row_scan {
    struct code_scan code;
    bool is_past_entry, has_frame;
};

static void scan_row(void *data, const struct call_frame_row *row) {
    struct row_scan *scan = data;
    struct function *function = scan->code.function;
    scan->has_frame = !row_is_as_at_entry(row);
    if (!scan->is_past_entry && scan->has_frame)
        function_refuse(function, REFUSAL_ODD_CODE);
    scan->is_past_entry = true;
    function->uses_return_address |= !row->has_usual_return;
    machine_scan(&scan->code, row);
}

static void scan_function(struct module *module, size_t place) {
    struct function *function = &module->functions[place];
    struct row_scan scan = {{module, function, function->start}};
    struct eh_function entry;
    if (function->start == function->end || !eh_index_at(&module->tables, place, &entry) ||
        entry.is_signal_frame || !call_frame_list_rows(&entry, scan_row, &scan))
        function_refuse(function, REFUSAL_ODD_CODE);
    if (scan.code.falls_through)
        scan_add_jump(module, function, function->end, scan.has_frame);
}

/* Tables of labels, and the jump tables of code that is not position-independent. */
static void scan_data(struct module *module) {
    const struct dl_phdr_info *loaded = module->loaded;
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        bool may_hold_addresses = segment->p_flags & PF_W || !loaded->dlpi_addr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || !may_hold_addresses)
            continue;
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (uintptr_t at = (start + 7) & -8UL; at + 8 <= end; at += 8)
            if (at < module->entry_list || at >= module->entry_list_end)
                scan_add_target(module, *(const uintptr_t *)at);
    }
}

/* A module may define strlen() or mmap() for the whole process. The tracer's own calls would then
 * count as the program's. Its libraries are bound at load, so their GOTs show which these are. */
static int refuse_tracer_imports(struct dl_phdr_info *library, size_t size, void *module) {
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_GNU_RELRO || !is_tracer_library(library->dlpi_name))
            continue;
        const uintptr_t *words = (const uintptr_t *)(library->dlpi_addr + segment->p_vaddr);
        for (size_t word = 0; word < segment->p_filesz / sizeof(*words); word++) {
            struct function *function = module_find_function(module, words[word]);
            if (function && !function->allocator_call)
                function_refuse(function, REFUSAL_CALLED_BY_TRACER);
        }
    }
    return 0;
}

/* A function that is reached by a tail call sees the return address of the one that made it. */
static void follow_tail_calls(struct module *module) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < module->n_tail_calls; i++) {
            struct function *from = &module->functions[module->tail_calls[i].from];
            if (!from->uses_return_address &&
                module->functions[module->tail_calls[i].to].uses_return_address)
                has_changed = from->uses_return_address = true;
        }
    }
}

static enum refusal judge(const struct module *module, struct function *function) {
    if (function->uses_return_address && !function->allocator_call)
        return REFUSAL_USES_RETURN_ADDRESS;
    enum refusal refusal = machine_plan(module, function);
    if (refusal)
        return refusal;
    /* A table of distances between labels cannot be found, and may lead anywhere. */
    bool may_jump_anywhere = function->has_indirect_jump && function->takes_own_label &&
                             !machine_has_patchable_entry(function);
    return may_jump_anywhere || scan_has_target(module, function->start + 1,
                                                function->patch_at + function->moved_bytes)
               ? REFUSAL_JUMP_INTO_PROLOGUE
               : REFUSAL_NONE;
}

void scan_module(struct module *module) {
    for (size_t i = 0; i < module->tables.count; i++)
        scan_function(module, i);
    scan_data(module);
    follow_tail_calls(module);
    dl_iterate_phdr(refuse_tracer_imports, module);
    for (size_t i = 0; i < module->tables.count; i++)
        if (module->functions[i].is_candidate && !module->functions[i].refusal)
            module->functions[i].refusal = judge(module, &module->functions[i]);
}
