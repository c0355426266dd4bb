#include "query/profile/split.h"

#include "base/map.h"
#include "store/where/matches.h"

#include <math.h>

/* The samples whose innermost zone had one site, on one track. Site 0 stands for no zone. */
struct sampled_zone {
    uint32_t track, site;
    int64_t samples;
    double ns;    /* that the samples stand for */
    double moved; /* of that, in untraced functions or in profd */
    int64_t self; /* as it was measured */
    /* What one ns of its samples is worth, as self time and as time on a CPU. */
    double self_scale, cpu_scale;
    double kept_by_nodes;
};

/* What one zone's samples give to one function, or to one node of the tree. */
struct share {
    const struct sampled_zone *zone;
    uint32_t target;
    int64_t samples;
    double self, total;
};

struct split {
    struct profile *profile;
    struct summary *summary;
    struct functions *functions;
    bool is_tree, by_track;
    GHashTable *zones;         /* by track and site */
    GHashTable *shares;        /* maps by target, by zone */
    GHashTable *moved_of_node; /* doubles */
    GHashTable *counted;       /* the functions whose totals have the current sample */
};

static void add_share(struct split *split, const struct sampled_zone *zone, uint32_t target,
                      double self, double total) {
    GHashTable *of_zone = g_hash_table_lookup(split->shares, zone);
    if (!of_zone)
        g_hash_table_insert(split->shares, (void *)zone, of_zone = map_new(g_free));
    struct share *share = map_ensure(of_zone, target, sizeof(*share));
    *share =
        (struct share){zone, target, share->samples + 1, share->self + self, share->total + total};
}

/* Under --where, the summary lacks the zones around the matching calls. */
static bool is_counted(const struct sample *sample, uint32_t level) {
    return process_picks_position(
        sample->item.process,
        position_of_open_zone(sample->running_track, sample->item.zone_tracker, level));
}

/* A dropped function's total has the time of its open zone already. */
static void share_among_functions(struct split *split, const struct sampled_zone *zone,
                                  const struct sample *sample, const struct sampled_calls *calls) {
    const struct zone_tracker *open = sample->item.zone_tracker;
    double ns = (double)sample_ns(sample);
    g_hash_table_remove_all(split->counted);
    for (uint32_t depth = 1; depth <= open->depth; depth++) {
        struct function *function = functions_of_zone(split->functions, open->zones[depth].site);
        if (function)
            g_hash_table_add(split->counted, function);
    }
    for (uint32_t i = 0; i < calls->n_untraced; i++) {
        struct function *function = calls->untraced[i];
        bool is_self = i == 0 && calls->n_inside > 0;
        bool is_new = g_hash_table_add(split->counted, function);
        if (is_self || is_new)
            add_share(split, zone, function->site.id, is_self * ns, is_new * ns);
    }
}

static void share_among_nodes(struct split *split, const struct sampled_zone *zone,
                              const struct sample *sample, const struct sampled_calls *calls) {
    const struct zone_tracker *open = sample->item.zone_tracker;
    double ns = (double)sample_ns(sample);
    uint32_t node = summary_node(split->summary, 0, zone->track);
    for (uint32_t depth = 1; depth <= open->depth; depth++)
        if (is_counted(sample, depth))
            node = summary_node(split->summary, node, open->zones[depth].site);
    for (uint32_t i = calls->n_short_zones; i-- > 0;)
        node = summary_node(split->summary, node, calls->short_zones[i]);
    *(double *)map_ensure(split->moved_of_node, node, sizeof(double)) += ns;
    for (uint32_t i = calls->n_inside; i-- > 0;) {
        node = summary_node(split->summary, node, calls->inside[i]->site.id);
        add_share(split, zone, node, (i == 0) * ns, ns);
    }
}

static void add_sample(struct split *split, const struct sample *sample) {
    const struct sampled_calls *calls = functions_read_stack(split->functions, sample);
    const struct zone_tracker *open = sample->item.zone_tracker;
    uint32_t track = split->by_track ? sample->running_track : 0;
    uint32_t site = calls->n_short_zones ? calls->short_zones[0]
                    : open->depth        ? open->zones[open->depth].site
                                         : 0;
    struct sampled_zone *zone = map_ensure(split->zones, map_pair(track, site), sizeof(*zone));
    bool moves = calls->is_overhead || calls->n_inside > 0;
    zone->track = track;
    zone->site = site;
    zone->samples++;
    zone->ns += (double)sample_ns(sample);
    zone->moved += moves ? (double)sample_ns(sample) : 0;
    if (!split->is_tree)
        share_among_functions(split, zone, sample, calls);
    else if (moves)
        share_among_nodes(split, zone, sample, calls);
}

/* The sampled zone of each node, or NULL. The caller frees the array. */
static struct sampled_zone **zones_of_nodes(const struct split *split) {
    const struct summary *tree = split->summary;
    struct sampled_zone **zones = g_new0(struct sampled_zone *, tree->n_nodes);
    g_autofree uint32_t *tracks = g_new0(uint32_t, tree->n_nodes);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        tracks[index] = node->parent ? tracks[node->parent] : node->site;
        if (node->parent)
            zones[index] = map_get(split->zones, map_pair(tracks[index], node->site));
    }
    return zones;
}

/* Samples account for only so much time. The rest of a zone's was not seen, as when the kernel
 * cannot be sampled, and stays with the zone. Returns the self time that the zone keeps. */
