#include "query/explain/path_samples.h"

#include "base/map.h"
#include "store/read/call_stack.h"
#include "store/read/sample_cursor.h"

struct function_samples {
    struct sampled_function function;
    uint32_t path;
    GHashTable *by_line; /* times */
    int64_t most_on_a_line;
};

struct path_samples {
    GHashTable *functions; /* by path, name and file */
    GStringChunk *texts;
    bool are_waits;
};

static void function_samples_free(void *data) {
    g_hash_table_unref(((struct function_samples *)data)->by_line);
    g_free(data);
}

static struct function_samples *find_function(struct path_samples *samples, uint32_t path,
                                              const struct stack_frame *frame) {
    g_autofree char *key = g_strdup_printf("%u\n%s\n%s", path, frame->name, frame->file);
    struct function_samples *found = g_hash_table_lookup(samples->functions, key);
    if (found)
        return found;
    found = g_new(struct function_samples, 1);
    const char *file = frame->file[0] ? frame->file : frame->module;
    *found = (struct function_samples){
        .function.site = {.name = g_string_chunk_insert(samples->texts, frame->name),
                          .file = g_string_chunk_insert_const(samples->texts, file)},
        .path = path,
        .by_line = map_new(g_free)};
    g_hash_table_insert(samples->functions, STEAL(key), found);
    return found;
}

static void count_line(struct function_samples *found, uint32_t line, int64_t ns) {
    int64_t *time = map_ensure(found->by_line, line, sizeof(*time));
    if ((*time += ns) > found->most_on_a_line) {
        found->most_on_a_line = *time;
        found->function.site.line = line;
    }
}

/* A module in brackets is the kernel's. */
static bool stack_frame_is_users(const struct stack_frame *frame) {
    return frame->module[0] && frame->module[0] != '[' && !stack_frame_is_system_code(frame);
}

static const struct stack_frame *own_frame(struct sample_cursor *cursor,
                                           const struct sample *sample) {
    for (uint32_t i = 0; i < sample->n_frames; i++) {
        const struct stack_frame *frame =
            sample_cursor_frame(cursor, sample->item.process, sample->frames[i]);
        if (!frame->is_inlined && stack_frame_is_users(frame))
            return frame;
    }
    return sample_cursor_function(cursor, sample);
}

/* @n_peers is 0 for the instance that is explained. */
static void add_instance(struct path_samples *samples, struct breakdown *breakdown,
                         const struct instance *instance, unsigned n_peers) {
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    g_array_append_vals(ranges,
                        &(struct scan_range){instance->process, instance->start, instance->end}, 1);
    CLEANUP(sample_cursor_free)
    struct sample_cursor *cursor = (samples->are_waits ? waits_of_track : samples_of_track)(
        instance->process->catalog, ranges, instance->track);
    for (const struct sample *sample; (sample = sample_cursor_next(cursor));) {
        if (samples->are_waits && !sample->n_frames)
            continue;
        const struct stack_frame *frame = own_frame(cursor, sample);
        struct function_samples *found = find_function(
            samples, breakdown_path_of(breakdown, instance, sample->item.zone_tracker), frame);
        if (n_peers) {
            found->function.usual += sample_ns(sample) / n_peers;
        } else {
            found->function.own += sample_ns(sample);
            count_line(found, frame->line, sample_ns(sample));
        }
    }
}

struct path_samples *path_samples_read(struct breakdown *breakdown, const struct instance *instance,
                                       const struct instance *peers, unsigned n_peers,
                                       bool of_waits) {
    struct path_samples *samples = g_new(struct path_samples, 1);
    *samples = (struct path_samples){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, function_samples_free),
        g_string_chunk_new(1024), of_waits};
    add_instance(samples, breakdown, instance, 0);
    for (unsigned i = 0; i < n_peers && g_hash_table_size(samples->functions); i++)
        add_instance(samples, breakdown, &peers[i], n_peers);
    return samples;
}

void path_samples_free(struct path_samples *samples) {
    if (!samples)
        return;
    g_hash_table_unref(samples->functions);
    g_string_chunk_free(samples->texts);
    g_free(samples);
}

static int compare_extra(gconstpointer left, gconstpointer right) {
    const struct sampled_function *a = *(void *const *)left, *b = *(void *const *)right;
    int64_t more = (b->own - b->usual) - (a->own - a->usual);
    return more ? (more > 0) - (more < 0) : strcmp(a->site.name, b->site.name);
}

GPtrArray *path_samples_ranked(const struct path_samples *samples, uint32_t path) {
    GPtrArray *ranked = g_ptr_array_new();
    MAP_FOR_EACH(struct function_samples, found, samples->functions)
        if (found->path == path)
            g_ptr_array_add(ranked, &found->function);
    g_ptr_array_sort(ranked, compare_extra);
    return ranked;
}
