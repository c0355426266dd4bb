#include "store/where/grouped_totals.h"

#include "base/map.h"
#include "store/read/chunks.h"
#include "store/where/matches.h"

/* An open zone. If it has no group, it has the group and node of the one around it. */
struct level {
    int64_t start;
    uint32_t site, group, node;
};

struct grouper {
    const struct call_grouping *grouping;
    struct summary *summary;
    uint32_t track;
    GArray *levels;      /* of the last zone on that track, from 1 */
    struct position gap; /* a stretch of one track that has no scope; without its end */
};

static struct level level_inside(const struct grouper *grouper, const struct level *around,
                                 const struct position *position, bool *has_group) {
    const struct call_grouping *grouping = grouper->grouping;
    uint32_t group = grouping->group_of(grouping->data, position, around->group != NO_GROUP);
    if (!(*has_group = group != NO_GROUP))
        return (struct level){position->start, position->site, around->group, around->node};
    uint32_t parent =
        group == around->group ? around->node : summary_node(grouper->summary, 0, group);
    return (struct level){position->start, position->site, group,
                          summary_counted_node(grouper->summary, group, parent, position->site)};
}

/* Successive zones share most of those around them, so only the others are looked up. */
static const struct level *level_at(struct grouper *grouper, uint32_t track,
                                    const struct zone_tracker *zones, uint32_t depth) {
    GArray *levels = grouper->levels;
    uint32_t known = track == grouper->track ? MIN(levels->len - 1, depth) : 0;
    for (; known > 0; known--) {
        const struct level *level = &g_array_index(levels, struct level, known);
        if (level->start == zones->zones[known].start && level->site == zones->zones[known].site)
            break;
    }
    grouper->track = track;
    if (known < depth)
        g_array_set_size(levels, depth + 1);
    struct level *all = (struct level *)levels->data;
    for (bool has_group; known < depth; known++) {
        struct position position = position_of_open_zone(track, zones, known + 1);
        all[known + 1] = level_inside(grouper, &all[known], &position, &has_group);
    }
    return &all[depth];
}

static void add_zone(struct grouper *grouper, uint32_t track, const struct zone_tracker *zones,
                     struct zone zone, int sign) {
    struct position position = position_of_zone(track, &zone);
    bool has_group;
    zone.node =
        level_inside(grouper, level_at(grouper, track, zones, zone.depth), &position, &has_group)
            .node;
    if (has_group)
        summary_add_zone(grouper->summary, &zone, sign);
    else
        grouper->gap = (struct position){
            .track = track,
            .start = zone.start,
            .end = scopes_next_time(grouper->grouping->within, track, zone.start)};
}

/* Most zones that are left out follow one that was, and need no search. */
static inline bool is_in_gap(const struct grouper *grouper, const struct item *item) {
    const struct position *gap = &grouper->gap;
    return item->track == gap->track && item->zone.start >= gap->start &&
           item->zone.start < gap->end;
}

static void add_span(struct grouper *grouper, const struct item *item) {
    struct position position = position_of_item(item);
    uint32_t group = grouper->grouping->group_of(grouper->grouping->data, &position, false);
    if (group == NO_GROUP)
        return;
    summary_add_span_end(grouper->summary, group, &item->event);
    summary_stats(grouper->summary, group, position.site)->sums[STAT_SPANS_BEGUN] +=
        item->event.type == EVENT_SPAN_END;
}

static void add_open_spans(struct grouper *grouper, const struct scan_range *range) {
    const struct call_grouping *grouping = grouper->grouping;
    ARRAY_FOR_EACH(const struct labeled_span, span, scopes_spans(grouping->within)) {
        const struct position *position = &span->position;
        bool is_open = position->kind == POSITION_OPEN_SPAN ||
                       (position->kind == POSITION_INTERVAL && position->end > range->until);
        if (!is_open || position->start < range->since || position->start > range->until ||
            !process_picks_track(range->process, position->track))
            continue;
        uint32_t group = grouping->group_of(grouping->data, position, false);
        if (group != NO_GROUP)
            summary_stats(grouper->summary, group, position->site)->sums[STAT_SPANS_BEGUN]++;
    }
}

static void subtract_earlier_parts(struct grouper *grouper, struct scan_status *status,
                                   const struct scan_range *range) {
    g_autoptr(GHashTable) snapshot = chunks_read_snapshot(status, range->process, range->since - 1);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        struct zone_tracker *zones = value;
        uint32_t track = GPOINTER_TO_UINT(key);
        for (uint32_t depth = 0; depth < zones->depth && process_picks_track(range->process, track);
             depth++) {
            struct zone zone;
            zone_tracker_measure(zones, depth, range->since, &zone);
            add_zone(grouper, track, zones, zone, -1);
        }
    }
}

struct totals totals_of_groups(struct scan_status *status, const struct scan_range *range,
                               const struct call_grouping *grouping, unsigned options) {
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(struct level));
    g_array_append_vals(levels, &(struct level){.group = NO_GROUP}, 1);
    struct grouper grouper = {grouping, summary_new(), .levels = levels};
    if (range->since > MIN(range->until, range->process->end))
        return (struct totals){grouper.summary};
    bool clips = !(options & TOTALS_OF_ENDS);
    struct scan scan = {range,
                        1,
                        EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION,
                        CURSOR_ANY_ORDER | (clips ? CURSOR_OPEN_ZONES : 0),
                        status,
                        .within = grouping->within};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (EVENT_BIT(item->event.type) & EVENT_BITS_WITH_DURATION)
            add_span(&grouper, item);
        else if (!is_in_gap(&grouper, item))
            add_zone(&grouper, item->track, item->zone_tracker, item->zone, 1);
    }
    if (clips)
        add_open_spans(&grouper, range);
    if (clips && range->since > 0)
        subtract_earlier_parts(&grouper, status, range);
    summary_seal(grouper.summary);
    return (struct totals){grouper.summary};
}

struct match_grouping {
    const struct matches *matches;
    bool by_track;
};

static uint32_t group_of_match(void *data, const struct position *position, bool is_inside) {
    const struct match_grouping *grouping = data;
    if (!is_inside && !matches_have(grouping->matches, position))
        return NO_GROUP;
    return grouping->by_track ? position->track : 0;
}

struct totals totals_of_matches(struct scan_status *status, const struct scan_range *range,
                                unsigned options) {
    const struct matches *matches = process_matches(range->process);
    if (!matches)
        return totals_of_range(status, range, options);
    struct match_grouping data = {matches, options & TOTALS_BY_TRACK};
    return totals_of_groups(
        status, range, &(struct call_grouping){group_of_match, &data, matches->scopes}, options);
}