static int64_t weigh(struct split *split, struct sampled_zone *zone) {
    zone->self_scale = zone->cpu_scale = 1;
    if (!zone->site)
        return 0;
    struct profile_figures *figures =
        profile_ensure_figures(split->profile, zone->track, zone->site);
    double self = (double)MAX(zone->self, 0), on_cpu = fmin(self, zone->ns), awake = on_cpu;
    if (figures->has_cpu_times) {
        on_cpu = CLAMP((double)figures->self_cpu, 0, self);
        awake = CLAMP(on_cpu + (double)figures->self_preempted, on_cpu, self);
    }
    double chance = 2 / sqrt((double)zone->samples);
    zone->cpu_scale = fmin(on_cpu / zone->ns, 1 + chance);
    zone->self_scale = on_cpu > 0 ? zone->cpu_scale * awake / on_cpu : 0;

    double moved = zone->moved * zone->self_scale;
    figures->self_cpu = llround(on_cpu - zone->moved * zone->cpu_scale);
    figures->has_self_cpu = true;
    figures->self_variance =
        moved * (zone->ns - zone->moved) * zone->self_scale / (double)zone->samples;
    return zone->self - llround(moved);
}

static void take_from_site_stats(struct split *split) {
    MAP_FOR_EACH(struct sampled_zone, zone, split->zones) {
        struct site_stats *stats =
            map_get(split->summary->site_stats, map_pair(zone->track, zone->site));
        zone->self = stats ? stats->sums[STAT_SELF] : 0;
        int64_t kept = weigh(split, zone);
        if (stats)
            stats->sums[STAT_SELF] = kept;
    }
}

/* A short node may have more samples than time. The site's other nodes then make up the difference,
 * so that the tree has the same self times as the ranking. */
static void take_from_nodes(struct split *split) {
    g_autofree struct sampled_zone **zones = zones_of_nodes(split);
    struct node *nodes = split->summary->nodes;
    uint32_t count = split->summary->n_nodes;
    for (uint32_t index = 0; index < count; index++)
        if (zones[index])
            zones[index]->self += nodes[index].self;
    MAP_FOR_EACH(struct sampled_zone, zone, split->zones)
        zone->self = weigh(split, zone);
    for (uint32_t index = 0; index < count; index++) {
        const double *moved = zones[index] ? map_get(split->moved_of_node, index) : NULL;
        if (moved)
            nodes[index].self -= llround(*moved * zones[index]->self_scale);
        if (zones[index])
            zones[index]->kept_by_nodes += (double)(nodes[index].self = MAX(nodes[index].self, 0));
    }
    for (uint32_t index = 0; index < count; index++)
        if (zones[index] && zones[index]->kept_by_nodes > 0)
            nodes[index].self = llround((double)nodes[index].self * (double)zones[index]->self /
                                        zones[index]->kept_by_nodes);
}

static void give_share(struct split *split, const struct share *share) {
    const struct sampled_zone *zone = share->zone;
    int64_t self = llround(share->self * zone->self_scale);
    int64_t total = llround(share->total * zone->self_scale);
    if (split->is_tree) {
        split->summary->nodes[share->target].self += self;
        split->summary->nodes[share->target].total += total;
        return;
    }
    int64_t *sums = summary_stats(split->summary, zone->track, share->target)->sums;
    sums[STAT_SELF] += self;
    sums[STAT_TOTAL] += total;
    sums[STAT_OUTERMOST_TOTAL] += total;
    struct profile_figures *figures =
        profile_ensure_figures(split->profile, zone->track, share->target);
    double worth = zone->self_scale * zone->ns / (double)zone->samples;
    figures->has_self_cpu = true;
    figures->self_cpu += llround(share->self * zone->cpu_scale);
    figures->samples += share->samples;
    figures->self_variance += (double)self * worth;
    figures->total_variance += (double)total * worth;
}

int64_t split_self_times(struct profile *profile, struct functions *functions, unsigned options) {
    g_autoptr(GHashTable) zones = map_new(g_free);
    g_autoptr(GHashTable) shares = map_new((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) moved_of_node = map_new(g_free);
    g_autoptr(GHashTable) counted = map_new(NULL);
    struct split split = {.profile = profile,
                          .summary = profile->summary,
                          .functions = functions,
                          .is_tree = options & TOTALS_TREE,
                          .by_track = options & TOTALS_BY_TRACK,
                          .zones = zones,
                          .shares = shares,
                          .moved_of_node = moved_of_node,
                          .counted = counted};
    struct scan_range range = totals_usual_range(profile->process);
    g_autoptr(GArray) ranges = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(range)), range);
    CLEANUP(sample_cursor_free)
    struct sample_cursor *samples =
        (functions_know_zones(functions) ? samples_in_any_zone : samples_without_zones)(
            profile->process->catalog, ranges);
    functions_start_process(functions, profile->process, samples);
    int64_t count = 0;
    for (const struct sample *sample; (sample = sample_cursor_next(samples)); count++)
        add_sample(&split, sample);

    (split.is_tree ? take_from_nodes : take_from_site_stats)(&split);
    MAP_FOR_EACH(GHashTable, of_zone, shares)
        MAP_FOR_EACH(const struct share, share, of_zone)
            give_share(&split, share);
    return count;
}
