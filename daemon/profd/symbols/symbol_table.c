#include "symbols/symbol_table.h"

#include "base/map.h"
#include "symbols/range_index.h"

enum { MAX_LISTED_NAMES = 3 };

struct symbol_table {
    Dwfl_Module *module;
    GArray *ranges;    /* `what` is the symbol's index */
    GHashTable *names; /* by start */
    GHashTable *files; /* by start, for symbol_table_file(); NULL until needed */
};

struct candidate {
    const char *symbol;
    bool is_weak;
};

struct symbol_table *symbol_table_new(Dwfl_Module *module, int kind) {
    struct symbol_table *table = g_new(struct symbol_table, 1);
    *table = (struct symbol_table){module, range_index_new(), map_new(g_free)};
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !name[0] || !address)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        /* Assembly often leaves out the type. */
        if (type == kind || (type == STT_NOTYPE && symbol.st_size))
            g_array_append_vals(
                table->ranges,
                &(struct range){address, address + MAX(symbol.st_size, 1), GINT_TO_POINTER(i)}, 1);
    }
    range_index_sort(table->ranges);
    return table;
}

void symbol_table_free(struct symbol_table *table) {
    if (!table)
        return;
    g_array_unref(table->ranges);
    g_hash_table_unref(table->names);
    g_clear_pointer(&table->files, g_hash_table_unref);
    g_free(table);
}

/* A version that is not the default, as in cfree@GLIBC_2.2.5, is there only for old programs. */
static bool is_obsolete(const char *symbol) {
    const char *version = strchr(symbol, '@');
    return version && version[1] != '@';
}

/* libc's write() is also __write, __libc_write and __GI___libc_write. */
static int compare_candidates(gconstpointer left, gconstpointer right) {
    const char *a = ((const struct candidate *)left)->symbol,
               *b = ((const struct candidate *)right)->symbol;
    int order = g_str_has_prefix(a, "__GI_") - g_str_has_prefix(b, "__GI_");
    order = order ? order : (int)strspn(a, "_") - (int)strspn(b, "_");
    order = order ? order : is_obsolete(a) - is_obsolete(b);
    order = order ? order : (int)strcspn(a, "@") - (int)strcspn(b, "@");
    return order ? order : strcmp(a, b);
}

/* The file does not say which symbols are aliases, but in C those are usually marked so. */
static bool looks_like_an_alias(const struct candidate *candidate) {
    return !symbol_is_mangled(candidate->symbol) &&
           (candidate->is_weak || candidate->symbol[0] == '_' || is_obsolete(candidate->symbol));
}

/* The symbols that have the same range as @last, the plainest first. */
static GArray *find_candidates(const struct symbol_table *table, const struct range *last) {
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    const struct range *ranges = (const struct range *)table->ranges->data;
    for (ptrdiff_t i = last - ranges; i >= 0 && range_compare(&ranges[i], last) == 0; i--) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym_info(table->module, GPOINTER_TO_INT(ranges[i].what),
                                                   &symbol, &(GElf_Addr){0}, NULL, NULL, NULL);
        g_array_append_vals(candidates,
                            &(struct candidate){name, GELF_ST_BIND(symbol.st_info) == STB_WEAK}, 1);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static char *join_names(GArray *candidates, enum symbol_language language) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *list = g_string_new(NULL);
    ARRAY_FOR_EACH(const struct candidate, candidate, candidates) {
        if (list->len && looks_like_an_alias(candidate))
            continue;
        char *name = symbol_name_new(candidate->symbol, language);
        if (g_hash_table_add(names, name) && g_hash_table_size(names) <= MAX_LISTED_NAMES)
            g_string_append(g_string_append(list, list->len ? " | " : ""), name);
    }
    if (g_hash_table_size(names) > MAX_LISTED_NAMES)
        g_string_append_printf(list, " | (%u more)", g_hash_table_size(names) - MAX_LISTED_NAMES);
    return symbol_name_shorten(g_string_free(list, FALSE));
}

const char *symbol_table_name(struct symbol_table *table, uint64_t address,
                              enum symbol_language language) {
    const struct range *range = range_index_find(table->ranges, address);
    if (!range)
        return NULL;
    char *name = map_get(table->names, range->start);
    if (!name) {
        g_autoptr(GArray) candidates = find_candidates(table, range);
        map_set(table->names, range->start, name = join_names(candidates, language));
    }
    return name[0] ? name : NULL;
}

uint64_t symbol_table_offset(const struct symbol_table *table, uint64_t address) {
    return address - range_index_find(table->ranges, address)->start;
}

/* A function, or a clone or piece of one. */
struct named_code {
    const char *symbol, *file; /* the file is "" unless the symbol is static */
    uint64_t start;
};

/* Compares symbols without the suffixes of clones. */
static int compare_stems(gconstpointer left, gconstpointer right) {
    const char *a = ((const struct named_code *)left)->symbol,
               *b = ((const struct named_code *)right)->symbol;
    size_t length = strcspn(a, "."), other_length = strcspn(b, ".");
    return length != other_length ? (length > other_length ? 1 : -1) : memcmp(a, b, length);
}

/* In the table, the static symbols of each source file follow a symbol with that file's name. */
static GArray *list_code(Dwfl_Module *module) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct named_code));
    const char *file = "";
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        if (!name || !address || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        struct named_code code = {name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? file : "",
                                  address};
        g_array_append_val(list, code);
    }
    return list;
}

/* A global function's clones are static too. So a file counts only if it has the plain name. */
static void note_namesakes(GHashTable *files, const struct named_code *codes, guint count) {
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_global = false;
    for (guint i = 0; i < count; i++)
        has_global |= !codes[i].file[0];
    for (guint i = 0; i < count; i++)
        if (!has_global || !strchr(codes[i].symbol, '.'))
            g_hash_table_add(owners, (void *)codes[i].file);
    for (guint i = 0; i < count && g_hash_table_size(owners) > 1; i++)
        if (codes[i].file[0] && g_hash_table_contains(owners, codes[i].file))
            map_set(files, codes[i].start, (void *)codes[i].file);
}

const char *symbol_table_file(struct symbol_table *table, uint64_t address) {
    if (!table->files) {
        table->files = map_new(NULL);
        g_autoptr(GArray) list = list_code(table->module);
        g_array_sort(list, compare_stems);
        const struct named_code *codes = (const struct named_code *)list->data;
        for (guint first = 0, end = 0; first < list->len; first = end) {
            while (end < list->len && compare_stems(&codes[first], &codes[end]) == 0)
                end++;
            if (end - first > 1)
                note_namesakes(table->files, codes + first, end - first);
        }
    }
    const struct range *range = range_index_find(table->ranges, address);
    return range ? map_get(table->files, range->start) : NULL;
}
