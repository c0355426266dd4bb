#include "symbols/elf_module.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "symbols/debug_file.h"
#include "symbols/range_index.h"
#include "symbols/symbol_table.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/stat.h>

/* What libdw itself stores once it has looked for a shared debug file in vain. */
#define NO_SHARED_DWARF ((Dwarf *)-1)

struct elf_module {
    Dwfl_Callbacks callbacks;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    int debug_fd;     /* until libdwfl takes it */
    char *dwarf_path; /* of the module, or of its debug file if that is used */
    int root_fd, shared_fd;
    Dwarf *shared;          /* see debug_file_open_shared() */
    Elf_Data *unwind_index; /* .eh_frame_hdr, if any, at: */
    uint64_t unwind_index_address;
    Dwarf_Addr dwarf_bias;
    bool is_go, has_sought_debug_file;
    struct symbol_table *variables; /* NULL until needed */
    struct symbol_table *symbols;   /* this and the next are NULL until needed */
    GArray *units, *stubs;          /* the ranges of compilation units, and of the PLT's sections */
    GHashTable *definitions;        /* the ranges of a unit's functions, by unit */
    GPtrArray *dies;
};

static Dwarf_Die *find_die(const GArray *ranges, uint64_t address) {
    const struct range *range = range_index_find(ranges, address);
    return range ? (Dwarf_Die *)range->what : NULL;
}

static void add_ranges(GArray *ranges, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start)
            g_array_append_vals(ranges, &(struct range){start, end, die}, 1);
}

