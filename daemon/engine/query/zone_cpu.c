#include "query/zone_cpu.h"

#include "base/map.h"
#include "query/caveats.h"
#include "store/cursor.h"
#include "store/sampled.h"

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
    int64_t from = MAX(item->zone.start, item->process->since), to = item->zone.end;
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

/* Narrows a process to the time that was both picked and sampled. Returns whether there is any. */
static bool narrow(struct process *process, bool *is_partial) {
    int64_t from, to;
    if (process->reset && !process->selection->filter.since.set && process->reset <= process->until)
        process->since = process->reset;
    if (!process->zones || !process_was_sampled(process, &from, &to)) {
        process->until = -1;
        return false;
    }
    enum { SLACK_NS = 100000000 };
    *is_partial |= from > MAX(process->since, process->start) + SLACK_NS ||
                   to < MIN(process->until, process->end) - SLACK_NS;
    process->since = MAX(process->since, from);
    process->until = MIN(process->until, to);
    return process->since <= process->until;
}

void zone_cpu_read(struct selection *selection, struct table *table,
                   void (*take)(void *data, const struct zone_cpu *zone), void *data) {
    g_autoptr(GArray) bounds = g_array_new(FALSE, FALSE, sizeof(struct time_range));
    bool any = false, is_partial = false;
    POINTERS_FOR_EACH(struct process, process, selection->processes) {
        g_array_append_vals(bounds, &(struct time_range){true, process->since, process->until}, 1);
        any |= narrow(process, &is_partial);
    }
    CLEANUP(schedule_free) struct schedule *schedule = schedule_new(selection);
    g_autoptr(GHashTable) tracks = map_new((GDestroyNotify)g_hash_table_unref);
    if (any) {
        CLEANUP(cursor_free)
        struct cursor *cursor =
            cursor_new(selection, EVENT_BITS_ZONE_ENDS, CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES);
        for (const struct item *item; (item = cursor_next(cursor));)
            add_zone(&(struct reading){schedule, tracks}, item);
    }
    for (guint i = 0; i < bounds->len; i++) {
        struct process *process = selection->processes->pdata[i];
        process->since = g_array_index(bounds, struct time_range, i).start;
        process->until = g_array_index(bounds, struct time_range, i).end;
    }
    MAP_FOR_EACH(GHashTable, sites, tracks)
        MAP_FOR_EACH(const struct zone_cpu, zone, sites)
            take(data, zone);
    if (g_hash_table_size(tracks) == 0)
        return;
    if (is_partial || selection_lost_samples(selection))
        table_note(table, "On-CPU, blocked and preempted times cover only the time whose context "
                          "switches were recorded.");
    caveats_of_short_zones(selection, table, false);
}
