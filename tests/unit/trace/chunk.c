#include "trace/builder.h"

#include <criterion/criterion.h>

static struct chunk_reader *open_chunk(const struct chunk *chunk, struct pairing *pairing) {
    struct chunk_reader *reader =
        chunk_reader_new(reader_of(chunk->blob.data, chunk->blob.length), false);
    cr_assert(reader && reader->n_pieces == 1);
    pairing_init(pairing);
    cr_assert(piece_start(reader->pieces, pairing));
    return reader;
}

Test(chunk, events_of_types_that_a_later_version_adds_are_passed_over) {
    CLEANUP(chunk_writer_free) struct chunk_writer *writer = chunk_writer_new();
    struct piece_writer *piece = chunk_writer_add_piece(writer, 1, &(struct pairing){0});
    for (unsigned type = EVENT_TYPES; type < MAX_EVENT_TYPES; type++) {
        piece_write_event(piece, &(struct event){1000 * (int64_t)type, (uint8_t)type, 7, 8, 9, 10,
                                                 "text", 4, 11});
        piece_write_event(piece, &(struct event){1000 * (int64_t)type + 1, EVENT_PLOT, .a = type});
    }
    CLEANUP(chunk_free) struct chunk *chunk = chunk_writer_finish(writer);
    cr_assert(chunk->extent.types & EVENT_BIT(MAX_EVENT_TYPES - 1));
    struct pairing pairing;
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = open_chunk(chunk, &pairing);
    struct event event;
    for (unsigned type = EVENT_TYPES; type < MAX_EVENT_TYPES; type++) {
        cr_assert_eq(piece_read_event(reader->pieces, &event), 1);
        cr_assert(event.type == EVENT_PLOT && event.time == 1000 * (int64_t)type + 1);
        cr_assert_eq(event.a, type);
    }
    cr_assert_eq(piece_read_event(reader->pieces, &event), 0);
    pairing_clear(&pairing);
}

/* A frame event's `a` is the sites of the zones around it, as decimal digits. */
static uint64_t digits_of(const struct pairing *pairing) {
    uint64_t digits = 0;
    for (uint32_t depth = 1; depth <= pairing->depth; depth++)
        digits = 10 * digits + pairing->frames[depth].site;
    return digits;
}

Test(chunk, its_extract_has_the_rare_types_whole_inside_their_zones_and_is_small) {
    enum { EVENTS = 100000, FRAME_EVERY = 1000, PLOT_EVERY = 20, DEEPEST = 8 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct track *track = builder_start_track(builder, 1, TRACK_THREAD, 1, 0);
    const struct pairing *open = track_pairing(track);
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

    struct pairing pairing;
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = open_chunk(extract, &pairing);
    int frames = 0;
    for (struct event event; piece_read_event(reader->pieces, &event) > 0;) {
        cr_assert_geq(pairing_apply(&pairing, &event, &(struct zone){0}), 0);
        frames += event.type == EVENT_FRAME;
        cr_assert(event.type != EVENT_FRAME || event.a == digits_of(&pairing));
    }
    cr_assert_eq(frames, EVENTS / FRAME_EVERY);
    pairing_clear(&pairing);
}
