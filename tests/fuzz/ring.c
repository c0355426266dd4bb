/* The ring decoder. An input is a script that writes an arena and says when the daemon reads it.
 * Whatever is accepted must make chunks that decode, and that add up to the windows. */
#include "fuzz.h"

#include "base/map.h"
#include "forge.h"
#include "ring/ring_reader.h"
#include "trace/replay.h"

enum { RINGS = 4, BLOCKS = 8, NAMES_BYTES = 4096, MAX_PADDING = 2040 };
enum step { WRITE, READ, RESTART, PAD, POKE_RING, POKE_NAMES, STEPS };
enum { ZONE = ARENA_SITE_FIRST, OTHER = ZONE + 2, MODULE = OTHER + 2, FUNCTION = MODULE + 2 };

static struct clock *the_clock;

struct trial {
    struct forge *forge;
    struct arena_view *view;
    struct builder *builder;
    struct ring_reader *ring_reader;
    GArray *sites;
    struct summary *windows, *recount;
};

static void check_batch(struct trial *trial, const struct batch *batch) {
    g_array_append_vals(trial->sites, batch->sites->data, batch->sites->len);
    POINTERS_FOR_EACH(const struct chunk, chunk, batch->chunks) {
        struct reader blob = reader_of(chunk->blob.data, chunk->blob.length);
        CLEANUP(chunk_reader_free) struct chunk_reader *reader = chunk_reader_new(blob, false);
        g_assert(reader && replay_chunk(reader, trial->recount, 0, TRACE_MAX_TIME));
        CLEANUP(chunk_free) struct chunk *thin = chunk_thin(blob, 100);
        g_assert(thin);
    }
    if (!batch->window)
        return;
    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_save(batch->window, &site_stats, &tree);
    g_assert(summary_load_site_stats(trial->windows, reader_of(site_stats.data, site_stats.length),
                                     NULL));
}

static void start_reading(struct trial *trial) {
    trial->builder = builder_new();
    trial->ring_reader = ring_reader_new(trial->view, trial->builder, the_clock);
}

static void restart(struct trial *trial, const struct batch *batch) {
    CLEANUP(bytes_clear) struct bytes saved = {0};
    ring_reader_save(trial->ring_reader, &saved);
    ring_reader_free(trial->ring_reader);
    builder_free(trial->builder);
    start_reading(trial);
    ARRAY_FOR_EACH(const struct site_record, site, trial->sites)
        builder_restore_site(trial->builder, site->site.id, site->key);
    g_assert(builder_restore_tracks(trial->builder,
                                    reader_of(batch->snapshot.data, batch->snapshot.length)));
    g_assert(ring_reader_load(trial->ring_reader, reader_of(saved.data, saved.length)));
}

/* Returns false if the producer would be cut off. */
static bool read_rings(struct trial *trial, bool restarts) {
    struct error err;
    bool sound = ring_reader_look(trial->ring_reader, &err) == 0 &&
                 ring_reader_read(trial->ring_reader, 1 << 20, &err) == 0;
    g_array_unref(ring_reader_pending_losses(trial->ring_reader, 1));
    CLEANUP(batch_free)
    struct batch *batch = builder_take_batch(trial->builder, restarts || !sound);
    check_batch(trial, batch);
    ring_reader_release(trial->ring_reader);
    if (restarts && sound)
        restart(trial, batch);
    return sound;
}

static void poke(void *target, size_t size, struct reader *in) {
    size_t offset = reader_unsigned(in) % size;
    struct reader part = fuzz_part(in);
    memcpy((char *)target + offset, part.at, MIN(reader_left(&part), size - offset));
}

static bool take_step(struct trial *trial, struct reader *in) {
    struct forge *forge = trial->forge;
    unsigned head = fuzz_byte(in), ring = head % RINGS, step = head / RINGS % STEPS;
    if (step == WRITE) {
        struct reader part = fuzz_part(in);
        forge_words(forge, ring, part.at, reader_left(&part) / 8);
    } else if (step == PAD) {
        for (uint64_t left = reader_unsigned(in) % MAX_PADDING; left > 0; left--)
            forge_word(forge, ring, record_word(RECORD_BASE, 1000));
    } else if (step == POKE_RING) {
        poke(&forge->rings[ring], sizeof(*forge->rings), in);
    } else if (step == POKE_NAMES) {
        poke(forge->memory + forge->layout.names, NAMES_BYTES, in);
    } else {
        return read_rings(trial, step == RESTART);
    }
    return true;
}

