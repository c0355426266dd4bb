#include "query/zone_cpu.h"

#include "base/map.h"
#include "query/caveats.h"
#include "store/read/cursor.h"
#include "store/read/sampled.h"
#include "store/read/totals.h"

struct reading {
    struct schedule *schedule;
    GHashTable *tracks; /* by process and track: maps of struct zone_cpu, by site */
};

static bool is_recursive(const struct item *item) {
    for (uint32_t depth = item->zone.depth; depth > 0; depth--)
        if (item->pairing->frames[depth].site == item->zone.site)
            return true;
    return false;
}

static void add_zone(struct reading *reading, const struct item *item) {
    int64_t from = MAX(item->zone.start, item->range->since), to = item->zone.end;
    struct cpu_times times;
    if (!process_picks_site(item->process, item->zone.site) || is_recursive(item) ||
        !schedule_times(reading->schedule, item->process, item->track, from, to, &times))
        return;
    uint64_t key = map_pair((uint32_t)item->process->id, item->track);
    GHashTable *sites = map_get(reading->tracks, key);
    if (!sites)
        map_set(reading->tracks, key, sites = map_new(g_free));
    struct zone_cpu *sum = map_ensure(sites, item->zone.site, sizeof(*sum));
    *sum = (struct zone_cpu){item->process,
                             item->track,
                             item->zone.site,
                             {sum->times.on_cpu + times.on_cpu, sum->times.blocked + times.blocked,
                              sum->times.preempted + times.preempted}};
}

/* For each process with zones, the time that was both picked and sampled, if there is any. */
static GArray *sampled_zone_ranges(struct selection *selection, bool *is_partial) {
    enum { SLACK_NS = 100000000 };
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, selection->processes) {
        int64_t from, to;
        if (!process->zones || !process_was_sampled(process, &from, &to))
            continue;
        struct scan_range picked = totals_usual_range(process);
        *is_partial |= from > MAX(picked.since, process->start) + SLACK_NS ||
                       to < MIN(picked.until, process->end) - SLACK_NS;
        struct scan_range range = {process, MAX(picked.since, from), MIN(picked.until, to)};
        if (range.since <= range.until)
            g_array_append_val(ranges, range);
    }
    return ranges;
}

void zone_cpu_read(struct selection *selection, struct table *table,
                   void (*take)(void *data, const struct zone_cpu *zone), void *data) {
    bool is_partial = false;
    g_autoptr(GArray) ranges = sampled_zone_ranges(selection, &is_partial);
    if (ranges->len == 0)
        return;
    CLEANUP(schedule_free) struct schedule *schedule = schedule_new(selection, ranges);
    g_autoptr(GHashTable) tracks = map_new((GDestroyNotify)g_hash_table_unref);
    struct scan scan = {SCAN_RANGES(ranges), EVENT_BITS_ZONE_ENDS,
                        CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(selection, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        add_zone(&(struct reading){schedule, tracks}, item);
    MAP_FOR_EACH(GHashTable, sites, tracks)
        MAP_FOR_EACH(const struct zone_cpu, zone, sites)
            take(data, zone);
    if (g_hash_table_size(tracks) == 0)
        return;
    if (is_partial || selection_lost_samples(selection))
        table_note(table, NOTE_LEFT_OUT,
                   "On-CPU, blocked and preempted times cover only the time whose context "
                   "switches were recorded.");
    caveats_of_short_zones(selection, table, false);
}
