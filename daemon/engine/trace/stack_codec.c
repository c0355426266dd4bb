#include "trace/stack_codec.h"

#include "base/compress.h"
#include "base/map.h"

size_t stack_writer_add(struct stack_writer *writer, uint32_t number, const uint32_t *sites,
                        uint32_t count, bool is_cut) {
    uint32_t length = count + is_cut, shared = 0, outwards_in[STACK_MAX_SITES];
    for (uint32_t i = 0; i < length; i++)
        outwards_in[length - 1 - i] = i < count ? sites[i] : 0;
    while (shared < MIN(length, writer->last_count) &&
           outwards_in[shared] == writer->last_sites[shared])
        shared++;
    size_t before = writer->plain.length;
    bytes_add_signed(&writer->plain, (int64_t)number - writer->last_number);
    bytes_add_unsigned(&writer->plain, shared);
    bytes_add_unsigned(&writer->plain, length - shared);
    for (uint32_t i = shared; i < length; i++)
        bytes_add_unsigned(&writer->plain, writer->last_sites[i] = outwards_in[i]);
    writer->last_number = number;
    writer->last_count = length;
    return writer->plain.length - before;
}

void stack_writer_take(struct stack_writer *writer, struct bytes *blob) {
    if (writer->plain.length)
        compress_append(blob, writer->plain.data, writer->plain.length, COMPRESS_REPEATS);
    bytes_clear(&writer->plain);
    writer->last_number = writer->last_count = 0;
}

bool stacks_load(struct reader blob, GArray *nodes, GHashTable *stacks) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    uint32_t number = 0, length = 0, chain[1 + STACK_MAX_SITES] = {0};
    while (reader_left(&in) && !in.broken) {
        number += (uint32_t)reader_signed(&in);
        length = (uint32_t)reader_at_most(&in, length);
        for (uint64_t more = reader_at_most(&in, STACK_MAX_SITES - length); more > 0; more--) {
            struct stack_node node = {chain[length],
                                      (uint32_t)reader_at_most(&in, TRACE_MAX_SITES)};
            chain[++length] = g_array_append_val(nodes, node)->len;
        }
        if (!in.broken)
            map_set(stacks, number, GUINT_TO_POINTER(chain[length]));
    }
    return !in.broken;
}

void site_frames_add(struct site_frames_writer *writer, uint32_t site,
                     const struct stack_frame *frames, uint32_t count) {
    if (!writer->frames)
        writer->frames = frame_writer_new();
    g_autofree uint32_t *numbers = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = frame_writer_add(writer->frames, &frames[i]);
    uint32_t path = frame_writer_add_path(writer->frames, numbers, &count);
    if (count > 0)
        return;
    bytes_add_signed(&writer->sites, (int64_t)site - writer->last_site);
    bytes_add_unsigned(&writer->sites, path);
    writer->last_site = site;
}

void site_frames_finish(struct site_frames_writer *writer, struct bytes *blob) {
    if (writer->sites.length) {
        compress_append(blob, writer->sites.data, writer->sites.length, COMPRESS_REPEATS);
        frame_writer_take(writer->frames, blob);
    }
    bytes_clear(&writer->sites);
    frame_writer_free(writer->frames);
}

bool site_frames_load(struct reader blob, struct frame_table *table,
                      void (*visit)(void *data, uint32_t site, const uint32_t *frames,
                                    uint32_t count),
                      void *data) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain) || !frame_table_load(table, blob))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    for (uint32_t site = 0, frames[SAMPLE_MAX_FRAMES]; reader_left(&in) && !in.broken;) {
        site += (uint32_t)reader_signed(&in);
        uint32_t count =
            frame_table_stack(table, &(struct event){.b = reader_unsigned(&in)}, frames);
        if (count > 0)
            visit(data, site, frames, count);
    }
    return !in.broken;
}
