/* Samples as Perfetto's PerfSample, on one sequence that interns their stacks. */
#include "export/perfetto/perfetto_packet.h"

#include "base/map.h"

// clang-format off
enum { INTERNED_FUNCTION = 5, INTERNED_FRAME, INTERNED_STACK, INTERNED_PATH = 17, INTERNED_MAPPING = 19 };
enum { MAPPING_PATH = 7, FRAME_FUNCTION = 2, FRAME_MAPPING, FRAME_ADDRESS, STACK_FRAME = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_MODE, MODE_USER = 2 };
// clang-format on

/* Past this, interning starts afresh, so that memory stays flat. */
enum { MAX_STACKS = 1 << 15 };

void perfetto_forget_samples(struct perfetto_writer *perfetto) {
    g_clear_pointer(&perfetto->stacks, g_hash_table_unref);
    g_clear_pointer(&perfetto->frames, g_hash_table_unref);
    g_clear_pointer(&perfetto->modules, g_hash_table_unref);
}

static void start_afresh(struct perfetto_writer *perfetto) {
    perfetto_forget_samples(perfetto);
    perfetto->stacks =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    perfetto->frames = map_new(NULL);
    perfetto->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    protobuf_close(perfetto->out, open_packet(perfetto->out, SEQUENCE_OF_SAMPLES, STATE_CLEARED));
}

static uint32_t add_id(GHashTable *ids, void *key) {
    uint32_t id = g_hash_table_size(ids) + 1;
    g_hash_table_insert(ids, key, GUINT_TO_POINTER(id));
    return id;
}

static uint32_t intern_module(struct perfetto_writer *perfetto, const char *module) {
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(perfetto->modules, module));
    if (id)
        return id;
    id = add_id(perfetto->modules, g_strdup(module));
    intern_text(perfetto->out, INTERNED_PATH, id, module + (module[0] == '/'));
    size_t mapping = protobuf_open(perfetto->out, INTERNED_MAPPING);
    protobuf_number(perfetto->out, ENTRY_ID, id);
    protobuf_number(perfetto->out, MAPPING_PATH, id);
    protobuf_close(perfetto->out, mapping);
    return id;
}

static uint32_t intern_frame(struct perfetto_writer *perfetto, uint64_t key,
                             const struct stack_frame *frame) {
    uint32_t id = GPOINTER_TO_UINT(map_get(perfetto->frames, key));
    if (id)
        return id;
    struct bytes *out = perfetto->out;
    uint32_t module = intern_module(perfetto, frame->module);
    id = add_id(perfetto->frames, GSIZE_TO_POINTER(key));
    intern_text(out, INTERNED_FUNCTION, id, frame->name);
    size_t entry = protobuf_open(out, INTERNED_FRAME);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_number(out, FRAME_FUNCTION, id);
    protobuf_number(out, FRAME_MAPPING, module);
    protobuf_close(out, entry);
    return id;
}

static uint32_t intern_stack(struct perfetto_writer *perfetto, const struct timeline_process *owner,
                             struct sample_cursor *samples, const struct sample *sample) {
    struct bytes *out = perfetto->out;
    uint32_t ids[SAMPLE_MAX_FRAMES];
    for (uint32_t i = 0; i < sample->n_frames; i++)
        ids[i] = intern_frame(perfetto, map_pair(owner->number, sample->frames[i]),
                              sample_cursor_frame(samples, owner->process, sample->frames[i]));
    g_autoptr(GBytes) key = g_bytes_new(ids, sample->n_frames * sizeof(ids[0]));
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(perfetto->stacks, key));
    if (id)
        return id;
    id = add_id(perfetto->stacks, STEAL(key));
    size_t stack = protobuf_open(out, INTERNED_STACK);
    protobuf_number(out, ENTRY_ID, id);
    for (uint32_t i = sample->n_frames; i-- > 0;)
        protobuf_number(out, STACK_FRAME, ids[i]);
    protobuf_close(out, stack);
    return id;
}

void perfetto_add_sample(void *data, struct timeline_row *row, struct sample_cursor *samples,
                         const struct sample *sample) {
    struct perfetto_writer *perfetto = data;
    struct bytes *out = perfetto->out;
    if (!perfetto->stacks || g_hash_table_size(perfetto->stacks) == MAX_STACKS)
        start_afresh(perfetto);
    size_t packet = open_packet(out, SEQUENCE_OF_SAMPLES, NEEDS_STATE);
    protobuf_number(out, PACKET_TIME, (uint64_t)sample->item.event.time);
    protobuf_number(out, PACKET_CLOCK_ID, MONOTONIC_CLOCK);
    size_t interned = protobuf_open(out, PACKET_INTERNED);
    uint32_t stack = intern_stack(perfetto, row->owner, samples, sample);
    protobuf_close(out, interned);
    size_t body = protobuf_open(out, PACKET_SAMPLE);
    protobuf_number(out, SAMPLE_CPU, 0);
    protobuf_number(out, SAMPLE_PID, (uint64_t)row->owner->pid);
    protobuf_number(out, SAMPLE_TID, (uint64_t)row->tid);
    protobuf_number(out, SAMPLE_STACK, stack);
    protobuf_number(out, SAMPLE_MODE, MODE_USER);
    protobuf_close(out, body);
    protobuf_close(out, packet);
}
