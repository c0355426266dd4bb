/* The store's blobs: chunks, summaries and snapshots. A checksum would stop nearly every mutation,
 * so unless an input asks to be taken as it is, its parts are compressed here first. */
#include "fuzz.h"

#include "base/compress.h"
#include "base/map.h"
#include "trace/builder.h"
#include "trace/extract.h"
#include "trace/replay.h"
#include "trace/snapshot.h"

enum blob_kind { CHUNK, TALLIES, TREE, SNAPSHOT, BLOB_KINDS, AS_IT_IS = 4 };

/* What was read must be fit to store and to read again. */
static void use_summary(const struct summary *summary) {
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        struct histogram all = {0};
        histogram_merge(&all, &stats->finished);
        histogram_merge(&all, &stats->unfinished);
        int64_t median = histogram_percentile(&all, 50);
        g_assert(median >= all.min && median <= all.max);
        histogram_clear(&all);
    }
    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_save(summary, &site_stats, &tree);
    CLEANUP(summary_free) struct summary *again = summary_new();
    g_assert(summary_load_tree(again, reader_of(tree.data, tree.length), NULL));
}

static void apply_note(void *extras, const struct event *note) {
    zone_extras_apply(extras, note);
}

/* Whatever extras were read, they can be listed, given again, and added to. */
static void use_extras(const struct zone_extras *extras) {
    ATTRIBUTES_FOR_EACH(attribute, extras)
        g_assert(attribute.value.type != CELL_TEXT ||
                 strlen(attribute.value.text) < extras->attributes.length);
    CLEANUP(zone_extras_free) struct zone_extras *copy = zone_extras_copy(extras);
    zone_extras_replay(extras, (struct event){.type = EVENT_ZONE_ATTRIBUTE}, apply_note, copy);
}

static void read_extras(struct reader blob) {
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = chunk_reader_new(blob, false);
    for (uint32_t i = 0; reader && i < reader->n_segments; i++) {
        struct zone_tracker zones;
        zone_tracker_init(&zones);
        struct segment *segment = &reader->segments[i];
        bool is_intact = segment_start(segment, &zones);
        for (struct event event; is_intact && replay_inner_steps(segment, &zones, TRACE_MAX_TIME) &&
                                 segment_read_event(segment, &event) > 0;) {
            struct zone zone = {0};
            struct zone_extras view;
            is_intact = zone_tracker_apply(&zones, &event, &zone) >= 0 &&
                        (event.type != EVENT_ANNOTATED_END ||
                         extract_read_annotated_end(&event, 0, &zone, &view));
            use_extras(zone.extras ?: zone_extras_of_event(&event, &view));
        }
        zone_tracker_clear(&zones);
    }
}

static void read_chunk(struct reader blob, struct summary *summary, int64_t time) {
    chunk_reader_free(chunk_reader_new(blob, true));
    read_extras(blob);
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = chunk_reader_new(blob, false);
    if (reader)
        replay_chunk(reader, summary, time, time & 1 ? 4 * time : TRACE_MAX_TIME);
    summary_seal(summary);
    CLEANUP(chunk_free) struct chunk *thin = chunk_thin(blob, time);
    if (!thin)
        return;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *again =
        chunk_reader_new(reader_of(thin->blob.data, thin->blob.length), false);
    g_assert(again && replay_chunk(again, NULL, 0, TRACE_MAX_TIME));
}

