/* Reads a module's file for the names of its functions, and for signs that it must be left alone.
 */
#include "client/patch/machine.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum trait {
    TRAIT_GO,
    TRAIT_RUNTIME,
    TRAIT_SPLIT_STACKS,
    TRAIT_GPROF,
    TRAIT_INSTRUMENTED,
    TRAIT_CLIENT, /* only where it is defined */
    TRAIT_HANDLES_SIGNALS,
    TRAIT_UNWINDS,
    TRAIT_CANCELS_ANYWHERE,
    TRAIT_HAS_CLEANUPS,
    TRAITS,
};

/* A module has a trait if it defines or imports one of these. */
static const struct {
    const char *symbol;
    enum trait trait;
} signs[] = {
    {"crosscall2", TRAIT_GO},
    {"runtime.goexit", TRAIT_GO},
    {"__morestack", TRAIT_SPLIT_STACKS},
    {"caml_start_program", TRAIT_RUNTIME},
    {"caml_call_gc", TRAIT_RUNTIME},
    {"hs_init", TRAIT_RUNTIME},
    {"mcount", TRAIT_GPROF},
    {"_mcount", TRAIT_GPROF},
    {"__fentry__", TRAIT_GPROF},
    {"__cyg_profile_func_enter", TRAIT_INSTRUMENTED},
    {"profd_call_begin", TRAIT_CLIENT},
    {"profd_zone_begin", TRAIT_CLIENT},
    {"profd_message", TRAIT_CLIENT},
    {"request_submit", TRAIT_CLIENT},
    {"sigaction", TRAIT_HANDLES_SIGNALS},
    {"signal", TRAIT_HANDLES_SIGNALS},
    {"__cxa_throw", TRAIT_UNWINDS},
    {"_Unwind_RaiseException", TRAIT_UNWINDS},
    {"_Unwind_Backtrace", TRAIT_UNWINDS},
    {"backtrace", TRAIT_UNWINDS},
    {"pthread_setcanceltype", TRAIT_CANCELS_ANYWHERE},
    {"__gcc_personality_v0", TRAIT_HAS_CLEANUPS},
    {"__gxx_personality_v0", TRAIT_HAS_CLEANUPS},
};

/* Which library they search, or load for, depends on their return address. */
static const char *const caller_functions[] = {"dlopen", "dlmopen", "dlsym", "dlvsym",
                                               "dl_iterate_phdr"};

/* A stretch of the file, as an array. */
struct table {
    const void *items;
    size_t count;
};

static struct table file_table(const struct module *module, uint64_t offset, uint64_t bytes,
                               size_t item_bytes) {
    bool fits = offset <= module->file_bytes && bytes <= module->file_bytes - offset &&
                (item_bytes == 1 || offset % 8 == 0);
    return fits ? (struct table){module->file + offset, bytes / item_bytes} : (struct table){0};
}

static struct table section_headers(const struct module *module) {
    const ElfW(Ehdr) *elf = (const void *)module->file;
    return file_table(module, elf->e_shoff, elf->e_shnum * sizeof(ElfW(Shdr)), sizeof(ElfW(Shdr)));
}

struct symbol_table {
    struct table symbols, names;
};

static struct symbol_table symbol_table_at(const struct module *module, size_t place) {
    struct table headers = section_headers(module);
    const ElfW(Shdr) *sections = headers.items;
    if (place >= headers.count || sections[place].sh_link >= headers.count)
        return (struct symbol_table){0};
    const ElfW(Shdr) *symbols = &sections[place], *names = &sections[symbols->sh_link];
    struct symbol_table table = {
        file_table(module, symbols->sh_offset, symbols->sh_size, sizeof(ElfW(Sym))),
        file_table(module, names->sh_offset, names->sh_size, 1)};
    bool is_ended = table.names.count && !((const char *)table.names.items)[table.names.count - 1];
    return is_ended ? table : (struct symbol_table){0};
}

static const char *name_at(const struct symbol_table *table, size_t place) {
    const ElfW(Sym) *symbols = table->symbols.items;
    return place < table->symbols.count && symbols[place].st_name < table->names.count
               ? (const char *)table->names.items + symbols[place].st_name
               : "";
}

/* The first page holds the program headers and the build id. */
static bool is_loaded_file(const struct module *module) {
    size_t bytes = module_readable_bytes(module, module->start);
    bytes = bytes < 1024 ? bytes : 1024;
    return bytes >= sizeof(ElfW(Ehdr)) && module->file_bytes >= bytes &&
           memcmp(module->file, (const void *)module->start, bytes) == 0;
}

