#include "trace/chunk.h"

#include "base/compress.h"
#include "base/map.h"
#include "base/vectors.h"
#include "trace/step_columns.h"

enum { FULL_EVENTS = 128 << 10, FULL_BYTES = 1 << 20, BUSY_STEPS = 256, QUIET_STEP_NS = 10000 };

struct segment_writer {
    struct chunk_writer *writer;
    uint32_t track;
    int64_t time;
    struct bytes before, columns[COLUMNS];
    uint32_t last_site;
    uint64_t last_a[A_HISTORIES];
    /* The zones that were open at the segment's start and have not ended yet. They give
     * chunk_extent.reach. */
    uint32_t depth, lowest_depth;
    int64_t starts[];
};

struct chunk_writer {
    GPtrArray *segments;
    struct chunk_extent extent;
    size_t events, detail_bytes;
    uint32_t sites[TAG_FIRST_EVENT], n_tags;
    uint8_t *tags; /* by site; 0 for a site without one */
    uint32_t tags_length;
};

void chunk_free(struct chunk *chunk) {
    if (!chunk)
        return;
    if (chunk->extract)
        bytes_clear(&chunk->extract->blob);
    g_free(chunk->extract);
    bytes_clear(&chunk->blob);
    g_free(chunk);
}

static void segment_writer_free(void *data) {
    struct segment_writer *segment = data;
    bytes_clear(&segment->before);
    for (int column = 0; column < COLUMNS; column++)
        bytes_clear(&segment->columns[column]);
    g_free(segment);
}

static void chunk_writer_reset(struct chunk_writer *writer) {
    g_ptr_array_set_size(writer->segments, 0);
    writer->extent = (struct chunk_extent){.start = INT64_MAX, .reach = INT64_MAX};
    writer->events = writer->detail_bytes = 0;
    for (; writer->n_tags > 0; writer->n_tags--)
        writer->tags[writer->sites[writer->n_tags]] = 0;
}

struct chunk_writer *chunk_writer_new(void) {
    struct chunk_writer *writer = g_new0(struct chunk_writer, 1);
    writer->segments = g_ptr_array_new_with_free_func(segment_writer_free);
    writer->tags = g_new0(uint8_t, writer->tags_length = 64);
    chunk_writer_reset(writer);
    return writer;
}

void chunk_writer_free(struct chunk_writer *writer) {
    if (!writer)
        return;
    g_ptr_array_unref(writer->segments);
    g_free(writer->tags);
    g_free(writer);
}

struct segment_writer *chunk_writer_add_segment(struct chunk_writer *writer, uint32_t track,
                                                const struct zone_tracker *before) {
    struct segment_writer *segment =
        g_malloc0(sizeof(*segment) + (before->depth + 1) * sizeof(*segment->starts));
    segment->writer = writer;
    segment->track = track;
    segment->time = before->time;
    segment->depth = segment->lowest_depth = before->depth;
    for (uint32_t depth = 0; depth < before->depth; depth++)
        segment->starts[depth] = before->zones[depth + 1].start;
    segment->starts[before->depth] = INT64_MAX;
    zone_tracker_save(before, &segment->before);
    g_ptr_array_add(writer->segments, segment);
    return segment;
}

