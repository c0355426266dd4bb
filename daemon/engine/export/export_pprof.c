/* profile.proto. Its fields may come in any order, so strings are written as they are needed. */
#include "base/map.h"
#include "base/protobuf.h"
#include "export/call_paths.h"
#include "store/read/frame_index.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { ENTRY_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE };
// clang-format on

struct mapping {
    uint32_t id;
    uint64_t file, build_id; /* in the string table */
    bool is_program;
};

struct pprof {
    struct output *output;
    GHashTable *strings; /* their places, plus 1 */
    struct global_sites *places;
    uint32_t n_places;
    GHashTable *locations; /* ids, by mapping and place */
    GHashTable *mappings;  /* by file and build id */
    struct process *process;
    struct frame_index *frames; /* of that process */
    GArray *stack;              /* of locations' ids */
};

/* Call it outside any nested message. */
static uint64_t string_index(struct pprof *pprof, const char *text) {
    if (!g_hash_table_contains(pprof->strings, text)) {
        g_hash_table_insert(pprof->strings, g_strdup(text),
                            GUINT_TO_POINTER(g_hash_table_size(pprof->strings) + 1));
        protobuf_text(&pprof->output->pending, PROFILE_STRING, text);
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(pprof->strings, text)) - 1;
}

/* A ValueType, a Label and a Line are each two numbers, in fields 1 and 2. */
static void write_pair(struct bytes *out, unsigned field, uint64_t first, uint64_t second) {
    size_t pair = protobuf_open(out, field);
    protobuf_number(out, 1, first);
    protobuf_number(out, 2, second);
    protobuf_close(out, pair);
}

static void write_sample_type(struct pprof *pprof, const char *type, const char *unit) {
    uint64_t type_index = string_index(pprof, type), unit_index = string_index(pprof, unit);
    write_pair(&pprof->output->pending, PROFILE_SAMPLE_TYPE, type_index, unit_index);
}

/* Those of live and allocated memory have the names that Go's heap profiles use. */
static void write_sample_types(struct pprof *pprof, const struct export_job *job) {
    const char *memory = export_flag(job, "heap");
    bool is_sampled = call_paths_are_sampled(job), is_blocked = export_flag(job, "blocked");
    if (!memory) {
        write_sample_type(pprof, is_blocked ? "waits" : is_sampled ? "samples" : "calls", "count");
        write_sample_type(pprof,
                          is_blocked   ? "blocked"
                          : is_sampled ? "cpu"
                                       : "wall",
                          "nanoseconds");
        return;
    }
    bool is_live = strcmp(memory, "live") == 0, is_peak = strcmp(memory, "peak") == 0;
    write_sample_type(pprof,
                      is_live   ? "inuse_objects"
                      : is_peak ? "peak_objects"
                                : "alloc_objects",
                      "count");
    write_sample_type(pprof,
                      is_live   ? "inuse_space"
                      : is_peak ? "peak_space"
                                : "alloc_space",
                      "bytes");
}

/* With no @frame, it is the mapping of the zones that were placed by hand. */
static uint32_t mapping_of(struct pprof *pprof, const struct stack_frame *frame) {
    const char *module = frame ? frame->module : "";
    uint64_t file = string_index(pprof, module);
    uint64_t build_id = string_index(pprof, frame && frame->build_id ? frame->build_id : "");
    struct mapping *mapping =
        map_ensure(pprof->mappings, map_pair((uint32_t)file, (uint32_t)build_id), sizeof(*mapping));
    if (!mapping->id)
        *mapping = (struct mapping){g_hash_table_size(pprof->mappings), file, build_id,
                                    module[0] == '/' && !strstr(strrchr(module, '/'), ".so")};
    return mapping->id;
}

static uint32_t location_of(struct pprof *pprof, uint32_t place, uint32_t mapping) {
    uint32_t id = GPOINTER_TO_UINT(map_get(pprof->locations, map_pair(mapping, place)));
    if (id)
        return id;
    id = g_hash_table_size(pprof->locations) + 1;
    map_set(pprof->locations, map_pair(mapping, place), GUINT_TO_POINTER(id));
    pprof->n_places = MAX(pprof->n_places, place);
    struct bytes *out = &pprof->output->pending;
    size_t location = protobuf_open(out, PROFILE_LOCATION);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_number(out, LOCATION_MAPPING, mapping);
    write_pair(out, LOCATION_LINE, place, global_sites_site(pprof->places, place)->line);
    protobuf_close(out, location);
    return id;
}

