#include "trace/summary.h"

#include "base/map.h"
#include "trace/extract.h"
#include "trace/zone_outline.h"

#include <assert.h>

/* The tree's own hash table, since a lookup in it is the daemon's innermost loop. */
struct node_slot {
    uint32_t parent, site, node;
};

static_assert(offsetof(struct open_zone, node) - offsetof(struct open_zone, site) ==
                  offsetof(struct guess, node),
              "a guess is copied into a frame whole");

static void site_stats_free(void *data) {
    struct site_stats *stats = data;
    histogram_clear(&stats->finished);
    histogram_clear(&stats->unfinished);
    g_free(stats);
}

struct summary *summary_new(void) {
    struct summary *summary = g_new0(struct summary, 1);
    summary->nodes = g_new0(struct node, summary->node_capacity = 16);
    summary->n_nodes = 1;
    summary->slots = g_new0(struct node_slot, (summary->slot_mask = 31) + 1);
    summary->site_stats = map_new(site_stats_free);
    return summary;
}

struct summary *summary_new_outlined(void) {
    struct summary *summary = summary_new();
    summary->outline = outline_new_limited();
    return summary;
}

void summary_free(struct summary *summary) {
    if (!summary)
        return;
    g_hash_table_unref(summary->site_stats);
    outline_free(summary->outline);
    g_free(summary->nodes);
    g_free(summary->slots);
    g_free(summary);
}

size_t summary_bytes(const struct summary *summary) {
    size_t bytes = summary->node_capacity * (sizeof(struct node) + 2 * sizeof(struct node_slot));
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        bytes +=
            sizeof(*stats) + (stats->finished.length + stats->unfinished.length) * sizeof(uint64_t);
    return bytes + (summary->outline ? outline_bytes(summary->outline) : 0);
}

struct site_stats *summary_stats(struct summary *summary, uint32_t track, uint32_t site) {
    struct site_stats *stats =
        map_ensure(summary->site_stats, map_pair(track, site), sizeof(*stats));
    stats->track = track;
    stats->site = site;
    return stats;
}

static struct node_slot *find_slot(const struct summary *summary, uint32_t parent, uint32_t site) {
    for (uint32_t at = map_hash(GSIZE_TO_POINTER(map_pair(site, parent)));; at++) {
        struct node_slot *slot = &summary->slots[at & summary->slot_mask];
        if ((slot->parent == parent && slot->site == site) || !slot->node)
            return slot;
    }
}

static void grow_tree(struct summary *summary) {
    summary->nodes = g_renew(struct node, summary->nodes, summary->node_capacity *= 2);
    g_free(summary->slots);
    summary->slots = g_new0(struct node_slot, 2 * (size_t)summary->node_capacity);
    summary->slot_mask = 2 * summary->node_capacity - 1;
    for (uint32_t index = 1; index < summary->n_nodes; index++) {
        const struct node *node = &summary->nodes[index];
        *find_slot(summary, node->parent, node->site) =
            (struct node_slot){node->parent, node->site, index};
    }
}

uint32_t summary_node(struct summary *summary, uint32_t parent, uint32_t site) {
    struct node_slot *slot = find_slot(summary, parent, site);
    if (G_LIKELY(slot->node))
        return slot->node;
    uint32_t index = summary->n_nodes++;
    *slot = (struct node_slot){parent, site, index};
    summary->nodes[index] = (struct node){.parent = parent, .site = site};
    if (summary->n_nodes == summary->node_capacity)
        grow_tree(summary);
    return index;
}

static uint32_t track_of(const struct summary *summary, const struct zone_tracker *zone_tracker) {
    return summary->nodes[zone_tracker->zones[0].node].site;
}

uint32_t summary_counted_node(struct summary *summary, uint32_t track, uint32_t parent,
                              uint32_t site) {
    uint32_t index = summary_node(summary, parent, site);
    if (G_UNLIKELY(!summary->nodes[index].stats))
        summary->nodes[index].stats = summary_stats(summary, track, site);
    return index;
}

