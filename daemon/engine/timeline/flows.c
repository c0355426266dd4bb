#include "timeline/flows.h"

#include "store/read/chunks.h"

/* Of the chunks with flows, on each side of the range. */
enum { MARGIN_BYTES = 512 << 10 };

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
    int64_t first = chunks_reach(catalog, FLOW_EVENTS, since, -MARGIN_BYTES);
    int64_t last = chunks_reach(catalog, FLOW_EVENTS, until, MARGIN_BYTES);
    /* A tracker snapshot knows only one process. */
    CLEANUP(cursor_free)
    struct cursor *cursor =
        read_steps(catalog, first, last, catalog->processes->len == 1 ? CURSOR_WITH_STATE : 0);
    CLEANUP(flow_tracker_free) struct flow_tracker *tracker = flow_tracker_new();
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct flow_change change = flow_tracker_apply(tracker, item);
        if (!change.before.process || item->event.time < since || change.before.time > until)
            continue;
        if (arrows->len == FLOWS_MAX_ARROWS)
            return NULL;
        struct flow_arrow arrow = {change.before, change.flow->last,
                                   process_site(item->process, item->event.site)->name};
        g_array_append_val(arrows, arrow);
    }
    return g_steal_pointer(&arrows);
}
