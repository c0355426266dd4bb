/* profile.proto. Its fields may come in any order, so strings are written as they are needed. */
#include "base/protobuf.h"
#include "export/call_paths.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { ENTRY_ID = 1, MAPPING_HAS_FUNCTIONS = 7, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE };
// clang-format on

struct pprof {
    struct output *output;
    GHashTable *strings; /* their places, plus 1 */
    uint32_t n_places;
};

/* Call it outside any nested message. The text must outlive the export. */
static uint64_t string_index(struct pprof *pprof, const char *text) {
    if (!g_hash_table_contains(pprof->strings, text)) {
        g_hash_table_insert(pprof->strings, (void *)text,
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

static void write_sample(void *data, const struct call_path *path) {
    struct pprof *pprof = data;
    struct bytes *out = &pprof->output->pending;
    const char *labels[] = {"process", path->process->name, "thread", path->track->name};
    uint64_t indices[G_N_ELEMENTS(labels)];
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        indices[i] = string_index(pprof, labels[i]);
    size_t sample = protobuf_open(out, PROFILE_SAMPLE);
    for (uint32_t depth = path->depth; depth-- > 0;) {
        protobuf_number(out, SAMPLE_LOCATION, path->places[depth]);
        pprof->n_places = MAX(pprof->n_places, path->places[depth]);
    }
    protobuf_number(out, SAMPLE_VALUE, (uint64_t)path->count);
    protobuf_number(out, SAMPLE_VALUE, (uint64_t)path->self);
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i += 2)
        write_pair(out, SAMPLE_LABEL, indices[i], indices[i + 1]);
    protobuf_close(out, sample);
    output_pace(pprof->output);
}

static void write_place(struct pprof *pprof, uint32_t id, const struct site *site) {
    struct bytes *out = &pprof->output->pending;
    uint64_t name = string_index(pprof, site->name), file = string_index(pprof, site->file);
    size_t function = protobuf_open(out, PROFILE_FUNCTION);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_number(out, FUNCTION_NAME, name);
    protobuf_number(out, FUNCTION_FILE, file);
    protobuf_number(out, FUNCTION_LINE, site->line);
    protobuf_close(out, function);
    size_t location = protobuf_open(out, PROFILE_LOCATION);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_number(out, LOCATION_MAPPING, 1);
    write_pair(out, LOCATION_LINE, id, site->line);
    protobuf_close(out, location);
    output_pace(pprof->output);
}

static int write_profile(struct export_job *job, struct error *err) {
    TRY(call_paths_check(job, err));
    struct bytes *out = &job->output->pending;
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    struct pprof pprof = {job->output, strings, 0};
    string_index(&pprof, "");
    write_sample_types(&pprof, job);
    /* Unless a mapping says that it has its functions' names, pprof looks for a binary to get them
     * from. */
    size_t mapping = protobuf_open(out, PROFILE_MAPPING);
    protobuf_number(out, ENTRY_ID, 1);
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, 1);
    protobuf_close(out, mapping);
    const struct run *run = job->catalog->runs->pdata[0];
    protobuf_number(out, PROFILE_TIME, (uint64_t)run->unix_start);
    protobuf_number(out, PROFILE_DURATION, (uint64_t)(run->end - run->start));
    call_paths_visit(job, places, write_sample, &pprof);
    for (uint32_t place = 1; place <= pprof.n_places; place++)
        write_place(&pprof, place, global_sites_site(places, place));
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
