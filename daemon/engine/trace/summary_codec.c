#include "trace/summary.h"

#include "base/compress.h"
#include "base/map.h"

static void save_site_stats(const struct summary *summary, struct bytes *out) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        bytes_add_unsigned(&plain, stats->track);
        bytes_add_unsigned(&plain, stats->site);
        unsigned present = 0;
        for (int sum = 0; sum < STAT_SUMS; sum++)
            present |= (stats->sums[sum] != 0) << sum;
        bytes_add_unsigned(&plain, present);
        for (int sum = 0; sum < STAT_SUMS; sum++)
            if (stats->sums[sum])
                bytes_add_signed(&plain, stats->sums[sum]);
        histogram_save(&stats->finished, &plain);
        histogram_save(&stats->unfinished, &plain);
    }
    compress_append(out, plain.data, plain.length, COMPRESS_REPEATS);
}

static void save_tree(const struct summary *summary, struct bytes *out) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    for (uint32_t index = 1; index < summary->n_nodes; index++) {
        const struct node *node = &summary->nodes[index];
        bytes_add_unsigned(&plain, (uint64_t)(index - node->parent) << 1 | (node->suspended != 0));
        bytes_add_unsigned(&plain, node->site);
        bytes_add_signed(&plain, node->count);
        bytes_add_signed(&plain, node->self);
        bytes_add_signed(&plain, node->total - node->self);
        if (node->suspended)
            bytes_add_signed(&plain, node->suspended);
    }
    compress_append(out, plain.data, plain.length, COMPRESS_REPEATS);
}

void summary_save(const struct summary *summary, struct bytes *site_stats, struct bytes *tree) {
    save_site_stats(summary, site_stats);
    save_tree(summary, tree);
}

static bool choose_track(const struct track_chooser *chooser, uint32_t *track) {
    return !chooser || chooser->choose(chooser->data, track);
}

static bool wants_site(const struct track_chooser *chooser, uint32_t site) {
    return !chooser || !chooser->wants_site || chooser->wants_site(chooser->data, site);
}

bool summary_load_site_stats(struct summary *summary, struct reader blob,
                             const struct track_chooser *chooser) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    while (reader_left(&in) && !in.broken) {
        uint32_t track = (uint32_t)reader_unsigned(&in);
        uint32_t site = (uint32_t)reader_at_most(&in, TRACE_MAX_SITES);
        bool is_wanted = wants_site(chooser, site) && choose_track(chooser, &track);
        struct site_stats *stats = is_wanted ? summary_stats(summary, track, site) : NULL;
        uint64_t present = reader_at_most(&in, (1 << STAT_SUMS) - 1);
        for (int sum = 0; sum < STAT_SUMS; sum++) {
            int64_t amount = present >> sum & 1 ? reader_signed(&in) : 0;
            if (stats)
                stats->sums[sum] += amount;
        }
        histogram_load(stats ? &stats->finished : NULL, &in);
        histogram_load(stats ? &stats->unfinished : NULL, &in);
    }
    return !in.broken;
}

bool summary_load_tree(struct summary *summary, struct reader blob,
                       const struct track_chooser *chooser) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    /* Maps a stored node's index to its index here, or to 0 if it is left out. A stored node takes
     * at least five bytes, which bounds their number. */
    g_autofree uint32_t *ours = g_new0(uint32_t, plain.length / 5 + 2);
    for (uint32_t index = 1; reader_left(&in); index++) {
        uint64_t head = reader_at_most(&in, (uint64_t)index << 1 | 1);
        uint32_t parent = index - (uint32_t)(head >> 1), site = (uint32_t)reader_unsigned(&in);
        int64_t count = reader_signed(&in), self = reader_signed(&in), rest = reader_signed(&in);
        int64_t suspended = head & 1 ? reader_signed(&in) : 0;
        if (in.broken || parent == index)
            return false;
        if (parent ? !ours[parent] : !choose_track(chooser, &site))
            continue;
        ours[index] = summary_node(summary, ours[parent], site);
        struct node *node = &summary->nodes[ours[index]];
        node->count += count;
        node->self += self;
        node->total += self + rest;
        node->suspended += suspended;
    }
    return true;
}
