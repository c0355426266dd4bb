/* Frames are in no summary, so this reads them all once, and keeps a fair sample for peers. */
#include "query/explain/baseline.h"

#include "base/map.h"
#include "query/frame_summary.h"

enum { SAMPLED_FRAMES = 256 };

/* What is kept of the frames of one name. */
struct frame_candidates {
    const struct frame_stats *stats;
    struct instance best;
    GArray *sample; /* of struct instance */
};

struct frame_search {
    const struct wanted *wanted;
    GHashTable *entries; /* by frame_stats */
    GPtrArray *in_order;
    GRand *random;
};

static void entry_free(void *data) {
    struct frame_candidates *entry = data;
    g_array_unref(entry->sample);
    g_free(entry);
}

static void see_frame(void *data, const struct timed_frame *frame) {
    struct frame_search *search = data;
    if (frame->number == 0 && !search->wanted->has_number)
        return;
    const struct frame_stats *stats = frame->stats;
    struct frame_candidates *entry = map_ensure(search->entries, (uintptr_t)stats, sizeof(*entry));
    if (!entry->stats) {
        entry->stats = stats;
        entry->sample = g_array_new(FALSE, FALSE, sizeof(struct instance));
        g_ptr_array_add(search->in_order, entry);
    }
    struct instance instance = {.process = stats->name.process,
                                .site = stats->name.site,
                                .kind = frame->level ? INSTANCE_ZONE : INSTANCE_FRAME,
                                .track = frame->track,
                                .level = frame->level,
                                .start = frame->start,
                                .end = frame->end,
                                .duration = frame->duration,
                                .number = frame->number};
    if (wanted_prefers(search->wanted, &instance, &entry->best))
        entry->best = instance;
    if (frame->number == 0)
        return;
    double place = g_rand_double(search->random) * (double)stats->count;
    if (entry->sample->len < SAMPLED_FRAMES)
        g_array_append_val(entry->sample, instance);
    else if (place < SAMPLED_FRAMES)
        g_array_index(entry->sample, struct instance, (guint)place) = instance;
}

static bool is_main(const struct frame_stats *stats) {
    return strcmp(stats->name.site->name, "frame") == 0;
}

static bool is_better(const struct wanted *wanted, const struct frame_candidates *entry,
                      const struct frame_candidates *rival) {
    const struct frame_stats *a = entry->stats, *b = rival->stats;
    if (strcmp(a->name.site->name, b->name.site->name) == 0)
        return wanted_prefers(wanted, &entry->best, &rival->best);
    return is_main(a) != is_main(b) ? is_main(a) : a->count > b->count;
}

void baseline_of_frames(struct baseline *baseline, struct catalog *catalog,
                        const struct wanted *wanted) {
    g_autoptr(GHashTable) entries = map_new(entry_free);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CLEANUP(frame_summary_free) struct frame_summary *summary = frame_summary_new(1);
    struct frame_search search = {wanted, entries, in_order, random};
    summary->see = see_frame;
    summary->data = &search;
    frame_summary_add_frames(summary, catalog);
    /* The zones need to be read in full only if a frame number was given, and zones stand in for
     * the frames. */
    if (in_order->len == 0 && wanted->has_number && catalog->filter.name)
        frame_summary_add_zones(summary, catalog);
    const struct frame_candidates *chosen = NULL;
    POINTERS_FOR_EACH(const struct frame_candidates, entry, in_order) {
        baseline->n_seen += entry->stats->count;
        if (entry->best.process && (!chosen || is_better(wanted, entry, chosen)))
            chosen = entry;
    }
    if (!chosen)
        return;
    baseline->chosen = chosen->best;
    histogram_merge(&baseline->durations, &chosen->stats->durations);
    baseline_find_usual(baseline);
    ARRAY_FOR_EACH(const struct instance, frame, chosen->sample)
        baseline_offer_peer(baseline, frame);
}
