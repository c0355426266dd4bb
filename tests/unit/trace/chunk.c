#include "trace/builder.h"

#include <criterion/criterion.h>

static struct chunk_reader *open_chunk(const struct chunk *chunk,
                                       struct zone_tracker *zone_tracker) {
    struct chunk_reader *reader =
        chunk_reader_new(reader_of(chunk->blob.data, chunk->blob.length), false);
    cr_assert(reader && reader->n_segments == 1);
    zone_tracker_init(zone_tracker);
    cr_assert(segment_start(reader->segments, zone_tracker));
    return reader;
}

Test(chunk, events_of_types_that_a_later_version_adds_are_passed_over) {
    CLEANUP(chunk_writer_free) struct chunk_writer *writer = chunk_writer_new();
    struct segment_writer *segment = chunk_writer_add_segment(writer, 1, &(struct zone_tracker){0});
    for (unsigned type = EVENT_TYPES; type < MAX_EVENT_TYPES; type++) {
        segment_write_event(segment, &(struct event){1000 * (int64_t)type, (uint8_t)type, 7, 8, 9,
                                                     10, "text", 4, 11});
        segment_write_event(segment,
                            &(struct event){1000 * (int64_t)type + 1, EVENT_PLOT, .a = type});
    }
    CLEANUP(chunk_free) struct chunk *chunk = chunk_writer_finish(writer);
    cr_assert(chunk->extent.types & EVENT_BIT(MAX_EVENT_TYPES - 1));
    struct zone_tracker zone_tracker;
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = open_chunk(chunk, &zone_tracker);
    struct event event;
    for (unsigned type = EVENT_TYPES; type < MAX_EVENT_TYPES; type++) {
        cr_assert_eq(segment_read_event(reader->segments, &event), 1);
        cr_assert(event.type == EVENT_PLOT && event.time == 1000 * (int64_t)type + 1);
        cr_assert_eq(event.a, type);
    }
    cr_assert_eq(segment_read_event(reader->segments, &event), 0);
    zone_tracker_clear(&zone_tracker);
}

/* A frame event's `a` is the sites of the zones around it, as decimal digits. */
static uint64_t digits_of(const struct zone_tracker *zone_tracker) {
    uint64_t digits = 0;
    for (uint32_t depth = 1; depth <= zone_tracker->depth; depth++)
        digits = 10 * digits + zone_tracker->zones[depth].site;
    return digits;
}

Test(chunk, its_extract_has_the_rare_types_whole_inside_their_zones_and_is_small) {
    enum { EVENTS = 100000, FRAME_EVERY = 1000, PLOT_EVERY = 20, DEEPEST = 8 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct track *track = builder_start_track(builder, 1, TRACK_THREAD, 1, 0);
    const struct zone_tracker *open = track_zone_tracker(track);
    for (int i = 0; i < EVENTS; i++) {
        bool begins = g_rand_int_range(random, 0, DEEPEST) >= (int)open->depth;
        struct event event = {open->time + g_rand_int_range(random, 0, 200),
                              i % FRAME_EVERY == 0  ? EVENT_FRAME
                              : i % PLOT_EVERY == 0 ? EVENT_PLOT
                              : begins              ? EVENT_BEGIN
                                                    : EVENT_END,
                              .site = (uint32_t)g_rand_int_range(random, 1, 10), digits_of(open)};
        cr_assert(builder_add(builder, track, &event));
    }
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(builder, false);
    const struct chunk *chunk = batch->chunks->pdata[0], *extract = chunk->extract;
    cr_assert_eq(extract->extent.types, EVENT_BIT(EVENT_FRAME));
    cr_assert_lt(extract->blob.length, chunk->blob.length / 24);

    struct zone_tracker zone_tracker;
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = open_chunk(extract, &zone_tracker);
    int frames = 0;
    for (struct event event; segment_read_event(reader->segments, &event) > 0;) {
        cr_assert_geq(zone_tracker_apply(&zone_tracker, &event, &(struct zone){0}), 0);
        frames += event.type == EVENT_FRAME;
        cr_assert(event.type != EVENT_FRAME || event.a == digits_of(&zone_tracker));
    }
    cr_assert_eq(frames, EVENTS / FRAME_EVERY);
    zone_tracker_clear(&zone_tracker);
}