static void compare_with_recount(const struct trial *trial) {
    summary_seal(trial->recount);
    MAP_FOR_EACH(const struct site_stats, stored, trial->windows->site_stats) {
        const struct site_stats *counted =
            summary_stats(trial->recount, stored->track, stored->site);
        g_assert(memcmp(stored->sums, counted->sums, sizeof(stored->sums)) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    struct forge *forge = forge_new(RINGS, BLOCKS, NAMES_BYTES);
    if (fuzz_byte(&in) & 1)
        forge->header->identity.clock = ARENA_CLOCK_COUNTER;
    forge_site(forge, (struct arena_site){.kind = ARENA_SITE_SOURCE}, "zone");
    forge_site(forge, (struct arena_site){.kind = ARENA_SITE_SOURCE}, "other\xff");
    forge_site(forge, (struct arena_site){.kind = ARENA_SITE_MODULE}, "/lib/module.so");
    forge_site(forge, (struct arena_site){.kind = ARENA_SITE_FUNCTION, .module = MODULE}, "");
    forge_seal(forge);
    struct trial trial = {.forge = forge,
                          .sites = g_array_new(FALSE, FALSE, sizeof(struct site_record)),
                          .windows = summary_new(),
                          .recount = summary_new()};
    struct error err;
    g_assert(arena_view_new(&trial.view, dup(forge->fd), &err) == 0);
    start_reading(&trial);
    bool sound = true;
    while (sound && reader_left(&in))
        sound = take_step(&trial, &in);
    if (sound)
        read_rings(&trial, true);
    compare_with_recount(&trial);
    summary_free(trial.windows);
    summary_free(trial.recount);
    g_array_unref(trial.sites);
    ring_reader_free(trial.ring_reader);
    builder_free(trial.builder);
    arena_view_free(trial.view);
    forge_free(forge);
    return 0;
}

static void seed_word(struct bytes *seed, unsigned ring, uint64_t word) {
    bytes_add_byte(seed, WRITE * RINGS + ring);
    bytes_add_sized(seed, &word, sizeof(word));
}

static void seed_event(struct bytes *seed, unsigned ring, struct forged_event event) {
    uint64_t words[ARENA_BLOCK_WORDS];
    bytes_add_byte(seed, WRITE * RINGS + ring);
    bytes_add_sized(seed, words, 8 * forge_encode(words, event));
}

static struct bytes seed_opening(void) {
    struct bytes seed = {0};
    bytes_add_byte(&seed, 0);
    for (unsigned ring = 0; ring < 2; ring++) {
        seed_event(&seed, ring, (struct forged_event){RECORD_THREAD_START, .ticks = 1, ring + 1});
        seed_word(&seed, ring, record_begin(ZONE, 10));
        seed_word(&seed, ring, record_begin(ring ? FUNCTION : OTHER, 20));
    }
    return seed;
}

static void seed_fiber(void) {
    struct bytes seed = seed_opening();
    for (uint64_t turn = 0; turn < 2; turn++) {
        seed_event(&seed, turn,
                   (struct forged_event){RECORD_FIBER_ENTER, 0, ZONE, 100 + 100 * turn,
                                         turn << 32 | 7, turn << 32});
        seed_word(&seed, turn, turn ? record_word(RECORD_END, 220) : record_begin(ZONE, 120));
        seed_word(&seed, turn, record_word(RECORD_FIBER_LEAVE, 150 + 100 * turn));
        bytes_add_byte(&seed, RESTART * RINGS);
    }
    bytes_add_byte(&seed, PAD * RINGS);
    bytes_add_unsigned(&seed, MAX_PADDING - 1);
    fuzz_add_seed(&seed);
}

/* A span's notes on two rings, of which the second note is in the first ring; then an end that
 * counts one note which never comes. */
static void seed_span_notes(void) {
    struct bytes seed = seed_opening();
    const uint64_t id = 5, turn = UINT64_C(1) << RECORD_SPAN_ID_BITS;
    seed_event(
        &seed, 0,
        (struct forged_event){RECORD_SPAN_NOTE, RECORD_STRING, ZONE, 30, 0, turn + id, "text", 4});
    seed_event(&seed, 1,
               (struct forged_event){RECORD_SPAN_NOTE, RECORD_UNSIGNED, ZONE, 30, UINT64_MAX, id});
    seed_event(&seed, 1,
               (struct forged_event){RECORD_ZONE_ATTRIBUTE, RECORD_DOUBLE, ZONE, 0, 1, 1});
    seed_word(&seed, 1, record_word(RECORD_ABANDON, 40));
    bytes_add_byte(&seed, RESTART * RINGS);
    seed_event(&seed, 0, (struct forged_event){RECORD_SPAN_END, 0, OTHER, 50, 3 * turn + id, 30});
    seed_event(&seed, 1, (struct forged_event){RECORD_LATE_END, 0, FUNCTION, 60, 20, 40});
    fuzz_add_seed(&seed);
}

void fuzz_start(void) {
    the_clock = clock_new();
    const uint64_t losses[ARENA_LOSS_KINDS] = {3, 1};
    const struct arena_site inline_site[2] = {{.kind = ARENA_SITE_SOURCE, .lengths = {4}}};
    const uint32_t stack[16] = {FUNCTION, ZONE};
    for (unsigned type = RECORD_THREAD_NAME; type < RECORD_TYPES; type++) {
        struct bytes seed = seed_opening();
        const void *text = type == RECORD_LOSS   ? (const void *)losses
                           : type == RECORD_SITE ? (const void *)inline_site
                                                 : (const void *)stack;
        seed_event(&seed, 0, (struct forged_event){type, 1, ZONE, 30, 1, 1, text, sizeof(losses)});
        bytes_add_byte(&seed, (type % 2 ? READ : RESTART) * RINGS);
        seed_word(&seed, 0, record_word(RECORD_END + type % 4, 400));
        seed_word(&seed, 0, record_word(RECORD_THREAD_END, 500));
        fuzz_add_seed(&seed);
    }
    seed_fiber();
    seed_span_notes();
}
