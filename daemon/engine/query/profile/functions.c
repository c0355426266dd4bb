#include "query/profile/functions.h"

#include "base/map.h"
#include "store/read/untraced.h"

enum code_owner {
    CODE_OF_PROGRAM,
    CODE_OF_SYSTEM,  /* that both the program and profd call */
    CODE_OF_WRAPPER, /* profd's, which goes on to make the program's own call, such as malloc() */
    CODE_OF_PATCHER, /* profd's; dlopen() runs the program's constructors inside it */
    CODE_OF_CLIENT,  /* profd's, and so is all that it calls */
};

/* What one stack frame means in the current process. */
struct frame_role {
    enum code_owner owner;
    struct function *function; /* NULL if it is inlined, profd's, or no code at all */
    uint32_t traced_site;      /* if the process has a zone for each of the function's calls */
};

struct functions {
    struct catalog *catalog;
    GPtrArray *all;
    GHashTable *by_key;
    GStringChunk *texts;
    bool knows_zones;

    struct process *process;
    struct sample_cursor *samples;
    GHashTable *roles;        /* by frame number */
    GHashTable *by_site;      /* functions */
    GHashTable *traced_sites; /* by function */
    struct sampled_calls calls;
};

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Without a line, a site's file is its module. The loader and the kernel may know a library by
 * different paths and version numbers. */
static char *key_of(const struct site *site, bool has_source) {
    const char *file = has_source ? site->file : base_name(site->file);
    size_t length = strlen(file);
    for (const char *dot = file; !has_source && (dot = strchr(dot, '.')); dot++)
        if (g_ascii_isdigit(dot[1]) || strcmp(dot, ".so") == 0 || g_str_has_prefix(dot, ".so."))
            length = MIN(length, (size_t)(dot - file));
    return g_strdup_printf("%s\n%.*s", site->name, (int)length, file);
}

static struct function *find_function(struct functions *functions, const struct site *site,
                                      bool has_source) {
    g_autofree char *key = key_of(site, has_source);
    struct function *function = g_hash_table_lookup(functions->by_key, key);
    if (function)
        return function;
    function = g_new(struct function, 1);
    *function = (struct function){*site, catalog_picks_site(functions->catalog, site)};
    function->site.id = FUNCTION_FIRST_SITE + functions->all->len;
    function->site.name = g_string_chunk_insert(functions->texts, site->name);
    function->site.function = site->function[0] ? function->site.name : "";
    function->site.file = g_string_chunk_insert_const(functions->texts, site->file);
    g_ptr_array_add(functions->all, function);
    g_hash_table_insert(functions->by_key, STEAL(key), function);
    return function;
}

/* A function without a symbol has only its address for a name. */
static struct function *function_of_site(struct functions *functions, const struct site *site) {
    bool is_function = site->function[0] ? strcmp(site->name, site->function) == 0 : !site->line;
    return is_function && functions->knows_zones ? find_function(functions, site, site->line > 0)
                                                 : NULL;
}

#define SITES_FOR_EACH(site, process)                                                              \
    for (const struct site *site = process_site(process, 1); site->id;                             \
         site = process_site(process, site->id + 1))

struct functions *functions_new(struct catalog *catalog, bool knows_zones) {
    struct functions *functions = g_new(struct functions, 1);
    *functions = (struct functions){
        .catalog = catalog,
        .knows_zones = knows_zones,
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .texts = g_string_chunk_new(4096),
        .roles = map_new(g_free),
        .by_site = map_new(NULL),
        .traced_sites = map_new(NULL),
    };
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        SITES_FOR_EACH(site, process) {
            struct function *function = function_of_site(functions, site);
            if (!function)
                continue;
            function->has_zones = true;
            function->has_gaps |= untraced_cause(process, site->id) != UNTRACED_NOT;
        }
    return functions;
}

void functions_free(struct functions *functions) {
    if (!functions)
        return;
    g_ptr_array_unref(functions->all);
    g_hash_table_unref(functions->by_key);
    g_string_chunk_free(functions->texts);
    g_hash_table_unref(functions->roles);
    g_hash_table_unref(functions->by_site);
    g_hash_table_unref(functions->traced_sites);
    g_free(functions);
}

bool functions_know_zones(const struct functions *functions) {
    return functions->knows_zones;
}

struct function *functions_get(const struct functions *functions, uint32_t id) {
    uint32_t index = id - FUNCTION_FIRST_SITE;
    return index < functions->all->len ? functions->all->pdata[index] : NULL;
}

void functions_start_process(struct functions *functions, struct process *process,
                             struct sample_cursor *samples) {
    functions->process = process;
    functions->samples = samples;
    g_hash_table_remove_all(functions->roles);
    g_hash_table_remove_all(functions->by_site);
    g_hash_table_remove_all(functions->traced_sites);
    SITES_FOR_EACH(site, process) {
        struct function *function = function_of_site(functions, site);
        if (!function)
            continue;
        map_set(functions->by_site, site->id, function);
        /* A compiler's clones of one function are several sites, and any may have been dropped. */
        uint32_t traced = untraced_cause(process, site->id) ? 0 : site->id;
        if (!traced || !g_hash_table_contains(functions->traced_sites, function))
            g_hash_table_insert(functions->traced_sites, function, GUINT_TO_POINTER(traced));
    }
}

