#include "trace/chunk.h"

#include "base/compress.h"
#include "base/map.h"

enum { FULL_EVENTS = 128 << 10, FULL_BYTES = 1 << 20 };

struct piece_writer {
    struct chunk_writer *writer;
    uint32_t track;
    int64_t time;
    struct bytes before, columns[COLUMNS];
    /* To find the reach: the zones open at the start that have not ended yet. */
    int64_t *starts;
    uint32_t depth, lowest_depth;
    uint32_t last_site;
    uint64_t last_a[EVENT_TYPES];
};

struct chunk_writer {
    GPtrArray *pieces;
    struct chunk_extent extent;
    size_t events, detail_bytes;
    uint32_t sites[TAG_FIRST_EVENT], n_tags;
    uint8_t *tags; /* by site; 0 for a site without one */
    uint32_t tags_length;
};

void chunk_free(struct chunk *chunk) {
    if (chunk)
        bytes_clear(&chunk->blob);
    g_free(chunk);
}

static void piece_writer_free(void *data) {
    struct piece_writer *piece = data;
    bytes_clear(&piece->before);
    for (int column = 0; column < COLUMNS; column++)
        bytes_clear(&piece->columns[column]);
    g_free(piece->starts);
    g_free(piece);
}

static void chunk_writer_reset(struct chunk_writer *writer) {
    g_ptr_array_set_size(writer->pieces, 0);
    writer->extent = (struct chunk_extent){.start = INT64_MAX, .reach = INT64_MAX};
    writer->events = writer->detail_bytes = 0;
    for (; writer->n_tags > 0; writer->n_tags--)
        writer->tags[writer->sites[writer->n_tags]] = 0;
}

struct chunk_writer *chunk_writer_new(void) {
    struct chunk_writer *writer = g_new0(struct chunk_writer, 1);
    writer->pieces = g_ptr_array_new_with_free_func(piece_writer_free);
    writer->tags = g_new0(uint8_t, writer->tags_length = 64);
    chunk_writer_reset(writer);
    return writer;
}

void chunk_writer_free(struct chunk_writer *writer) {
    if (!writer)
        return;
    g_ptr_array_unref(writer->pieces);
    g_free(writer->tags);
    g_free(writer);
}

struct piece_writer *chunk_writer_add_piece(struct chunk_writer *writer, uint32_t track,
                                            const struct pairing *before) {
    struct piece_writer *piece = g_new0(struct piece_writer, 1);
    piece->writer = writer;
    piece->track = track;
    piece->time = before->time;
    piece->depth = piece->lowest_depth = before->depth;
    piece->starts = g_new(int64_t, before->depth + 1);
    for (uint32_t depth = 0; depth < before->depth; depth++)
        piece->starts[depth] = before->frames[depth + 1].start;
    piece->starts[before->depth] = INT64_MAX;
    pairing_save(before, &piece->before);
    g_ptr_array_add(writer->pieces, piece);
    return piece;
}

static uint8_t tag_for_new_site(struct piece_writer *piece, uint32_t site) {
    struct chunk_writer *writer = piece->writer;
    if (writer->n_tags + 1 == TAG_FIRST_EVENT) {
        bytes_add_signed(&piece->columns[COLUMN_DETAILS], (int64_t)site - piece->last_site);
        piece->last_site = site;
        return TAG_FIRST_EVENT + EVENT_BEGIN;
    }
    if (site >= writer->tags_length) {
        writer->tags = g_realloc(writer->tags, 2 * (size_t)site);
        memset(writer->tags + writer->tags_length, 0, 2 * site - writer->tags_length);
        writer->tags_length = 2 * site;
    }
    writer->sites[++writer->n_tags] = site;
    return writer->tags[site] = (uint8_t)writer->n_tags;
}

static uint8_t delta_for(struct piece_writer *piece, uint64_t delta) {
    if (G_LIKELY(delta < DELTA_IN_GAPS))
        return (uint8_t)delta;
    bytes_add_unsigned(&piece->columns[COLUMN_GAPS], delta - DELTA_IN_GAPS);
    return DELTA_IN_GAPS;
}

static void note_written(struct piece_writer *piece, uint32_t count, int64_t first, int64_t last) {
    struct chunk_writer *writer = piece->writer;
    piece->columns[COLUMN_TAGS].length += count;
    piece->columns[COLUMN_DELTAS].length += count;
    piece->time = last;
    writer->events += count;
    writer->extent.start = MIN(writer->extent.start, first);
    writer->extent.end = MAX(writer->extent.end, last);
}