/* Fills pprof->stack, outermost first. */
static void locate_path(struct pprof *pprof, const struct call_path *path) {
    if (pprof->process != path->process) {
        frame_index_free(pprof->frames);
        pprof->frames = frame_index_new(pprof->process = path->process);
    }
    g_array_set_size(pprof->stack, path->depth);
    const struct stack_frame *frame = NULL;
    for (uint32_t depth = 0; depth < path->depth; depth++) {
        uint32_t place = path->places[depth];
        frame = frame_index_find(pprof->frames, global_sites_site(pprof->places, place), frame);
        g_array_index(pprof->stack, uint32_t, depth) =
            location_of(pprof, place, mapping_of(pprof, frame));
    }
}

static void write_sample(void *data, const struct call_path *path) {
    struct pprof *pprof = data;
    struct bytes *out = &pprof->output->pending;
    const char *labels[] = {"process", path->process->name, "thread", path->track->name};
    uint64_t indices[G_N_ELEMENTS(labels)];
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        indices[i] = string_index(pprof, labels[i]);
    locate_path(pprof, path);
    size_t sample = protobuf_open(out, PROFILE_SAMPLE);
    for (uint32_t depth = path->depth; depth-- > 0;)
        protobuf_number(out, SAMPLE_LOCATION, g_array_index(pprof->stack, uint32_t, depth));
    protobuf_number(out, SAMPLE_VALUE, (uint64_t)path->count);
    protobuf_number(out, SAMPLE_VALUE, (uint64_t)path->self);
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i += 2)
        write_pair(out, SAMPLE_LABEL, indices[i], indices[i + 1]);
    protobuf_close(out, sample);
    output_pace(pprof->output);
}

static void write_function(struct pprof *pprof, uint32_t id, const struct site *site) {
    struct bytes *out = &pprof->output->pending;
    uint64_t name = string_index(pprof, site->name), file = string_index(pprof, site->file);
    size_t function = protobuf_open(out, PROFILE_FUNCTION);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_number(out, FUNCTION_NAME, name);
    protobuf_number(out, FUNCTION_FILE, file);
    protobuf_number(out, FUNCTION_LINE, site->line);
    protobuf_close(out, function);
    output_pace(pprof->output);
}

/* Unless a mapping says that it has its functions' names, pprof looks for a binary to get them
 * from. */
static void write_mappings(struct pprof *pprof, bool of_programs) {
    struct bytes *out = &pprof->output->pending;
    MAP_FOR_EACH(const struct mapping, mapping, pprof->mappings) {
        if (mapping->is_program != of_programs)
            continue;
        size_t message = protobuf_open(out, PROFILE_MAPPING);
        protobuf_number(out, ENTRY_ID, mapping->id);
        protobuf_number(out, MAPPING_FILE, mapping->file);
        protobuf_number(out, MAPPING_BUILD_ID, mapping->build_id);
        protobuf_number(out, MAPPING_HAS_FUNCTIONS, 1);
        protobuf_close(out, message);
    }
}

static int write_profile(struct export_job *job, struct error *err) {
    TRY(call_paths_check(job, err));
    struct bytes *out = &job->output->pending;
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) locations = map_new(NULL);
    g_autoptr(GHashTable) mappings = map_new(g_free);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct pprof pprof = {job->output, strings, places, 0, locations, mappings, .stack = stack};
    string_index(&pprof, "");
    write_sample_types(&pprof, job);
    const struct run *run = job->catalog->runs->pdata[0];
    protobuf_number(out, PROFILE_TIME, (uint64_t)run->unix_start);
    protobuf_number(out, PROFILE_DURATION, (uint64_t)(run->end - run->start));
    call_paths_visit(job, places, write_sample, &pprof);
    for (uint32_t place = 1; place <= pprof.n_places; place++)
        write_function(&pprof, place, global_sites_site(places, place));
    /* pprof takes the first mapping to be the program's. */
    write_mappings(&pprof, true);
    write_mappings(&pprof, false);
    frame_index_free(pprof.frames);
    return 0;
}

const struct exporter exporter_pprof = {
    .name = "pprof",
    .summary = "self time and calls by call path, for go tool pprof",
    .write = write_profile,
    .flags = call_paths_flags,
    .is_binary = true,
    .is_always_gzipped = true,
};