static void read_snapshot(struct reader blob, struct summary *summary, int64_t time) {
    g_autoptr(GHashTable) snapshot = snapshot_new();
    snapshot_load(snapshot, blob);
    MAP_FOR_EACH(struct zone_tracker, zone_tracker, snapshot) {
        summary_attach(summary, zone_tracker, 1);
        summary_add_open(summary, zone_tracker, time, -1);
        summary_add_open(summary, zone_tracker, 2 * time, 1);
    }
    summary_seal(summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    unsigned choice = fuzz_byte(&in);
    int64_t time = fuzz_byte(&in);
    CLEANUP(bytes_clear) struct bytes frames = {0};
    for (int i = 0; i <= COLUMNS && !(choice & AS_IT_IS); i++) {
        struct reader part = fuzz_part(&in);
        compress_append(&frames, part.at, reader_left(&part), COMPRESS_REPEATS);
    }
    struct reader blob = choice & AS_IT_IS ? in : reader_of(frames.data, frames.length);
    CLEANUP(summary_free) struct summary *summary = summary_new();
    if (choice % BLOB_KINDS == CHUNK)
        read_chunk(blob, summary, time);
    else if (choice % BLOB_KINDS == TALLIES)
        summary_load_site_stats(summary, blob, NULL);
    else if (choice % BLOB_KINDS == TREE)
        summary_load_tree(summary, blob, NULL);
    else
        read_snapshot(blob, summary, time);
    use_summary(summary);
    return 0;
}

static void seed_blob(enum blob_kind kind, const struct bytes *blob) {
    struct bytes seed = {0};
    bytes_add(&seed, (uint8_t[]){kind | AS_IT_IS, 50}, 2);
    bytes_add(&seed, blob->data, blob->length);
    fuzz_add_seed(&seed);
    bytes_add(&seed, (uint8_t[]){kind, 50}, 2);
    CLEANUP(bytes_clear) struct bytes plain = {0};
    for (struct reader in = reader_of(blob->data, blob->length); compress_read(&in, &plain);)
        bytes_add_sized(&seed, plain.data, plain.length);
    fuzz_add_seed(&seed);
}

static void add_extras(struct builder *builder, int64_t time) {
    struct track *track = builder_track(builder, 1);
    CLEANUP(zone_extras_free) struct zone_extras *extras = g_new0(struct zone_extras, 1);
    builder_add(builder, track, &(struct event){time, EVENT_BEGIN, 0, 1});
    for (unsigned type = 0; type <= ATTRIBUTE_BOOLEAN; type++) {
        struct event note = {time, EVENT_ZONE_ATTRIBUTE, (uint8_t)type, 1 + type, 9, 0, "text", 4};
        builder_add(builder, track, &note);
        zone_extras_apply(extras, &note);
    }
    CLEANUP(bytes_clear) struct bytes saved = {0};
    zone_extras_save(extras, &saved);
    for (int in_extract = 0; in_extract < 2; in_extract++)
        builder_add(builder, track,
                    &(struct event){time, in_extract ? EVENT_ANNOTATED_END : EVENT_SPAN_END,
                                    EVENT_END << 2, 2, 1, 1, (const char *)saved.data,
                                    (uint32_t)saved.length});
}

void fuzz_start(void) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    for (uint32_t id = 1; id <= 2; id++)
        builder_start_track(builder, id, TRACK_THREAD, id, 0);
    for (int64_t round = 0, time = 0; round < 3; round++) {
        for (unsigned type = 0; type < EVENT_TYPES; type++) {
            struct track *track = builder_track(builder, 1 + (type + round) % 3 / 2);
            if (type < 6)
                builder_add(builder, track, &(struct event){time += 7, EVENT_BEGIN, 0, 1 + type});
            builder_add(builder, track,
                        &(struct event){time += type * round * 9, type, 0, 2, 9, 0, "text", 4});
        }
        add_extras(builder, time);
        CLEANUP(batch_free) struct batch *batch = builder_take_batch(builder, true);
        CLEANUP(bytes_clear) struct bytes site_stats = {0};
        CLEANUP(bytes_clear) struct bytes tree = {0};
        summary_save(batch->window, &site_stats, &tree);
        seed_blob(CHUNK, &((struct chunk *)batch->chunks->pdata[0])->blob);
        seed_blob(TALLIES, &site_stats);
        seed_blob(TREE, &tree);
        seed_blob(SNAPSHOT, &batch->snapshot);
    }
}
