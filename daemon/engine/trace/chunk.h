/* chunk.h: a stretch of one process's events, as compressed columns that decode alone. It has a
 * segment for each track that was active, so quiet threads share a row.
 *
 * The blob is five zstd frames. The directory has the tags' sites, then for each segment its track,
 * end time, column lengths and the zones open at its start. The others are the segments' columns:
 *
 *     tags     a byte an event: 0 ends a zone, 1 to 223 begin one, 224 + type is any event, and
 *              255 is one of type 31 or above
 *     deltas   a byte an event: ns since the last, or 255 for the next of
 *     gaps     longer ones, as varints
 *     details  the rest of events whose tag is 224 or more: the type if the tag is 255; the flags
 *              and which of the last three follow; the site; `a`; `b`; the text; the stack
 *
 * Every type's details have that one layout, so a reader passes over a type that it does not know.
 */
#pragma once

#include "base/cleanup.h"
#include "trace/zone_tracker.h"

enum chunk_column { COLUMN_TAGS, COLUMN_DELTAS, COLUMN_GAPS, COLUMN_DETAILS, COLUMNS };
enum { TAG_END = 0, TAG_FIRST_EVENT = 224, TAG_ESCAPE = 255, DELTA_IN_GAPS = 255 };
enum { HAS_B = 1, HAS_TEXT = 2, FLAGS_SHIFT = 2, HAS_STACK = 1 << 10 };
/* `a` is stored as its difference from the last `a` of a type with the same remainder by this. */
enum { A_HISTORIES = 32 };

static inline uint8_t chunk_tag_of(unsigned type) {
    return (uint8_t)MIN(TAG_FIRST_EVENT + type, TAG_ESCAPE);
}

static inline uint8_t chunk_pack_delta(struct bytes *gaps, int64_t delta) {
    if (G_LIKELY((uint64_t)delta < DELTA_IN_GAPS))
        return (uint8_t)delta;
    bytes_add_unsigned(gaps, (uint64_t)delta - DELTA_IN_GAPS);
    return DELTA_IN_GAPS;
}

/* What the store indexes a chunk by. */
struct chunk_extent {
    int64_t start, end;
    int64_t reach;  /* the earliest start of a zone or span that ends in it */
    uint64_t types; /* with EVENT_ANNOTATED_END if event_has_extras() holds for some event */
    int64_t zones;  /* begun in it */
};

struct chunk {
    struct chunk_extent extent;
    struct bytes blob;
    struct chunk *extract; /* or NULL; see extract.h */
};

void chunk_free(struct chunk *chunk);
DEFINE_CLEANUP(struct chunk *, chunk_free)

struct chunk_writer;
struct segment_writer;

struct chunk_writer *chunk_writer_new(void);
void chunk_writer_free(struct chunk_writer *writer);
DEFINE_CLEANUP(struct chunk_writer *, chunk_writer_free)
/* The segment lasts until chunk_writer_finish(). */
struct segment_writer *chunk_writer_add_segment(struct chunk_writer *writer, uint32_t track,
                                                const struct zone_tracker *before);
void segment_write_steps(struct segment_writer *segment, const struct zone_steps *steps);
void segment_write_event(struct segment_writer *segment, const struct event *event);
size_t chunk_writer_events(const struct chunk_writer *writer);
bool chunk_writer_is_full(const struct chunk_writer *writer);
/* Returns what was written since the last call, or NULL if nothing was. */
struct chunk *chunk_writer_finish(struct chunk_writer *writer);

struct segment {
    uint32_t track;
    int64_t end;
    struct reader before; /* the zones open at the start, for zone_tracker_load() */
    struct reader columns[COLUMNS];
    uint64_t lengths[COLUMNS];
    const uint32_t *sites; /* by tag, up to the last */
    uint8_t last_tag;
    int64_t time;
    uint32_t last_site;
    uint64_t last_a[A_HISTORIES];
};

struct chunk_reader {
    struct segment *segments;
    uint32_t n_segments;
    uint32_t sites[TAG_FIRST_EVENT];
    struct bytes directory, columns[COLUMNS];
};

/* Returns NULL if the blob is damaged. With @directory_only, the segments have no events to read.
 */
struct chunk_reader *chunk_reader_new(struct reader blob, bool directory_only);
void chunk_reader_free(struct chunk_reader *reader);
DEFINE_CLEANUP(struct chunk_reader *, chunk_reader_free)
/* Loads the zones open at the segment's start into a newly initialised @zone_tracker. */
bool segment_start(struct segment *segment, struct zone_tracker *zone_tracker);
/* Returns 1, 0 at the end, or -1 if the segment is damaged. */
int segment_read_event(struct segment *segment, struct event *event);
/* Reads up to STEPS_AT_ONCE plain begins and ends, none later than @until. */
void segment_read_steps(struct segment *segment, struct zone_steps *steps, int64_t until);
/* Skips the plain begins and ends that come next, up to @until. */
void segment_skip_steps(struct segment *segment, int64_t until);

/* The same chunk without the zones shorter than @min_duration, or NULL if @blob is damaged. */
struct chunk *chunk_thin(struct reader blob, int64_t min_duration);