void piece_write_steps(struct piece_writer *piece, const struct steps *steps) {
    struct chunk_writer *writer = piece->writer;
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites, count = steps->count;
    if (count == 0)
        return;
    uint8_t *restrict tags = bytes_reserve(&piece->columns[COLUMN_TAGS], count);
    uint8_t *restrict deltas = bytes_reserve(&piece->columns[COLUMN_DELTAS], count);
    const uint8_t *tag_of = writer->tags;
    uint32_t known_sites = writer->tags_length, depth = piece->depth, lowest = piece->lowest_depth;
    int64_t time = piece->time;
    /* No branch here depends on whether a step begins or ends a zone. */
    for (uint32_t at = 0; at < count; at++) {
        uint32_t site = sites[at], begins = site != 0;
        uint8_t tag = G_LIKELY(site < known_sites) ? tag_of[site] : 0;
        if (G_UNLIKELY(tag < begins)) {
            tag = tag_for_new_site(piece, site);
            tag_of = writer->tags;
            known_sites = writer->tags_length;
        }
        tags[at] = tag;
        deltas[at] = delta_for(piece, (uint64_t)(times[at] - time));
        time = times[at];
        depth += 2 * begins - 1;
        lowest = MIN(lowest, depth);
    }
    uint32_t begun = (count + depth - piece->depth) / 2;
    writer->extent.zones += begun;
    writer->extent.types |=
        (begun ? EVENT_BIT(EVENT_BEGIN) : 0) | (begun < count ? EVENT_BIT(EVENT_END) : 0);
    piece->depth = depth;
    piece->lowest_depth = lowest;
    note_written(piece, count, times[0], time);
}

void piece_write_event(struct piece_writer *piece, const struct event *event) {
    if (event->type == EVENT_BEGIN || event->type == EVENT_END) {
        int64_t time = event->time;
        uint32_t site = event->type == EVENT_BEGIN ? event->site : 0;
        piece_write_steps(piece, &(struct steps){&time, &site, 1});
        return;
    }
    struct chunk_writer *writer = piece->writer;
    *bytes_reserve(&piece->columns[COLUMN_TAGS], 1) = TAG_FIRST_EVENT + event->type;
    *bytes_reserve(&piece->columns[COLUMN_DELTAS], 1) =
        delta_for(piece, (uint64_t)(event->time - piece->time));
    note_written(piece, 1, event->time, event->time);

    struct bytes *details = &piece->columns[COLUMN_DETAILS];
    size_t length_before = details->length;
    bytes_add_unsigned(details, (uint64_t)event->flags << 2 | (event->text_length != 0) << 1 |
                                    (event->b != 0));
    bytes_add_unsigned(details, event->site);
    bytes_add_signed(details, (int64_t)(event->a - piece->last_a[event->type]));
    piece->last_a[event->type] = event->a;
    if (event->b)
        bytes_add_unsigned(details, event->b);
    if (event->text_length)
        bytes_add_sized(details, event->text, event->text_length);
    writer->detail_bytes += details->length - length_before;

    writer->extent.types |= EVENT_BIT(event->type);
    writer->extent.zones += event->type == EVENT_SPAN_BEGIN;
    if (event->type == EVENT_ABANDON || event->type == EVENT_MOVED) {
        piece->depth--;
        piece->lowest_depth = MIN(piece->lowest_depth, piece->depth);
    } else if (event->type == EVENT_SPAN_END || event->type == EVENT_LATE_END) {
        int64_t duration = (int64_t)(event->type == EVENT_SPAN_END ? event->b : event->a);
        writer->extent.reach = MIN(writer->extent.reach, event->time - duration);
    }
}

size_t chunk_writer_events(const struct chunk_writer *writer) {
    return writer->events;
}

/* Open zones do not count, or a track with many would fill each new chunk by joining it. */
bool chunk_writer_is_full(const struct chunk_writer *writer) {
    return writer->events >= FULL_EVENTS || writer->detail_bytes >= FULL_BYTES;
}

static void write_directory(const struct chunk_writer *writer, struct bytes *out) {
    bytes_add_unsigned(out, writer->n_tags);
    for (uint32_t tag = 1; tag <= writer->n_tags; tag++)
        bytes_add_unsigned(out, writer->sites[tag]);
    bytes_add_unsigned(out, writer->pieces->len);
    bytes_add_unsigned(out, (uint64_t)writer->extent.end);
    POINTERS_FOR_EACH(const struct piece_writer, piece, writer->pieces) {
        bytes_add_unsigned(out, piece->track);
        bytes_add_signed(out, writer->extent.end - piece->time);
        for (int column = COLUMN_DELTAS; column < COLUMNS; column++)
            bytes_add_unsigned(out, piece->columns[column].length);
        bytes_add_sized(out, piece->before.data, piece->before.length);
    }
}

struct chunk *chunk_writer_finish(struct chunk_writer *writer) {
    if (writer->events == 0) {
        chunk_writer_reset(writer);
        return NULL;
    }
    struct chunk *chunk = g_new0(struct chunk, 1);
    chunk->extent = writer->extent;
    chunk->extent.reach = MIN(chunk->extent.reach, chunk->extent.start);
    POINTERS_FOR_EACH(const struct piece_writer, piece, writer->pieces)
        chunk->extent.reach = MIN(chunk->extent.reach, piece->starts[piece->lowest_depth]);

    CLEANUP(bytes_clear) struct bytes plain = {0};
    write_directory(writer, &plain);
    compress_append(&chunk->blob, plain.data, plain.length, COMPRESS_REPEATS);
    for (int column = 0; column < COLUMNS; column++) {
        plain.length = 0;
        POINTERS_FOR_EACH(const struct piece_writer, piece, writer->pieces)
            bytes_add(&plain, piece->columns[column].data, piece->columns[column].length);
        bool timing = column == COLUMN_DELTAS || column == COLUMN_GAPS;
        compress_append(&chunk->blob, plain.data, plain.length,
                        timing ? COMPRESS_NOISE : COMPRESS_REPEATS);
    }
    chunk_writer_reset(writer);
    return chunk;
}