static uint32_t node_with_stats(struct summary *summary, const struct zone_tracker *zone_tracker,
                                uint32_t parent, uint32_t site) {
    return summary_counted_node(summary, track_of(summary, zone_tracker), parent, site);
}

static void attach_from(struct summary *summary, struct zone_tracker *zone_tracker,
                        uint32_t depth) {
    for (struct open_zone *frames = zone_tracker->zones; depth <= zone_tracker->depth; depth++)
        frames[depth].node =
            node_with_stats(summary, zone_tracker, frames[depth - 1].node, frames[depth].site);
}

void summary_attach(struct summary *summary, struct zone_tracker *zone_tracker, uint32_t track) {
    zone_tracker->zones[0].node = summary_node(summary, 0, track);
    attach_from(summary, zone_tracker, 1);
}

static struct node *add_measures(struct summary *summary, const struct zone *zone, int sign) {
    struct node *node = &summary->nodes[zone->node];
    node->total += sign * zone->duration;
    node->self += sign * zone->self;
    node->suspended += sign * (zone->duration - zone->running);
    return node;
}

static void add_zone(struct summary *summary, const struct zone *zone) {
    if (zone->state == ZONE_ENDED_ELSEWHERE)
        return;
    struct node *node = add_measures(summary, zone, 1);
    node->count++;
    struct site_stats *stats = node->stats;
    histogram_add(zone->state == ZONE_CLOSED ? &stats->finished : &stats->unfinished,
                  MAX(zone->duration, 0));
    stats->unfinished_ns += zone->state == ZONE_CLOSED ? MIN(zone->duration, 0) : zone->duration;
    stats->sums[STAT_ABANDONED] += zone->state == ZONE_ABANDONED;
    stats->sums[STAT_OPEN] += zone->state == ZONE_OPEN;
}

void summary_add_zone(struct summary *summary, const struct zone *zone, int sign) {
    if (sign > 0)
        add_zone(summary, zone);
    else if (zone->state == ZONE_OPEN)
        add_measures(summary, zone, sign);
}

/* A span has no children, so all of its time is its own. */
static struct site_stats *add_span(struct summary *summary, uint32_t track, uint32_t site,
                                   int64_t duration) {
    uint32_t node = summary_counted_node(summary, track, summary_node(summary, 0, track), site);
    add_zone(
        summary,
        &(struct zone){.node = node, .duration = duration, .running = duration, .self = duration});
    return summary->nodes[node].stats;
}

/* The zone's first part was counted when it was abandoned. Add the rest of its duration. */
static void complete_abandoned(struct site_stats *stats, const struct event *event) {
    int64_t rest = (int64_t)(event->a - event->b);
    stats->sums[STAT_TOTAL] += rest;
    stats->sums[STAT_SELF] += rest;
    stats->unfinished_ns += rest - MAX((int64_t)event->a, 0);
    stats->sums[STAT_ABANDONED]--;
    stats->sums[STAT_LATE]++;
    histogram_add(&stats->finished, MAX((int64_t)event->a, 0));
}

void summary_add_span_end(struct summary *summary, uint32_t track, const struct event *event) {
    if (event->type == EVENT_SPAN_END)
        add_span(summary, track, event->site, event_duration(event))->sums[STAT_SPANS_ENDED]++;
    else if (event->flags == LATE_WHILE_OPEN)
        add_span(summary, track, event->site, event_duration(event))->sums[STAT_LATE]++;
    else
        complete_abandoned(summary_stats(summary, track, event->site), event);
}