static void index_sections(struct elf_module *module) {
    size_t names = 0;
    elf_getshdrstrndx(module->elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(module->elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(module->elf, names, header.sh_name);
        module->is_go |= g_strcmp0(name, ".go.buildinfo") == 0;
        if (name && g_str_has_prefix(name, ".plt"))
            g_array_append_vals(
                module->stubs, &(struct range){header.sh_addr, header.sh_addr + header.sh_size}, 1);
    }
    range_index_sort(module->stubs);
}

/* Unless it is given the shared file, libdw opens whatever path the module names for it. */
static void attach_shared_dwarf(struct elf_module *module) {
    Dwarf *dwarf = dwfl_module_getdwarf(module->module, &(Dwarf_Addr){0});
    if (!dwarf)
        return;
    module->shared_fd = debug_file_open_shared(dwarf, module->dwarf_path, module->root_fd);
    module->shared = module->shared_fd >= 0 ? dwarf_begin(module->shared_fd, DWARF_C_READ) : NULL;
    dwarf_setalt(dwarf, module->shared ? module->shared : NO_SHARED_DWARF);
    if (module->shared)
        dwarf_setalt(module->shared, NO_SHARED_DWARF);
}

static void index_module(struct elf_module *module) {
    if (module->symbols)
        return;
    module->symbols = symbol_table_new(module->module, STT_FUNC);
    module->units = range_index_new();
    module->stubs = range_index_new();
    index_sections(module);
    attach_shared_dwarf(module);
    for (Dwarf_Die *unit = NULL;
         (unit = dwfl_module_nextcu(module->module, unit, &module->dwarf_bias));)
        add_ranges(module->units, unit);
    range_index_sort(module->units);
}

void elf_module_free(struct elf_module *module) {
    if (!module)
        return;
    dwfl_end(module->session);
    dwarf_end(module->shared);
    close_cleanup(&module->debug_fd);
    close_cleanup(&module->root_fd);
    close_cleanup(&module->shared_fd);
    g_free(module->dwarf_path);
    symbol_table_free(module->symbols);
    symbol_table_free(module->variables);
    g_clear_pointer(&module->stubs, g_array_unref);
    g_clear_pointer(&module->units, g_array_unref);
    g_hash_table_unref(module->definitions);
    g_ptr_array_unref(module->dies);
    g_free(module);
}

/* libdwfl calls this if the module lacks symbols or DWARF, and once it has DWARF, for the shared
 * file, which is left to attach_shared_dwarf(). */
static int find_debuginfo(Dwfl_Module *dwfl, void **user_data, const char *name G_GNUC_UNUSED,
                          Dwarf_Addr base G_GNUC_UNUSED, const char *file_name G_GNUC_UNUSED,
                          const char *link G_GNUC_UNUSED, GElf_Word link_crc G_GNUC_UNUSED,
                          char **debug_file_name G_GNUC_UNUSED) {
    struct elf_module *module = *user_data;
    Dwarf_Addr debug_bias;
    dwfl_module_info(dwfl, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
    if (debug_bias != (Dwarf_Addr)-1 || module->has_sought_debug_file)
        return -1;
    module->has_sought_debug_file = true;
    int fd = module->debug_fd >= 0 ? steal_fd(&module->debug_fd) : debug_file_fetch(module->elf);
    g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *path = g_file_read_link(fd_path, NULL);
    if (path) {
        g_free(module->dwarf_path);
        module->dwarf_path = path;
    }
    return fd;
}

struct elf_module *elf_module_new(const struct module_file *file) {
    struct stat status;
    if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct elf_module *module = g_new(struct elf_module, 1);
    *module = (struct elf_module){
        .callbacks = {.find_debuginfo = find_debuginfo},
        .debug_fd = -1,
        .dwarf_path = g_strdup(file->path ? file->path : ""),
        .root_fd = fcntl(file->root_fd, F_DUPFD_CLOEXEC, 0),
        .shared_fd = -1,
        .definitions = map_new((GDestroyNotify)g_array_unref),
        .dies = g_ptr_array_new_with_free_func(g_free),
    };
    module->session = dwfl_begin(&module->callbacks);
    int own = dup(file->fd);
    module->module = dwfl_report_elf(module->session, "module", "module", own, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    if (!module->module) {
        close(own);
        elf_module_free(module);
        return NULL;
    }
    void **user_data;
    dwfl_module_info(module->module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
    *user_data = module;
    module->elf = dwfl_module_getelf(module->module, &(GElf_Addr){0});
    module->debug_fd = debug_file_open(file, module->elf);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME) {
            module->unwind_index = elf_getdata_rawchunk(module->elf, (int64_t)segment.p_offset,
                                                        segment.p_filesz, ELF_T_SWORD);
            module->unwind_index_address = segment.p_vaddr;
        }
    return module;
}

Dwfl_Module *elf_module_dwfl(const struct elf_module *module) {
    return module->module;
}

struct reader elf_module_build_id(const struct elf_module *module) {
    const unsigned char *bits = NULL;
    int length = dwfl_module_build_id(module->module, &bits, &(GElf_Addr){0});
    return reader_of(bits, (size_t)MAX(length, 0));
}

bool elf_module_address(const struct elf_module *module, uint64_t offset, uint64_t *address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    return false;
}

static enum symbol_language language_of(const struct elf_module *module, Dwarf_Die *unit) {
    int language = unit ? dwarf_srclang(unit) : -1;
    if (language == DW_LANG_Ada83 || language == DW_LANG_Ada95)
        return LANGUAGE_ADA;
    return language == DW_LANG_Go || (module->is_go && !unit) ? LANGUAGE_GO : LANGUAGE_EVIDENT;
}

static bool is_in_unwind_table(const struct elf_module *module, uint64_t address) {
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module->module, &bias);
    g_autofree Dwarf_Frame *frame = NULL;
    return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0;
}

const char *elf_module_function(struct elf_module *module, uint64_t address) {
    index_module(module);
    enum symbol_language language =
        language_of(module, find_die(module->units, address - module->dwarf_bias));
    const char *name = symbol_table_name(module->symbols, address, language);
    if (name)
        return name;
    if (range_index_find(module->stubs, address))
        return "(PLT)";
    /* A function in assembly may have no size, or a shorter symbol inside it. */
    name = symbol_table_name(module->symbols, elf_module_function_start(module, address), language);
    return name && is_in_unwind_table(module, address) ? name : NULL;
}

char *elf_module_variable(struct elf_module *module, uint64_t address) {
    if (!module->variables)
        module->variables = symbol_table_new(module->module, STT_OBJECT);
    const char *name = symbol_table_name(module->variables, address, LANGUAGE_EVIDENT);
    uint64_t offset = name ? symbol_table_offset(module->variables, address) : 0;
    return offset ? g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", name, offset) : g_strdup(name);
}

uint64_t elf_module_function_start(const struct elf_module *module, uint64_t address) {
    /* .eh_frame_hdr as linkers write it: this, an offset, a count, then sorted pairs of offsets. */
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { HEAD_WORDS = 3 };
    const Elf_Data *data = module->unwind_index;
    if (!data || data->d_size < HEAD_WORDS * sizeof(int32_t) ||
        memcmp(data->d_buf, usual, sizeof(usual)) != 0)
        return address;
    const int32_t *pairs = (const int32_t *)data->d_buf + HEAD_WORDS;
    uint64_t start = address;
    for (size_t low = 0, high = (data->d_size / sizeof(*pairs) - HEAD_WORDS) / 2; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t candidate = module->unwind_index_address + (uint64_t)pairs[2 * middle];
        if (candidate <= address)
            start = candidate, low = middle + 1;
        else
            high = middle;
    }
    return start;
}

/* Of several lines at a function's first address, the first is the function's own. */
static Dwarf_Line *find_entry_line(Dwarf_Die *unit, Dwarf_Addr address) {
    Dwarf_Lines *lines;
    size_t low = 0, count;
    if (!unit || dwarf_getsrclines(unit, &lines, &count) != 0)
        return NULL;
    Dwarf_Addr found = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (dwarf_lineaddr(dwarf_onesrcline(lines, middle), &found) == 0 && found < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (bool ends; low < count && dwarf_lineaddr(dwarf_onesrcline(lines, low), &found) == 0 &&
                    found == address;
         low++)
        if (dwarf_lineendsequence(dwarf_onesrcline(lines, low), &ends) == 0 && !ends)
            return dwarf_onesrcline(lines, low);
    return dwarf_getsrc_die(unit, address);
}

struct source_place elf_module_place(struct elf_module *module, uint64_t address, bool is_entry) {
    index_module(module);
    address -= module->dwarf_bias;
    Dwarf_Die *unit = find_die(module->units, address);
    if (!unit)
        return (struct source_place){
            symbol_table_file(module->symbols, address + module->dwarf_bias)};
    Dwarf_Line *line = is_entry ? find_entry_line(unit, address) : dwarf_getsrc_die(unit, address);
    struct source_place place = {0};
    if (line && dwarf_lineno(line, &place.line) == 0)
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}

struct indexing {
    struct elf_module *module;
    GArray *ranges;
};

static int index_definition(Dwarf_Die *function, void *data) {
    struct indexing *indexing = data;
    Dwarf_Die *kept = g_memdup2(function, sizeof(*function));
    g_ptr_array_add(indexing->module->dies, kept);
    add_ranges(indexing->ranges, kept);
    return DWARF_CB_OK;
}

/* dwarf_getscopes() would go through the whole unit for each address. */
static const Dwarf_Die *find_definition(struct elf_module *module, Dwarf_Die *unit,
                                        Dwarf_Addr address) {
    GArray *ranges = g_hash_table_lookup(module->definitions, unit);
    if (!ranges) {
        ranges = range_index_new();
        dwarf_getfuncs(unit, index_definition, &(struct indexing){module, ranges}, 0);
        range_index_sort(ranges);
        g_hash_table_insert(module->definitions, unit, ranges);
    }
    return find_die(ranges, address);
}

struct source_place elf_module_entry_place(struct elf_module *module, uint64_t address) {
    index_module(module);
    address -= module->dwarf_bias;
    Dwarf_Die *unit = find_die(module->units, address);
    const Dwarf_Die *found = unit ? find_definition(module, unit, address) : NULL;
    if (!found)
        return (struct source_place){0};
    /* Compilers list the part with the entry first. */
    Dwarf_Die function = *found;
    Dwarf_Addr base, start, end;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0
               ? elf_module_place(module, start + module->dwarf_bias, true)
               : (struct source_place){0};
}

static struct inlined_call describe_call(const struct elf_module *module, Dwarf_Die *call,
                                         Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(call);
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files;
    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    bool has_file = dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
                    dwarf_getsrcfiles(unit, &files, NULL) == 0;
    bool is_artificial = false;
    dwarf_formflag(dwarf_attr_integrate(call, DW_AT_artificial, &attribute), &is_artificial);
    return (struct inlined_call){
        symbol_name_new(name ? name : "(unnamed)", language_of(module, unit)),
        {has_file ? dwarf_filesrc(files, file, NULL, NULL) : NULL, (int)line},
        is_artificial};
}

/* Moves @scope to its child that has the address. */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address) {
    for (int more = dwarf_child(scope, scope); more == 0; more = dwarf_siblingof(scope, scope)) {
        int tag = dwarf_tag(scope);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(scope, address) > 0)
            return true;
    }
    return false;
}

size_t elf_module_inlined(struct elf_module *module, uint64_t address, struct inlined_call *calls,
                          size_t room) {
    index_module(module);
    address -= module->dwarf_bias;
    Dwarf_Die *unit = find_die(module->units, address);
    const Dwarf_Die *function = unit ? find_definition(module, unit, address) : NULL;
    if (!function)
        return 0;
    size_t count = 0;
    for (Dwarf_Die scope = *function; count < room && enter_scope(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = describe_call(module, &scope, unit);
    return count;
}
