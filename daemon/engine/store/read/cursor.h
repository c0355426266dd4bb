/* cursor.h: gives a scan's events in time order. A cursor holds only the chunks that overlap the
 * current event, and keeps no transaction open between chunks. It skips damaged chunks. The scan's
 * status records that damage, and any events that retention has deleted.
 *
 * The cursor applies the filter's thread. The caller must apply the name, the category and
 * --where, since what they apply to depends on the question. */
#pragma once

#include "store/read/scan.h"
#include "trace/zone_tracker.h"

enum cursor_flags {
    /* Keep time order only within each track, which is faster. The cursor may return to a track
     * several times. */
    CURSOR_ANY_ORDER = 1,
    /* Also give what a tracker needs to know what was open at the range's start: the events of the
     * last tracker snapshot before the range, and all events since that snapshot. */
    CURSOR_WITH_STATE = 2,
    /* Every thread's events, whatever the filter says: a free or an unlock may be on any. */
    CURSOR_ALL_THREADS = 4,
    /* Also later ends of zones and spans that began by the range's end. */
    CURSOR_LATER_ENDS = 8,
    /* After the events, each zone that is still open, as an EVENT_END whose state is ZONE_OPEN. */
    CURSOR_OPEN_ZONES = 16,
    /* Skip zones without pairing them, which is much faster. item.zone_tracker is then invalid. */
    CURSOR_WITHOUT_ZONES = 32,
    /* Give begins and ends in bulk. After a single begin or end, the next item may stand for many
     * more, in item.steps. Those belong to zones that have no extras, and that begin within the
     * same item. It needs CURSOR_ANY_ORDER, and both EVENT_BEGIN and EVENT_END. */
    CURSOR_STEPS = 64,
    /* Of the ends of zones and spans, give only those with a text, a value or an attribute. Where
     * they are few, the other zones are not decoded, and only the sites of item.zone_tracker are
     * true. It goes with neither EVENT_BEGIN, CURSOR_STEPS nor CURSOR_WITHOUT_ZONES. */
    CURSOR_ANNOTATED = 128,
};

struct item {
    struct event event;
    struct process *process;
    uint32_t track;
    /* The track's open zones, after the event. zones[depth] is the innermost. In a scan for
     * neither EVENT_BEGIN nor EVENT_END, only their sites are sure to be true. */
    const struct zone_tracker *zone_tracker;
    /* The one that the event ended, if it is of a kind that does. EVENT_BITS_WITH_DURATION set only
     * its `extras`. */
    struct zone zone;
    const struct zone_steps
        *steps; /* if not NULL, `event` is the last of them, and `zone` is not set */
    const struct scan_range *range; /* the scan's, for this process */
    bool is_restored; /* the event is a tracker snapshot's, and only for that tracker to read */
};

struct cursor;

/* The cursor copies the scan and its ranges. */
struct cursor *cursor_of_scan(struct catalog *catalog, const struct scan *scan);
/* Scans every process over the time that the filter picks. */
struct cursor *cursor_new(struct catalog *catalog, uint64_t types, unsigned flags);
void cursor_free(struct cursor *cursor);
DEFINE_CLEANUP(struct cursor *, cursor_free)
/* Returns an item that is good until the next call, or NULL at the end; then catalog_check(),
 * or the scan's own status, says whether the end was an error. */
const struct item *cursor_next(struct cursor *cursor);
/* The scan of the item's process misses nothing by the events that retention has deleted before
 * this time. With CURSOR_WITH_STATE, a tracker snapshot stands for those. */
int64_t cursor_needed_since(const struct item *item);
/* After an EVENT_BEGIN or EVENT_END, and without CURSOR_ANY_ORDER: passes in bulk over the plain
 * begins and ends that follow on its track, up to @until. The item's zone tracker takes them in. */
void cursor_pass_steps(struct cursor *cursor, int64_t until);