int summary_add_event(struct summary *summary, struct zone_tracker *zone_tracker,
                      const struct event *event, struct zone *ended) {
    int result = zone_tracker_apply(zone_tracker, event, ended);
    struct open_zone *top = &zone_tracker->zones[zone_tracker->depth];
    if (result > 0 && summary->outline)
        zone_outline_add(summary->outline, track_of(summary, zone_tracker), ended);
    if (result > 0 && zone_is_annotated(ended->extras) && summary->extract)
        extract_offer_zone(summary->extract, track_of(summary, zone_tracker), zone_tracker, event,
                           ended);
    if (result > 0)
        add_zone(summary, ended);
    else if (result == 0 && event->type == EVENT_BEGIN)
        top->node = node_with_stats(summary, zone_tracker, top[-1].node, event->site);
    else if (result == 0 && event->type == EVENT_ZONE_NAME)
        attach_from(summary, zone_tracker, (uint32_t)event->b + 1);
    else if (event->type == EVENT_SPAN_BEGIN)
        summary_stats(summary, track_of(summary, zone_tracker), event->site)
            ->sums[STAT_SPANS_BEGUN]++;
    else if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION)
        summary_add_span_end(summary, track_of(summary, zone_tracker), event);
    return result;
}

static void count_up(uint64_t **counters, uint64_t **end) {
    for (; counters < end; counters++)
        ++**counters;
}

/* Histograms are too large for the first-level cache. So this only prefetches the counter and lists
 * it at @next, and the caller increments the listed counters later. Returns the list's new end. */
static inline uint64_t **add_plain_zone(struct node *node, int64_t duration, int64_t self,
                                        uint64_t **counters, uint64_t **next) {
    struct histogram *histogram = &node->stats->finished;
    node->count++;
    node->total += duration;
    node->self += self;
    if (G_UNLIKELY(!histogram_surely_spans(histogram, duration))) {
        count_up(counters, next);
        next = counters;
        histogram_widen(histogram, duration);
    }
    __builtin_prefetch(*next = histogram_counter(histogram, duration));
    return next + 1;
}

/* Runs until a step needs summary_add_event(), and returns that step's index. It is the daemon's
 * innermost loop. */
G_ALWAYS_INLINE static inline uint32_t add_plain_steps(struct summary *summary,
                                                       struct zone_tracker *zone_tracker,
                                                       const struct zone_steps *steps, size_t at,
                                                       bool has_outline) {
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites;
    /* Stop before the last step, so that a begin can always look at the step after it. */
    size_t room = MIN(zone_tracker->capacity - 1, (uint32_t)TRACK_MAX_DEPTH);
    struct outline *outline = summary->outline;
    struct outline_row *row = NULL; /* of the next zone to begin */
    if (has_outline) {
        const struct outline_track *track =
            outline_track(outline, track_of(summary, zone_tracker), zone_tracker->depth + 1);
        room = MIN(room, track->n_rows);
        row = track->rows + zone_tracker->depth;
    }
    size_t last = MIN(steps->count - 1, at + STEPS_AT_ONCE);
    struct open_zone *bottom = zone_tracker->zones, *top = bottom + zone_tracker->depth,
                     *highest = bottom + room;
    struct node *nodes = summary->nodes;
    uint64_t *counters[STEPS_AT_ONCE], **next = counters;
    struct guess unused = {0}, *guess = &unused;
    while (at < last) {
        uint32_t site = sites[at];
        if (site) {
            if (G_UNLIKELY(top == highest))
                break;
            if (G_UNLIKELY(guess->site != site)) {
                uint32_t found = find_slot(summary, top->node, site)->node;
                if (G_UNLIKELY(!found))
                    break;
                *guess = (struct guess){site, found};
            }
            struct node *node = &nodes[guess->node];
            if (sites[at + 1]) {
                top++;
                if (has_outline)
                    row++;
                top->start = times[at++];
                top->children = 0;
                memcpy(&top->site, guess, sizeof(*guess));
                top->extras = NULL;
                guess = &node->guesses[0];
                continue;
            }
            int64_t duration = times[at + 1] - times[at];
            if (has_outline)
                outline_row_add_plain(outline, row, times[at], duration, site);
            top->children += duration;
            next = add_plain_zone(node, duration, duration, counters, next);
            guess = &node->guesses[1];
            at += 2;
        } else {
            if (G_UNLIKELY(top == bottom || top->extras))
                break;
            int64_t duration = times[at++] - top->start;
            struct node *node = &nodes[top->node];
            if (has_outline)
                outline_row_add_plain(outline, --row, top->start, duration, top->site);
            top--;
            top->children += duration;
            next = add_plain_zone(node, duration, duration - top[1].children, counters, next);
            guess = &node->guesses[1];
        }
    }
    count_up(counters, next);
    zone_tracker->depth = (uint32_t)(top - bottom);
    return (uint32_t)at;
}

