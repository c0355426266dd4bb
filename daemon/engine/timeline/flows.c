#include "timeline/flows.h"

#include "store/read/chunks.h"

/* Of the chunks with flows: how far it reads before the range and after it, and how far back it
 * goes for a tracker snapshot. */
enum { BYTES_BEFORE = 128 << 10, BYTES_AFTER = 512 << 10, BYTES_TO_SNAPSHOT = 1 << 20 };

/* A tracker snapshot knows only one process, and the indexer may be far behind. */
static bool has_snapshot_near(const struct catalog *catalog, int64_t time) {
    if (catalog->processes->len != 1)
        return false;
    struct tracker_snapshot snapshot = chunks_find_tracker_snapshot(
        catalog->database, &(struct scan_range){catalog->processes->pdata[0], time}, FLOW_EVENTS);
    chunk_reader_free(snapshot.events);
    return snapshot.time + 1 >= chunks_reach(catalog, FLOW_EVENTS, time, -BYTES_TO_SNAPSHOT);
}

static int64_t count_under_way(const struct flow_tracker *tracker) {
    g_autoptr(GPtrArray) flows = flow_tracker_open(tracker);
    return flows->len;
}

static struct cursor *read_steps(struct catalog *catalog, int64_t since, int64_t until,
                                 unsigned flags) {
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if (process->start <= until && process->end >= since)
            g_array_append_vals(ranges, &(struct scan_range){process, since, until}, 1);
    return cursor_of_scan(catalog,
                          &(struct scan){SCAN_RANGES(ranges), FLOW_EVENTS,
                                         flags | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES});
}

GArray *flows_find_arrows(struct catalog *catalog, int64_t since, int64_t until) {
    g_autoptr(GArray) arrows = g_array_new(FALSE, FALSE, sizeof(struct flow_arrow));
    int64_t first = chunks_reach(catalog, FLOW_EVENTS, since, -BYTES_BEFORE);
    int64_t last = chunks_reach(catalog, FLOW_EVENTS, until, BYTES_AFTER);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        read_steps(catalog, first, last, has_snapshot_near(catalog, first) ? CURSOR_WITH_STATE : 0);
    CLEANUP(flow_tracker_free) struct flow_tracker *tracker = flow_tracker_new();
    int64_t leaving = -1; /* how many arrows may still lead out of the range, once it is past */
    for (const struct item *item; leaving != 0 && (item = cursor_next(cursor));) {
        if (leaving < 0 && item->event.time > until)
            leaving = count_under_way(tracker);
        struct flow_change change = flow_tracker_apply(tracker, item);
        if (!change.before.process || item->event.time < since || change.before.time > until)
            continue;
        leaving -= leaving > 0;
        if (arrows->len == FLOWS_MAX_ARROWS)
            return NULL;
        struct flow_arrow arrow = {change.before, change.flow->last,
                                   process_site(item->process, item->event.site)->name};
        g_array_append_val(arrows, arrow);
    }
    return g_steal_pointer(&arrows);
}
