#include "query/profile/zone_cpu.h"

#include "base/map.h"
#include "store/read/cursor.h"
#include "store/read/sampled_threads.h"
#include "store/where/grouped_totals.h"
#include "store/where/matches.h"

struct correction {
    struct context_switches *schedule;
    GHashTable *zones;
    bool by_track;
};

/* Spans, and zones that ended out of order, do not lie on one thread from start to end. */
static bool has_only_nested_zones(const struct site_stats *stats) {
    return !stats->sums[STAT_SPANS_BEGUN] && !stats->sums[STAT_SPANS_ENDED] &&
           !stats->sums[STAT_LATE];
}

/* Context switches go with the events, so @range is cut to what retention has left of those. */
static void assume_running(struct correction *correction, struct scan_range *range) {
    struct scan_status status = scan_status_branch(&range->process->catalog->status);
    unsigned options = correction->by_track ? TOTALS_BY_TRACK : 0;
    struct totals totals = totals_of_matches(&status, range, options);
    if (totals.summarised.set) {
        range->since = totals.summarised.end + 1;
        summary_free(totals.summary);
        totals = totals_of_matches(&status, range, options);
    }
    MAP_FOR_EACH(const struct site_stats, stats, totals.summary->site_stats) {
        if (!has_only_nested_zones(stats))
            continue;
        struct zone_cpu *cpu =
            map_ensure(correction->zones, map_pair(stats->track, stats->site), sizeof(*cpu));
        cpu->total.on_cpu = site_stats_total(stats);
        cpu->self.on_cpu = stats->sums[STAT_SELF];
    }
    summary_free(totals.summary);
}

static bool is_counted(const struct item *item, uint32_t level) {
    return process_picks_position(item->process,
                                  position_of_open_zone(item->track, item->zone_tracker, level));
}

static bool is_recursive(const struct item *item) {
    for (uint32_t depth = item->zone.depth; depth > 0; depth--)
        if (item->zone_tracker->zones[depth].site == item->zone.site)
            return is_counted(item, depth);
    return false;
}

static void add_times(struct cpu_times *sum, struct cpu_times times, int sign) {
    sum->on_cpu += sign * times.on_cpu;
    sum->blocked += sign * times.blocked;
    sum->preempted += sign * times.preempted;
}

static void correct_by_zone(struct correction *correction, const struct item *item) {
    const struct zone *zone = &item->zone;
    int64_t from = MAX(zone->start, item->range->since);
    struct cpu_times of_total;
    context_switches_times(correction->schedule, item->process, item->track, from, zone->end,
                           &of_total);
    /* A total includes the time that the zone's fiber was suspended, and self time does not. */
    struct cpu_times of_self = of_total;
    of_total.on_cpu -= MIN(zone->end - from, zone->duration);
    of_self.on_cpu -= MIN(zone->end - from, zone->running);

    uint32_t track = correction->by_track ? item->track : 0;
    struct zone_cpu *cpu = map_get(correction->zones, map_pair(track, zone->site));
    if (cpu && !is_recursive(item))
        add_times(&cpu->total, of_total, 1);
    if (cpu)
        add_times(&cpu->self, of_self, 1);
    uint32_t parent = zone->depth ? item->zone_tracker->zones[zone->depth].site : 0;
    if (parent && is_counted(item, zone->depth) &&
        (cpu = map_get(correction->zones, map_pair(track, parent))))
        add_times(&cpu->self, of_self, -1);
}

static void correct(struct correction *correction, const struct scan_range *range) {
    struct scan scan = {range, 1, EVENT_BITS_ZONE_ENDS, CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES,
                        .within = process_match_scopes(range->process)};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    uint32_t track = 0;
    struct time_range running = {0};
    for (const struct item *item; (item = cursor_next(cursor));) {
        const struct zone *zone = &item->zone;
        if (item->track == track && zone->start >= running.start && zone->end <= running.end)
            continue;
        if (zone->state != ZONE_ENDED_ELSEWHERE && item_meets_conditions(item))
            correct_by_zone(correction, item);
        track = item->track;
        running = schedule_running_around(correction->schedule, range->process, track, zone->end);
    }
}

static gboolean is_unknown(void *key, void *value, void *unused) {
    (void)key, (void)unused;
    const struct zone_cpu *cpu = value;
    return cpu->total.on_cpu <= 0 && cpu->total.blocked <= 0 && cpu->total.preempted <= 0;
}

GHashTable *zone_cpu_read(struct process *process, bool by_track, bool *is_partial) {
    enum { SLACK_NS = 100000000 };
    GHashTable *zones = map_new(g_free);
    int64_t from, to;
    if (!process->zones || !process_was_sampled(process, &from, &to))
        return zones;
    struct scan_range picked = totals_usual_range(process);
    struct scan_range range = {process, MAX(picked.since, from), MIN(picked.until, to)};
    g_autoptr(GArray) ranges =
        g_array_append_val(g_array_new(FALSE, FALSE, sizeof(struct scan_range)), range);
    CLEANUP(context_switches_free)
    struct context_switches *schedule = context_switches_new(process->catalog, ranges);
    struct correction correction = {schedule, zones, by_track};
    if (range.since <= range.until) {
        assume_running(&correction, &range);
        correct(&correction, &range);
    }
    g_hash_table_foreach_remove(zones, is_unknown, NULL);
    *is_partial |= range.since > MAX(picked.since, process->start) + SLACK_NS ||
                   to < MIN(picked.until, process->end) - SLACK_NS;
    return zones;
}
