/* A stored outline. A checksum would stop nearly every mutation, so unless an input asks to be
 * taken as it is, its parts are compressed here first. */
#include "fuzz.h"

#include "base/compress.h"
#include "base/map.h"
#include "trace/outline.h"

enum { PARTS = 7, AS_IT_IS = 1 };

static uint64_t count_items(const struct outline *outline) {
    uint64_t count = 0;
    MAP_FOR_EACH(const struct outline_track, track, outline->tracks)
        for (uint32_t row = 0; row < track->n_rows; row++)
            for (uint32_t i = 0; i < track->rows[row].n_boxes; i++)
                count += track->rows[row].boxes[i].count;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    bool is_as_it_is = fuzz_byte(&in) & AS_IT_IS;
    size_t budget = 8 * (size_t)fuzz_byte(&in);
    CLEANUP(bytes_clear) struct bytes frames = {0};
    for (int i = 0; i < PARTS && !is_as_it_is; i++) {
        struct reader part = fuzz_part(&in);
        compress_append(&frames, part.at, reader_left(&part), COMPRESS_REPEATS);
    }
    CLEANUP(outline_free) struct outline *outline = outline_new(0);
    if (!outline_load(outline, is_as_it_is ? in : reader_of(frames.data, frames.length)))
        return 0;

    /* Retention shrinks what it reads, so that must be fit to store and to read again. */
    uint64_t items = count_items(outline);
    CLEANUP(bytes_clear) struct bytes saved = {0};
    outline_save(outline, budget, MIN(outline->level + 8, OUTLINE_MAX_LEVEL), &saved);
    CLEANUP(outline_free) struct outline *again = outline_new(0);
    g_assert(outline_load(again, reader_of(saved.data, saved.length)));
    g_assert(items > UINT32_MAX || count_items(again) == items);
    return 0;
}

static void seed_outline(int level) {
    CLEANUP(outline_free) struct outline *outline = outline_new(level);
    for (uint32_t i = 0; i < 90; i++) {
        int64_t duration = 1 + i * i * 37 % 500;
        outline_add(outline, 1 + i % 2 * 300, i % 3,
                    &(struct box){100 * (int64_t)i, duration, duration, 1, 1 + i % 7,
                                  .color = i % 11 ? 0 : i, .flags = i % 13 ? 0 : BOX_UNFINISHED});
    }
    CLEANUP(bytes_clear) struct bytes blob = {0};
    outline_save(outline, SIZE_MAX, level, &blob);
    struct bytes seed = {0};
    bytes_add(&seed, (uint8_t[]){AS_IT_IS, 255}, 2);
    bytes_add(&seed, blob.data, blob.length);
    fuzz_add_seed(&seed);
    bytes_add(&seed, (uint8_t[]){0, 30}, 2);
    CLEANUP(bytes_clear) struct bytes plain = {0};
    for (struct reader in = reader_of(blob.data, blob.length); compress_read(&in, &plain);)
        bytes_add_sized(&seed, plain.data, plain.length);
    fuzz_add_seed(&seed);
}

void fuzz_start(void) {
    for (int level = 0; level <= OUTLINE_MAX_LEVEL; level += level < 12 ? 4 : 24)
        seed_outline(level);
}
