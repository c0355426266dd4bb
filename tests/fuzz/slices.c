/* Two blobs of a slice outline: its tracks, and its values. The input is compressed here first,
 * since a checksum would stop nearly every mutation. outline.c covers its boxes, and trackers.c its
 * state. */
#include "fuzz.h"

#include "analysis/slices/slice_tracks.h"
#include "base/compress.h"
#include "base/map.h"
#include "trace/value_outline.h"

enum { TRACKS, VALUES, BLOBS };

static void check_slice(void *data, struct slice_track *track, uint32_t row,
                        const struct slice *slice) {
    (void)data;
    g_assert(row < track->rows->len && 0 <= slice->start && slice->start <= slice->end);
}

/* What was read must be fit to go on from, to store, and to read again. */
static void read_tracks(struct reader blob, uint64_t id) {
    CLEANUP(slice_tracks_free)
    struct slice_tracks *tracks = slice_tracks_new((struct slice_sink){check_slice});
    if (!slice_tracks_load(tracks, blob))
        return;
    POINTERS_FOR_EACH(struct slice_track, track, tracks->all) {
        slice_begin(tracks, track, id % 2, (struct slice){1000, .id = id});
        slice_add_whole(tracks, track, (struct slice){500, 2000});
        ARRAY_FOR_EACH(struct slice, slice, track->rows)
            if (slice->is_open && slice->id % 2)
                slice_end(tracks, track, slice, 3000);
    }
    CLEANUP(bytes_clear) struct bytes saved = {0};
    slice_tracks_save(tracks, &saved);
    CLEANUP(slice_tracks_free) struct slice_tracks *again = slice_tracks_new(tracks->sink);
    g_assert(slice_tracks_load(again, reader_of(saved.data, saved.length)));
    g_assert(again->all->len == tracks->all->len);
}

static void read_values(struct reader blob, size_t budget) {
    CLEANUP(value_outline_free) struct value_outline *values = value_outline_new();
    if (!value_outline_load(values, blob))
        return;
    CLEANUP(bytes_clear) struct bytes saved = {0};
    value_outline_save(values, budget, &saved);
    CLEANUP(value_outline_free) struct value_outline *again = value_outline_new();
    g_assert(value_outline_load(again, reader_of(saved.data, saved.length)));
    g_assert(again->n_cells == values->n_cells);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    unsigned choice = fuzz_byte(&in), number = fuzz_byte(&in);
    CLEANUP(bytes_clear) struct bytes blob = {0};
    compress_append(&blob, in.at, reader_left(&in), COMPRESS_REPEATS);
    (choice % BLOBS == TRACKS ? read_tracks : read_values)(reader_of(blob.data, blob.length),
                                                           number);
    return 0;
}

static void seed_blob(uint8_t choice, struct bytes *blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    struct reader in = reader_of(blob->data, blob->length);
    g_assert(compress_read(&in, &plain));
    struct bytes seed = {0};
    bytes_add(&seed, (uint8_t[]){choice, 60}, 2);
    bytes_add(&seed, plain.data, plain.length);
    fuzz_add_seed(&seed);
    bytes_clear(blob);
}

void fuzz_start(void) {
    CLEANUP(slice_tracks_free)
    struct slice_tracks *tracks = slice_tracks_new((struct slice_sink){check_slice});
    CLEANUP(value_outline_free) struct value_outline *values = value_outline_new();
    for (int64_t i = 0; i < 80; i++) {
        struct slice_track *track =
            slice_tracks_get(tracks, i % 2 ? SLICE_SPANS : i % SLICE_KINDS, 7);
        slice_begin(tracks, track, 0, (struct slice){10 * i, .id = (uint64_t)i, .site = 1});
        track->has_value = track->kind == SLICE_MEMORY;
        value_outline_add(values, (uint64_t)i % 3, i * i, (double)i / (i % 5 ? 1 : 3));
    }
    struct bytes blob = {0};
    slice_tracks_save(tracks, &blob);
    seed_blob(TRACKS, &blob);
    value_outline_save(values, SIZE_MAX, &blob);
    seed_blob(VALUES, &blob);
}