static uint8_t tag_for_new_site(struct segment_writer *segment, uint32_t site) {
    struct chunk_writer *writer = segment->writer;
    if (writer->n_tags + 1 == TAG_FIRST_EVENT) {
        bytes_add_signed(&segment->columns[COLUMN_DETAILS], (int64_t)site - segment->last_site);
        segment->last_site = site;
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

static void note_written(struct segment_writer *segment, uint32_t count, int64_t first,
                         int64_t last) {
    struct chunk_writer *writer = segment->writer;
    segment->columns[COLUMN_TAGS].length += count;
    segment->columns[COLUMN_DELTAS].length += count;
    segment->time = last;
    writer->events += count;
    writer->extent.start = MIN(writer->extent.start, first);
    writer->extent.end = MAX(writer->extent.end, last);
}

/* No branch here depends on whether a step begins or ends a zone. */
static void pack_singly(struct segment_writer *segment, struct step_packing *given,
                        const struct zone_steps *steps, uint32_t at, uint32_t end) {
    struct step_packing packing = *given;
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites;
    for (int64_t time = at ? times[at - 1] : segment->time; at < end; time = times[at++]) {
        uint32_t site = sites[at], begins = site != 0;
        uint8_t tag = G_LIKELY(site < packing.known_sites) ? packing.tag_of[site] : 0;
        if (G_UNLIKELY(tag < begins)) {
            tag = tag_for_new_site(segment, site);
            packing.tag_of = segment->writer->tags;
            packing.known_sites = segment->writer->tags_length;
        }
        packing.tags[at] = tag;
        packing.deltas[at] = chunk_pack_delta(packing.gaps, times[at] - time);
        packing.depth += 2 * begins - 1;
        packing.lowest_depth = MIN(packing.lowest_depth, packing.depth);
    }
    *given = packing;
}

void segment_write_steps(struct segment_writer *segment, const struct zone_steps *steps) {
    struct chunk_writer *writer = segment->writer;
    const uint32_t count = steps->count;
    if (count == 0)
        return;
    /* A busy thread will fill the chunk, so reserve all the room now instead of moving the columns
     * as they grow. */
    size_t room = writer->events == 0 && count >= BUSY_STEPS ? FULL_EVENTS + count : count;
    /* A quiet thread has a long gap before most steps, and each gap takes a few bytes. */
    if (steps->times[count - 1] - steps->times[0] > (int64_t)count * QUIET_STEP_NS)
        bytes_reserve(&segment->columns[COLUMN_GAPS], 4 * (size_t)count);
    struct step_packing packing = {writer->tags,
                                   writer->tags_length,
                                   bytes_reserve(&segment->columns[COLUMN_TAGS], room),
                                   bytes_reserve(&segment->columns[COLUMN_DELTAS], room),
                                   &segment->columns[COLUMN_GAPS],
                                   segment->depth,
                                   segment->lowest_depth};
    for (uint32_t at = 0, end; at < count; at = step_columns_pack(&packing, steps, end)) {
        end = vectors_are_used ? MIN(at + STEP_GROUP, count) : count;
        pack_singly(segment, &packing, steps, at, end);
    }
    uint32_t begun = (count + packing.depth - segment->depth) / 2;
    writer->extent.zones += begun;
    writer->extent.types |=
        (begun ? EVENT_BIT(EVENT_BEGIN) : 0) | (begun < count ? EVENT_BIT(EVENT_END) : 0);
    segment->depth = packing.depth;
    segment->lowest_depth = packing.lowest_depth;
    note_written(segment, count, steps->times[0], steps->times[count - 1]);
}

void segment_write_event(struct segment_writer *segment, const struct event *event) {
    if (event->type == EVENT_BEGIN || event->type == EVENT_END) {
        int64_t time = event->time;
        uint32_t site = event->type == EVENT_BEGIN ? event->site : 0;
        segment_write_steps(segment, &(struct zone_steps){&time, &site, 1});
        return;
    }
    struct chunk_writer *writer = segment->writer;
    *bytes_reserve(&segment->columns[COLUMN_TAGS], 1) = chunk_tag_of(event->type);
    *bytes_reserve(&segment->columns[COLUMN_DELTAS], 1) =
        chunk_pack_delta(&segment->columns[COLUMN_GAPS], event->time - segment->time);
    note_written(segment, 1, event->time, event->time);

    struct bytes *details = &segment->columns[COLUMN_DETAILS];
    size_t length_before = details->length;
    if (chunk_tag_of(event->type) == TAG_ESCAPE)
        bytes_add_unsigned(details, event->type);
    bytes_add_unsigned(details, (unsigned)event->flags << FLAGS_SHIFT | (event->b ? HAS_B : 0) |
                                    (event->text_length ? HAS_TEXT : 0) |
                                    (event->stack ? HAS_STACK : 0));
    bytes_add_unsigned(details, event->site);
    uint64_t *last_a = &segment->last_a[event->type % A_HISTORIES];
    bytes_add_signed(details, (int64_t)(event->a - *last_a));
    *last_a = event->a;
    if (event->b)
        bytes_add_unsigned(details, event->b);
    if (event->text_length)
        bytes_add_sized(details, event->text, event->text_length);
    if (event->stack)
        bytes_add_unsigned(details, event->stack);
    writer->detail_bytes += details->length - length_before;

    writer->extent.types |= EVENT_BIT(event->type);
    writer->extent.zones += event->type == EVENT_SPAN_BEGIN;
    if (event->type == EVENT_ABANDON || event->type == EVENT_MOVED) {
        segment->depth--;
        segment->lowest_depth = MIN(segment->lowest_depth, segment->depth);
    } else if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION) {
        writer->extent.reach = MIN(writer->extent.reach, event->time - event_duration(event));
        writer->extent.types |= event_has_extras(event) ? EVENT_BIT(EVENT_ANNOTATED_END) : 0;
    }
}

size_t chunk_writer_events(const struct chunk_writer *writer) {
    return writer->events;
}

/* The zones open at a segment's start do not count. Otherwise a track with many of them would fill
 * each new chunk just by joining it. */
bool chunk_writer_is_full(const struct chunk_writer *writer) {
    return writer->events >= FULL_EVENTS || writer->detail_bytes >= FULL_BYTES;
}

static void write_directory(const struct chunk_writer *writer, struct bytes *out) {
    bytes_add_unsigned(out, writer->n_tags);
    for (uint32_t tag = 1; tag <= writer->n_tags; tag++)
        bytes_add_unsigned(out, writer->sites[tag]);
    bytes_add_unsigned(out, writer->segments->len);
    bytes_add_unsigned(out, (uint64_t)writer->extent.end);
    POINTERS_FOR_EACH(const struct segment_writer, segment, writer->segments) {
        bytes_add_unsigned(out, segment->track);
        bytes_add_signed(out, writer->extent.end - segment->time);
        for (int column = COLUMN_DELTAS; column < COLUMNS; column++)
            bytes_add_unsigned(out, segment->columns[column].length);
        bytes_add_sized(out, segment->before.data, segment->before.length);
    }
}

static const struct bytes *join_column(const struct chunk_writer *writer, int column,
                                       struct bytes *scratch) {
    if (writer->segments->len == 1)
        return &((const struct segment_writer *)writer->segments->pdata[0])->columns[column];
    scratch->length = 0;
    POINTERS_FOR_EACH(const struct segment_writer, segment, writer->segments)
        bytes_add(scratch, segment->columns[column].data, segment->columns[column].length);
    return scratch;
}

struct chunk *chunk_writer_finish(struct chunk_writer *writer) {
    if (writer->events == 0) {
        chunk_writer_reset(writer);
        return NULL;
    }
    struct chunk *chunk = g_new0(struct chunk, 1);
    chunk->extent = writer->extent;
    chunk->extent.reach = MIN(chunk->extent.reach, chunk->extent.start);
    POINTERS_FOR_EACH(const struct segment_writer, segment, writer->segments)
        chunk->extent.reach = MIN(chunk->extent.reach, segment->starts[segment->lowest_depth]);

    CLEANUP(bytes_clear) struct bytes plain = {0};
    write_directory(writer, &plain);
    compress_append(&chunk->blob, plain.data, plain.length, COMPRESS_REPEATS);
    for (int column = 0; column < COLUMNS; column++) {
        const struct bytes *whole = join_column(writer, column, &plain);
        bool timing = column == COLUMN_DELTAS || column == COLUMN_GAPS;
        compress_append(&chunk->blob, whole->data, whole->length,
                        timing ? COMPRESS_NOISE : COMPRESS_REPEATS);
    }
    chunk_writer_reset(writer);
    return chunk;
}
