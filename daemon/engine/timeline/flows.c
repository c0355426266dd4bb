#include "timeline/flows.h"

#include "store/outlines/slice_outlines.h"
#include "store/read/chunks.h"

/* Of the chunks with flows: how far it reads before the range at least, and at most, and how far
 * after it. */
enum { LEAST_BYTES_BEFORE = 128 << 10, MOST_BYTES_BEFORE = 4 << 20, BYTES_AFTER = 512 << 10 };

/* A snapshot has only the start of each flow, which may not be its last step. */
enum { TAG_IS_RESTORED = 1 };

static GArray *list_ranges(const struct catalog *catalog, int64_t until) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        struct slice_series flows = {process->id, .types = FLOW_EVENTS};
        if (slice_series_first_time_after(catalog->database, &flows, 0) <= until)
            g_array_append_vals(ranges, &(struct scan_range){process, 0, until}, 1);
    }
    return ranges;
}

/* Steps pair rightly only if every flow that is under way is known. So the reading starts at the
 * first step, or else at a tracker snapshot, which knows only one process. Returns false if neither
 * is near enough to @since. */
static bool choose_start(const struct catalog *catalog, GArray *ranges, int64_t since) {
    int64_t earliest = chunks_reach(catalog, FLOW_EVENTS, since, -MOST_BYTES_BEFORE);
    if (earliest == 0 || ranges->len != 1)
        return earliest == 0;
    struct scan_range *range = &g_array_index(ranges, struct scan_range, 0);
    range->since = chunks_reach(catalog, FLOW_EVENTS, since, -LEAST_BYTES_BEFORE);
    struct tracker_snapshot snapshot =
        chunks_find_tracker_snapshot(catalog->database, range, FLOW_EVENTS);
    chunk_reader_free(snapshot.events);
    return snapshot.time + 1 >= earliest;
}

static int64_t count_under_way(const struct flow_tracker *tracker) {
    g_autoptr(GPtrArray) flows = flow_tracker_open(tracker);
    return flows->len;
}

enum flows_found flows_find_arrows(struct catalog *catalog, int64_t since, int64_t until,
                                   GArray *arrows) {
    int64_t last = chunks_reach(catalog, FLOW_EVENTS, until, BYTES_AFTER);
    g_autoptr(GArray) ranges = list_ranges(catalog, last);
    if (!choose_start(catalog, ranges, since))
        return FLOWS_SOME;
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_of_scan(
        catalog, &(struct scan){SCAN_RANGES(ranges), FLOW_EVENTS,
                                CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES});
    CLEANUP(flow_tracker_free) struct flow_tracker *tracker = flow_tracker_new();
    enum flows_found found = FLOWS_ALL;
    int64_t leaving = -1; /* how many arrows may still lead out of the range, once it is past */
    for (const struct item *item; leaving != 0 && (item = cursor_next(cursor));) {
        if (leaving < 0 && item->event.time > until)
            leaving = count_under_way(tracker);
        struct flow_change change = flow_tracker_apply(tracker, item);
        if (!change.flow)
            continue;
        bool is_origin_known = change.flow->tag != TAG_IS_RESTORED;
        change.flow->tag = item->is_restored ? TAG_IS_RESTORED : 0;
        if (!change.before.process || item->event.time < since || change.before.time > until)
            continue;
        leaving -= leaving > 0;
        if (arrows->len == FLOWS_MAX_ARROWS) {
            g_array_set_size(arrows, 0);
            return FLOWS_TOO_MANY;
        }
        struct flow_arrow arrow = {change.before, change.flow->last,
                                   process_site(item->process, item->event.site)->name};
        if (is_origin_known)
            g_array_append_val(arrows, arrow);
        else
            found = FLOWS_SOME;
    }
    return leaving != 0 && last < TRACE_MAX_TIME ? FLOWS_SOME : found;
}
