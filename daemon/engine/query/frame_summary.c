#include "query/frame_summary.h"

#include "analysis/event_filter.h"
#include "analysis/frame_tracker.h"
#include "base/map.h"
#include "store/read/totals.h"

static void frame_stats_free(void *data) {
    struct frame_stats *stats = data;
    histogram_clear(&stats->durations);
    top_n_free(stats->worst);
    g_free(stats);
}

struct frame_summary *frame_summary_new(int64_t worst_kept) {
    struct frame_summary *summary = g_new0(struct frame_summary, 1);
    summary->worst_kept = worst_kept;
    for (int kind = 0; kind < FRAME_KINDS; kind++)
        summary->stats[kind] = by_name_map_new(sizeof(struct frame_stats), frame_stats_free);
    return summary;
}

void frame_summary_free(struct frame_summary *summary) {
    for (int kind = 0; summary && kind < FRAME_KINDS; kind++)
        by_name_map_free(summary->stats[kind]);
    g_free(summary);
}

static struct frame_stats *find_stats(struct frame_summary *summary, enum frame_kind kind,
                                      struct process *process, uint32_t site) {
    struct frame_stats *stats = by_name_map_get(summary->stats[kind], process, site);
    if (!stats->worst) {
        stats->kind = kind;
        stats->worst = top_n_new(summary->worst_kept, sizeof(struct timed_frame));
    }
    return stats;
}

static void add_frame(struct frame_summary *summary, struct frame_stats *stats,
                      struct timed_frame frame) {
    if (frame.number == 0) {
        stats->frame_0 = frame;
    } else {
        stats->first_start = stats->count++ ? MIN(stats->first_start, frame.start) : frame.start;
        stats->last_start = MAX(stats->last_start, frame.start);
        stats->total = MIN(stats->total + frame.duration, TRACE_MAX_TIME);
        histogram_add(&stats->durations, frame.duration);
        top_n_add(stats->worst, &frame, frame.duration, 0);
    }
    if (summary->see)
        summary->see(summary->data, &frame);
}

void frame_summary_add_frames(struct frame_summary *summary, struct catalog *catalog) {
    CLEANUP(frame_tracker_free) struct frame_tracker *tracker = frame_tracker_new();
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(catalog, FRAME_EVENTS, CURSOR_REPLAY | CURSOR_WITHOUT_ZONES);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct frame_change change = frame_tracker_apply(tracker, item);
        const struct interval *frame = &change.frame;
        if (!change.data || !interval_end_is_picked(item))
            continue;
        if (!*change.data)
            *change.data = find_stats(
                summary, item->event.flags == FRAME_MARK ? FRAMES_OF_MARKS : FRAMES_OF_PAIRS,
                item->process, item->event.site);
        struct frame_stats *stats = *change.data;
        stats->events++;
        stats->unbalanced += change.is_unbalanced;
        if (change.has_ended)
            add_frame(summary, stats,
                      (struct timed_frame){stats, change.number, frame->start, frame->end,
                                           frame->end - frame->start, frame->track});
    }
    g_autoptr(GArray) open = frame_tracker_open(tracker);
    ARRAY_FOR_EACH(const struct interval, frame, open)
        find_stats(summary, FRAMES_OF_PAIRS, frame->process, frame->site)->open++;
}

/* Counts the zones that ended before the range from the summaries, unless those hold other zones
 * than the chunks do, or leave threads out. Returns whether it did. */
static bool count_earlier_zones(struct frame_summary *summary, const struct scan_range *range) {
    struct process *process = range->process;
    if (range->since <= process->start || process->min_duration || process->catalog->filter.thread)
        return false;
    struct scan_status status = scan_status_branch(&process->catalog->status);
    struct totals totals =
        totals_of_range(&status, &(struct scan_range){process, 0, range->since - 1}, 0);
    CLEANUP(summary_free) struct summary *earlier = totals.summary;
    if (totals.summarised.set || totals.forgotten.set)
        return false;
    MAP_FOR_EACH(const struct site_stats, stats, earlier->site_stats)
        if (process_picks_site(process, stats->site) && !histogram_is_empty(&stats->finished))
            find_stats(summary, FRAMES_OF_ZONES, process, stats->site)->zones_seen +=
                (int64_t)histogram_count(&stats->finished);
    return true;
}

void frame_summary_add_zones(struct frame_summary *summary, struct catalog *catalog) {
    g_autoptr(GArray) ranges = scan_ranges_of(catalog);
    ARRAY_FOR_EACH(struct scan_range, range, ranges)
        if (!count_earlier_zones(summary, range))
            range->since = 0;
    struct scan scan = {SCAN_RANGES(ranges), INTERVAL_END_EVENTS, CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct interval zone = interval_ended_by(item);
        if (!process_picks_site(zone.process, zone.site))
            continue;
        struct frame_stats *stats = find_stats(summary, FRAMES_OF_ZONES, zone.process, zone.site);
        stats->zones_seen++;
        if (zone.end < zone.process->since || !process_picks_track(zone.process, zone.track) ||
            !item_meets_conditions(item))
            continue;
        stats->events++;
        add_frame(summary, stats,
                  (struct timed_frame){stats, stats->zones_seen, zone.start, zone.end,
                                       interval_duration_ended_by(item), zone.track,
                                       item->event.type == EVENT_END ? item->zone.depth + 1 : 0});
    }
}