void symbols_open(struct module *module, const char *path) {
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    void *file = fd >= 0 && fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    syscall(SYS_close, fd);
    if (file != MAP_FAILED) {
        module->file = file;
        module->file_bytes = (size_t)status.st_size;
    }
    if (!module->file || !is_loaded_file(module))
        module->hazard = "its file cannot be read, or is not the one that was loaded";
}

void symbols_close(struct module *module) {
    if (module->file)
        munmap((void *)module->file, module->file_bytes);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Code that the compiler split off or added. Its time belongs to the function that it serves. */
static bool is_fragment(const char *name) {
    return strstr(name, ".cold") || strstr(name, ".part.") || strstr(name, ".__part.") ||
           starts_with(name, "OUTLINED_FUNCTION_") || starts_with(name, "__x86_") ||
           starts_with(name, "__llvm_retpoline_") || starts_with(name, "_Unwind_") ||
           strcmp(name, "_start") == 0;
}

/* Some compilers begin a function's unwind entry after the no-ops of its patchable entry. */
static struct function *function_at(struct module *module, uintptr_t address, size_t bytes) {
    struct function *function = module_find_function(module, address);
    if (function)
        return function->start == address ? function : NULL;
    if (module_readable_bytes(module, address) < bytes)
        return NULL;
    uintptr_t body = machine_skip_entry(address, address + bytes);
    function = module_find_function(module, body);
    if (!function || function->start < address)
        return NULL;
    function->start = address;
    return function;
}

static void add_function(struct module *module, const ElfW(Sym) * symbol, const char *name) {
    struct function *function =
        function_at(module, module->loaded->dlpi_addr + symbol->st_value, symbol->st_size);
    allocators_note_symbol(module, function, name);
    enum choice choice = module->is_traced ? options_choose_function(name) : CHOICE_SKIPPED;
    if (!function) {
        if (symbol->st_size && choice != CHOICE_SKIPPED && !is_fragment(name))
            report_refusal(module, name, choice, REFUSAL_NO_TABLES);
        return;
    }
    function->is_fragment |= is_fragment(name);
    if (!function->symbol || choice > function->choice) {
        function->symbol = name;
        function->choice = choice;
    }
}

static void find_traits(const struct symbol_table *table, bool has[TRAITS]) {
    const ElfW(Sym) *symbols = table->symbols.items;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const char *name = name_at(table, i);
        for (size_t row = 0; row < COUNT(signs); row++)
            if (name[0] == signs[row].symbol[0] && strcmp(name, signs[row].symbol) == 0 &&
                (signs[row].trait != TRAIT_CLIENT || symbols[i].st_shndx != SHN_UNDEF))
                has[signs[row].trait] = true;
    }
}

static void find_slots(struct module *module, const ElfW(Shdr) * section) {
    struct symbol_table table = symbol_table_at(module, section->sh_link);
    struct table relocations =
        file_table(module, section->sh_offset, section->sh_size, sizeof(ElfW(Rela)));
    /* The loader has relocated the entry, unless the dynamic section is read-only. */
    uintptr_t of_plt = imports_dynamic_entry(module->loaded, DT_JMPREL);
    if (relocations.count &&
        (of_plt == section->sh_addr || of_plt == module->loaded->dlpi_addr + section->sh_addr)) {
        module->dynamic_symbols = table.symbols.items;
        module->n_dynamic_symbols = table.symbols.count;
        module->plt_relocations = relocations.items;
        module->n_plt_relocations = relocations.count;
    }
    for (size_t i = 0; i < relocations.count; i++) {
        const ElfW(Rela) *relocation = (const ElfW(Rela) *)relocations.items + i;
        const char *name = name_at(&table, ELF64_R_SYM(relocation->r_info));
        uintptr_t slot = module->loaded->dlpi_addr + relocation->r_offset;
        if (!relocation->r_addend)
            imports_note_slot(module, name, slot);
        if (starts_with(name, "__cyg_profile_func_") && module->n_hook_slots < MAX_HOOK_SLOTS)
            module->hook_slots[module->n_hook_slots++] = slot;
        for (size_t row = 0; name[0] == 'd' && row < COUNT(caller_functions); row++)
            if (strcmp(name, caller_functions[row]) == 0 &&
                module->n_caller_slots < MAX_CALLER_SLOTS)
                module->caller_slots[module->n_caller_slots++] = slot;
    }
}