struct function *functions_of_zone(const struct functions *functions, uint32_t site) {
    return map_get(functions->by_site, site);
}

static bool has_any_prefix(const char *text, const char *const *prefixes) {
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

#define HAS_PREFIX(text, ...) has_any_prefix(text, (const char *const[]){__VA_ARGS__, NULL})

static enum code_owner owner_of(const struct stack_frame *frame) {
    const char *module = base_name(frame->module);
    if (HAS_PREFIX(module, "libprofd-patch") && strcmp(frame->name, "profd_return_stubs") != 0)
        return CODE_OF_PATCHER;
    if (HAS_PREFIX(module, "libprofd-"))
        return CODE_OF_WRAPPER;
    /* The names are for a program that links the client statically. */
    if (HAS_PREFIX(module, "libprofclient") ||
        HAS_PREFIX(frame->name, "__cyg_profile_func_", "profd_zone_", "profd_function_"))
        return CODE_OF_CLIENT;
    return frame->name[0] == '[' || HAS_PREFIX(module, "[", "libc.so", "libZydis")
               ? CODE_OF_SYSTEM
               : CODE_OF_PROGRAM;
}

static const struct frame_role *role_of(struct functions *functions, uint32_t number) {
    struct frame_role *role = map_get(functions->roles, number);
    if (role)
        return role;
    const struct stack_frame *frame =
        sample_cursor_frame(functions->samples, functions->process, number);
    role = map_ensure(functions->roles, number, sizeof(*role));
    role->owner = owner_of(frame);
    if (frame->is_inlined || role->owner >= CODE_OF_WRAPPER ||
        strcmp(frame->name, SAMPLE_TRUNCATED_NAME) == 0)
        return role;
    bool has_source = frame->file[0];
    struct site site = {.name = frame->name,
                        .function = frame->name,
                        .file = has_source ? frame->file : frame->module,
                        .category = "",
                        .unit = ""};
    role->function = find_function(functions, &site, has_source);
    role->traced_site =
        GPOINTER_TO_UINT(g_hash_table_lookup(functions->traced_sites, role->function));
    return role;
}

static bool is_overhead(struct functions *functions, const struct sample *sample) {
    bool is_in_system = true;
    for (uint32_t i = 0; i < sample->n_frames; i++) {
        enum code_owner owner = role_of(functions, sample->frames[i])->owner;
        if (owner == CODE_OF_CLIENT || (owner == CODE_OF_PATCHER && is_in_system) ||
            (owner == CODE_OF_WRAPPER && i == 0))
            return true;
        is_in_system &= owner == CODE_OF_SYSTEM;
    }
    return false;
}

/* The frame that opened the innermost zone, or n_frames if the stack lacks it: a stack may be cut
 * short, and a tail call leaves no frame. */
static uint32_t find_zone_frame(struct functions *functions, const struct sample *sample) {
    const struct zone_tracker *zones = sample->item.zone_tracker;
    if (zones->depth == 0)
        return sample->n_frames;
    const struct site *site = process_site(functions->process, zones->zones[zones->depth].site);
    const char *name = site->function[0] ? site->function : site->name;
    const struct function *timed = functions_of_zone(functions, site->id);
    /* Another file may have a function of the same name. But a zone's own file may also be spelt
     * otherwise than in the debug information, so the name alone is better than nothing. */
    uint32_t namesake = sample->n_frames;
    for (uint32_t i = 0; i < sample->n_frames; i++) {
        uint32_t frame = sample->frames[i];
        if (strcmp(sample_cursor_frame(functions->samples, functions->process, frame)->name,
                   name) != 0)
            continue;
        const struct function *function = role_of(functions, frame)->function;
        if (!timed || !function || function == timed)
            return i;
        namesake = MIN(namesake, i);
    }
    return namesake;
}

const struct sampled_calls *functions_read_stack(struct functions *functions,
                                                 const struct sample *sample) {
    struct sampled_calls *calls = &functions->calls;
    calls->n_inside = calls->n_untraced = calls->n_short_zones = 0;
    if ((calls->is_overhead = is_overhead(functions, sample)))
        return calls;
    uint32_t zone_frame = find_zone_frame(functions, sample);
    bool may_have_short_zones =
        functions->process->min_duration &&
        (zone_frame < sample->n_frames || !sample->item.zone_tracker->depth);
    bool is_inside = true;
    for (uint32_t i = 0; i < sample->n_frames; i++) {
        const struct frame_role *role = role_of(functions, sample->frames[i]);
        is_inside &= i < zone_frame && !role->traced_site;
        if (role->traced_site && i < zone_frame && may_have_short_zones)
            calls->short_zones[calls->n_short_zones++] = role->traced_site;
        if (role->traced_site || !role->function)
            continue;
        calls->untraced[calls->n_untraced++] = role->function;
        if (is_inside)
            calls->inside[calls->n_inside++] = role->function;
    }
    return calls;
}