/* These two are kept apart, so that each loop has the registers to itself. */
static G_GNUC_NO_INLINE uint32_t add_steps_with_outline(struct summary *summary,
                                                        struct zone_tracker *zone_tracker,
                                                        const struct zone_steps *steps, size_t at) {
    return add_plain_steps(summary, zone_tracker, steps, at, true);
}

static G_GNUC_NO_INLINE uint32_t add_steps_without_outline(struct summary *summary,
                                                           struct zone_tracker *zone_tracker,
                                                           const struct zone_steps *steps,
                                                           size_t at) {
    return add_plain_steps(summary, zone_tracker, steps, at, false);
}

uint32_t summary_add_steps(struct summary *summary, struct zone_tracker *zone_tracker,
                           const struct zone_steps *steps) {
    uint32_t at = 0;
    for (; at < steps->count; at++) {
        if (!zone_tracker->suspended)
            at = summary->outline ? add_steps_with_outline(summary, zone_tracker, steps, at)
                                  : add_steps_without_outline(summary, zone_tracker, steps, at);
        if (at == steps->count)
            break;
        struct event event = steps_event(steps, at);
        struct zone ended;
        if (summary_add_event(summary, zone_tracker, &event, &ended) < 0)
            break;
    }
    if (at > 0)
        zone_tracker->time = steps->times[at - 1];
    return at;
}

void summary_add_open(struct summary *summary, struct zone_tracker *zone_tracker, int64_t time,
                      int sign) {
    for (uint32_t depth = 0; depth < zone_tracker->depth; depth++) {
        struct zone zone;
        zone_tracker_measure(zone_tracker, depth, time, &zone);
        summary_add_zone(summary, &zone, sign);
    }
}

static void fold_node(const struct node *node, bool outermost) {
    int64_t *sums = node->stats->sums;
    sums[STAT_COUNT] += node->count;
    sums[STAT_TOTAL] += node->total;
    sums[STAT_SELF] += node->self;
    sums[STAT_SUSPENDED] += node->suspended;
    sums[STAT_OUTERMOST_TOTAL] += outermost ? node->total : 0;
    sums[STAT_OUTERMOST_SUSPENDED] += outermost ? node->suspended : 0;
}

/* Walks the tree depth first, keeping the set of site_stats on the current path. That finds
 * recursion in linear time. */
void summary_seal(struct summary *summary) {
    g_autofree struct links {
        uint32_t child, sibling;
        bool outermost;
    } *links = g_new0(struct links, summary->n_nodes);
    const struct node *nodes = summary->nodes;
    for (uint32_t index = summary->n_nodes - 1; index > 0; index--) {
        links[index].sibling = links[nodes[index].parent].child;
        links[nodes[index].parent].child = index;
    }
    g_autoptr(GHashTable) on_path = map_new(NULL);
    for (uint32_t index = links[0].child; index;) {
        if (nodes[index].stats) {
            links[index].outermost = g_hash_table_add(on_path, nodes[index].stats);
            fold_node(&nodes[index], links[index].outermost);
        }
        uint32_t next = links[index].child;
        for (; !next && index; index = nodes[index].parent) {
            if (links[index].outermost)
                g_hash_table_remove(on_path, nodes[index].stats);
            next = links[index].sibling;
        }
        index = next;
    }
}