uintptr_t symbols_slot_target(const struct module *module, uintptr_t slot) {
    uintptr_t base = module->loaded->dlpi_addr;
    /* The PLT's slots are in a row. One that is bound lazily does not hold its target yet. */
    const ElfW(Rela) *relocations = module->plt_relocations;
    size_t place = relocations ? (slot - base - relocations->r_offset) / sizeof(slot) : SIZE_MAX;
    if (place < module->n_plt_relocations && base + relocations[place].r_offset == slot) {
        size_t symbol = ELF64_R_SYM(relocations[place].r_info);
        return symbol < module->n_dynamic_symbols &&
                       module->dynamic_symbols[symbol].st_shndx != SHN_UNDEF
                   ? base + module->dynamic_symbols[symbol].st_value
                   : 0;
    }
    return slot % sizeof(slot) == 0 && module_readable_bytes(module, slot) >= sizeof(slot)
               ? *(const uintptr_t *)slot
               : 0;
}

static bool is_entry_list(const struct module *module, const ElfW(Shdr) * section) {
    static const char name[] = "__patchable_function_entries";
    struct table headers = section_headers(module);
    size_t place = ((const ElfW(Ehdr) *)module->file)->e_shstrndx;
    if (place >= headers.count)
        return false;
    uint64_t offset = ((const ElfW(Shdr) *)headers.items)[place].sh_offset + section->sh_name;
    const char *found = file_table(module, offset, sizeof(name), 1).items;
    return found && memcmp(found, name, sizeof(name)) == 0;
}

static const char *hazard_of(const bool has[TRAITS]) {
    if (has[TRAIT_GO])
        return "it has Go code, whose stacks move";
    if (has[TRAIT_RUNTIME])
        return "its language's runtime reads return addresses";
    if (has[TRAIT_SPLIT_STACKS])
        return HAZARD_SPLIT_STACKS;
    if (has[TRAIT_GPROF])
        return "it is built with -pg, which reads return addresses";
    if (has[TRAIT_CLIENT])
        return "it holds a static copy of libprofclient";
    /* A trampoline has no unwind tables. */
    if (has[TRAIT_CANCELS_ANYWHERE] && has[TRAIT_HAS_CLEANUPS])
        return "it may cancel a thread at any instruction, and has destructors to run";
    return NULL;
}

enum allocator_kind symbols_find_allocator(const struct module *module) {
    struct table headers = section_headers(module);
    const ElfW(Shdr) *sections = headers.items;
    enum allocator_kind kind = ALLOCATOR_NONE;
    for (size_t i = 0; i < headers.count; i++) {
        if (sections[i].sh_type != SHT_SYMTAB && sections[i].sh_type != SHT_DYNSYM)
            continue;
        struct symbol_table table = symbol_table_at(module, i);
        const ElfW(Sym) *symbols = table.symbols.items;
        for (size_t at = 0; at < table.symbols.count; at++) {
            if (symbols[at].st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbols[at].st_info) != STT_FUNC)
                continue;
            enum allocator_kind shown = allocators_kind_shown_by(&symbols[at], name_at(&table, at));
            kind = shown > kind ? shown : kind;
        }
    }
    return kind;
}

void symbols_read(struct module *module) {
    struct table headers = section_headers(module);
    const ElfW(Shdr) *sections = headers.items;
    struct symbol_table fullest = {0};
    bool has[TRAITS] = {0};
    module->is_stripped = true;
    for (size_t i = 0; i < headers.count; i++) {
        if (is_entry_list(module, &sections[i])) {
            module->entry_list = module->loaded->dlpi_addr + sections[i].sh_addr;
            module->entry_list_end = module->entry_list + sections[i].sh_size;
        }
        if (sections[i].sh_type == SHT_RELA && sections[i].sh_flags & SHF_ALLOC)
            find_slots(module, &sections[i]);
        if (sections[i].sh_type != SHT_SYMTAB && sections[i].sh_type != SHT_DYNSYM)
            continue;
        struct symbol_table table = symbol_table_at(module, i);
        find_traits(&table, has);
        if (module->is_stripped)
            fullest = table;
        module->is_stripped &= sections[i].sh_type != SHT_SYMTAB;
    }
    module->hazard = headers.count ? hazard_of(has) : "its file has no section headers";
    module->is_instrumented = has[TRAIT_INSTRUMENTED] && !has[TRAIT_CLIENT];
    module->unwinds_from_signals = has[TRAIT_HANDLES_SIGNALS] && has[TRAIT_UNWINDS];
    if (module->hazard)
        return;
    const ElfW(Sym) *symbols = fullest.symbols.items;
    for (size_t i = 0; i < fullest.symbols.count; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbols[i].st_info) == STT_TLS ||
            name_at(&fullest, i)[0] == '$')
            continue;
        scan_add_target(module, module->loaded->dlpi_addr + symbols[i].st_value);
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
            add_function(module, &symbols[i], name_at(&fullest, i));
    }
}
