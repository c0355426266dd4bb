#include "trace/chunk.h"

#include "base/compress.h"
#include "base/vectors.h"
#include "trace/step_columns.h"

enum { MIN_SEGMENT_BYTES = 8, MAX_SEGMENTS = 1 << 18 };

void chunk_reader_free(struct chunk_reader *reader) {
    if (!reader)
        return;
    bytes_clear(&reader->directory);
    for (int column = 0; column < COLUMNS; column++)
        bytes_clear(&reader->columns[column]);
    g_free(reader->segments);
    g_free(reader);
}

static bool read_directory(struct chunk_reader *reader) {
    struct reader in = reader_of(reader->directory.data, reader->directory.length);
    uint64_t n_tags = reader_at_most(&in, TAG_FIRST_EVENT - 1);
    for (uint64_t tag = 1; tag <= n_tags; tag++)
        in.broken |= !(reader->sites[tag] = (uint32_t)reader_at_most(&in, TRACE_MAX_SITES));
    reader->n_segments = (uint32_t)reader_at_most(
        &in, MIN(reader_left(&in) / MIN_SEGMENT_BYTES, (size_t)MAX_SEGMENTS));
    reader->segments = g_new0(struct segment, reader->n_segments);
    int64_t end = (int64_t)reader_at_most(&in, TRACE_MAX_TIME);
    for (uint32_t i = 0; i < reader->n_segments; i++) {
        struct segment *segment = &reader->segments[i];
        segment->track = (uint32_t)reader_unsigned(&in);
        segment->end = end - reader_signed(&in);
        segment->sites = reader->sites;
        segment->last_tag = (uint8_t)n_tags;
        for (int column = COLUMN_DELTAS; column < COLUMNS; column++)
            segment->lengths[column] = reader_unsigned(&in);
        segment->lengths[COLUMN_TAGS] = segment->lengths[COLUMN_DELTAS];
        segment->before = reader_sized(&in);
    }
    return !in.broken;
}

struct chunk_reader *chunk_reader_new(struct reader blob, bool directory_only) {
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = g_new0(struct chunk_reader, 1);
    if (!compress_read(&blob, &reader->directory) || !read_directory(reader))
        return NULL;
    for (int column = 0; column < COLUMNS && !directory_only; column++) {
        if (!compress_read(&blob, &reader->columns[column]))
            return NULL;
        struct reader in = reader_of(reader->columns[column].data, reader->columns[column].length);
        for (uint32_t i = 0; i < reader->n_segments; i++)
            reader->segments[i].columns[column] =
                reader_take(&in, reader->segments[i].lengths[column]);
        if (in.broken)
            return NULL;
    }
    return STEAL(reader);
}

bool segment_start(struct segment *segment, struct zone_tracker *zone_tracker) {
    struct reader before = segment->before;
    bool loaded = zone_tracker_load(zone_tracker, &before);
    segment->time = zone_tracker->time;
    return loaded;
}

static void read_details(struct segment *segment, uint8_t tag, struct event *event) {
    struct reader *in = &segment->columns[COLUMN_DETAILS];
    event->type = tag == TAG_ESCAPE ? (uint8_t)reader_at_most(in, MAX_EVENT_TYPES - 1)
                                    : tag - TAG_FIRST_EVENT;
    if (event->type == EVENT_BEGIN) {
        event->site = segment->last_site += (uint32_t)reader_signed(in);
        in->broken |= event->site > TRACE_MAX_SITES;
        return;
    }
    uint64_t head = reader_at_most(in, 2 * HAS_STACK - 1);
    event->flags = (uint8_t)(head >> FLAGS_SHIFT);
    event->site = (uint32_t)reader_at_most(in, TRACE_MAX_SITES);
    event->a = segment->last_a[event->type % A_HISTORIES] += (uint64_t)reader_signed(in);
    event->b = head & HAS_B ? reader_unsigned(in) : 0;
    struct reader text = head & HAS_TEXT ? reader_sized(in) : reader_of(NULL, 0);
    event->text = (const char *)text.at;
    event->text_length = (uint32_t)reader_left(&text);
    event->stack = head & HAS_STACK ? (uint32_t)reader_at_most(in, UINT32_MAX) : 0;
}

static inline int read_any_event(struct segment *segment, struct event *event) {
    struct reader *columns = segment->columns;
    if (columns[COLUMN_TAGS].at == columns[COLUMN_TAGS].end)
        return 0;
    uint8_t tag = *columns[COLUMN_TAGS].at++;
    uint64_t delta = *columns[COLUMN_DELTAS].at++;
    if (delta == DELTA_IN_GAPS)
        delta += reader_at_most(&columns[COLUMN_GAPS], TRACE_MAX_TIME);
    segment->time += (int64_t)delta;
    *event = (struct event){.time = segment->time};
    if (G_LIKELY(tag < TAG_FIRST_EVENT)) {
        event->type = tag == TAG_END ? EVENT_END : EVENT_BEGIN;
        event->site = segment->sites[tag];
    } else {
        read_details(segment, tag, event);
    }
    bool broken = columns[COLUMN_GAPS].broken || columns[COLUMN_DETAILS].broken;
    return broken || segment->time > TRACE_MAX_TIME ? -1 : 1;
}

int segment_read_event(struct segment *segment, struct event *event) {
    int result;
    while ((result = read_any_event(segment, event)) > 0 && G_UNLIKELY(event->type >= EVENT_TYPES))
        continue;
    return result;
}

/* Returns whether it got as far as @goal. */
static bool read_singly(struct segment *segment, struct zone_steps *steps, size_t goal,
                        int64_t until) {
    struct reader *columns = segment->columns, gaps = columns[COLUMN_GAPS];
    const uint8_t *tags = columns[COLUMN_TAGS].at, *deltas = columns[COLUMN_DELTAS].at;
    const uint32_t *site_of = segment->sites, last_tag = segment->last_tag;
    int64_t *restrict times = steps->times + steps->count, time = segment->time;
    uint32_t *restrict sites = steps->sites + steps->count;
    size_t at = 0, count = MIN(goal - steps->count, reader_left(&columns[COLUMN_TAGS]));
    for (; at < count && tags[at] <= last_tag; at++) {
        int64_t next = time + deltas[at];
        if (deltas[at] == DELTA_IN_GAPS) {
            next += (int64_t)reader_at_most(&gaps, TRACE_MAX_TIME);
            if (gaps.broken || next > until)
                break;
            columns[COLUMN_GAPS].at = gaps.at;
        } else if (next > until) {
            break;
        }
        times[at] = time = next;
        sites[at] = site_of[tags[at]];
    }
    columns[COLUMN_TAGS].at += at;
    columns[COLUMN_DELTAS].at += at;
    segment->time = time;
    return (steps->count += (uint32_t)at) == goal;
}

void segment_read_steps(struct segment *segment, struct zone_steps *steps, int64_t until) {
    until = MIN(until, TRACE_MAX_TIME);
    size_t singly = vectors_are_used ? STEP_GROUP : STEPS_AT_ONCE;
    steps->count = 0;
    while (steps->count < STEPS_AT_ONCE &&
           read_singly(segment, steps, MIN(steps->count + singly, (size_t)STEPS_AT_ONCE), until))
        step_columns_unpack(segment, steps, until);
}

void segment_skip_steps(struct segment *segment, int64_t until) {
    struct step_buffer buffer;
    struct zone_steps steps = steps_of(&buffer);
    do {
        step_columns_skip(segment, until);
        segment_read_steps(segment, &steps, until);
    } while (steps.count == STEPS_AT_ONCE);
}
