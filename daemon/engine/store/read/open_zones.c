#include "store/read/open_zones.h"

#include "base/map.h"
#include "store/read/chunks.h"
#include "store/read/cursor.h"
#include "store/read/sampled_threads.h"

/* Across a longer gap, it is quicker to start again from a snapshot. */
#define LONGEST_REPLAY_NS INT64_C(30000000000)

#define WANTED                                                                                     \
    (EVENT_BIT(EVENT_BEGIN) | EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_MOVED) |                      \
     EVENT_BIT(EVENT_ZONE_NAME) | EVENT_BITS_FIBERS)

struct track_zones {
    struct zone_tracker zone_tracker;
    uint32_t fiber;
};

struct open_zones {
    struct catalog *catalog;
    struct scan_status status;
    GArray *ranges;
    struct cursor *cursor;
    const struct item *next;
    int64_t time;
    bool has_fibers;    /* then a second seek might read all their events again */
    GHashTable *tracks; /* by process and track */
    uint64_t last_key;
    struct track_zones *last;
};

static void track_zones_free(void *data) {
    struct track_zones *track = data;
    zone_tracker_clear(&track->zone_tracker);
    g_free(track);
}

struct open_zones *open_zones_new(struct catalog *catalog, GArray *ranges) {
    struct open_zones *zones = g_new(struct open_zones, 1);
    *zones = (struct open_zones){.catalog = catalog,
                                 .status = scan_status_branch(&catalog->status),
                                 .ranges = g_array_ref(ranges),
                                 .tracks = map_new(track_zones_free)};
    return zones;
}

void open_zones_free(struct open_zones *zones) {
    if (!zones)
        return;
    cursor_free(zones->cursor);
    g_array_unref(zones->ranges);
    g_hash_table_unref(zones->tracks);
    g_free(zones);
}

static struct track_zones *track_of(struct open_zones *zones, int64_t process, uint32_t id) {
    uint64_t key = map_pair((uint32_t)process, id);
    if (zones->last && zones->last_key == key)
        return zones->last;
    struct track_zones *track = map_ensure(zones->tracks, key, sizeof(*track));
    if (!track->zone_tracker.zones)
        zone_tracker_init(&track->zone_tracker);
    zones->last_key = key;
    return zones->last = track;
}

static void copy_zones(struct zone_tracker *copy, const struct zone_tracker *original) {
    uint32_t same = MIN(copy->depth, original->depth);
    while (same > 0 && (copy->zones[same].start != original->zones[same].start ||
                        copy->zones[same].site != original->zones[same].site))
        same--;
    copy->depth = same;
    zone_tracker_reserve(copy, original->depth - same);
    while (copy->depth < original->depth) {
        const struct open_zone *open_zone = &original->zones[++copy->depth];
        copy->zones[copy->depth] =
            (struct open_zone){.start = open_zone->start, .site = open_zone->site};
    }
}

static void take_fiber_event(struct open_zones *zones, const struct item *item) {
    const struct event *event = &item->event;
    struct track_zones *thread = track_of(zones, item->process->id, (uint32_t)event->a);
    if (event->type == EVENT_FIBER_ENTER || thread->fiber == item->track)
        thread->fiber = event->type == EVENT_FIBER_ENTER ? item->track : 0;
}

static void find_running_fibers(struct open_zones *zones, struct process *process, int64_t time) {
    struct scan scan = {&(struct scan_range){process, time, time}, 1, EVENT_BITS_FIBERS,
                        CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES,
                        &zones->status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(zones->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor)); zones->has_fibers = true)
        take_fiber_event(zones, item);
}

static void seek_process(struct open_zones *zones, struct scan_range *range, int64_t time) {
    struct process *process = range->process;
    find_running_fibers(zones, process, time);
    range->since = time + 1;
    g_autoptr(GHashTable) snapshot = chunks_read_snapshot(&zones->status, process, time);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *id, *zone_tracker; g_hash_table_iter_next(&iter, &id, &zone_tracker);)
        copy_zones(&track_of(zones, process->id, GPOINTER_TO_UINT(id))->zone_tracker, zone_tracker);
}

static void seek(struct open_zones *zones, int64_t time) {
    cursor_free(zones->cursor);
    g_hash_table_remove_all(zones->tracks);
    zones->last = NULL;
    g_autoptr(GArray) ranges = sampled_ranges(zones->ranges);
    ARRAY_FOR_EACH(struct scan_range, range, ranges)
        if (range->process->zones > 0)
            seek_process(zones, range, time);
    struct scan scan = {SCAN_RANGES(ranges), WANTED, CURSOR_ALL_THREADS, &zones->status};
    zones->cursor = cursor_of_scan(zones->catalog, &scan);
    zones->next = cursor_next(zones->cursor);
}

static void take_event(struct open_zones *zones, const struct item *item) {
    const struct event *event = &item->event;
    if (EVENT_BIT(event->type) & EVENT_BITS_FIBERS)
        return take_fiber_event(zones, item);
    struct zone_tracker *copy = &track_of(zones, item->process->id, item->track)->zone_tracker;
    if (event->type == EVENT_ZONE_NAME)
        copy->depth = MIN(copy->depth, (uint32_t)event->b);
    copy_zones(copy, item->zone_tracker);
}

const struct zone_tracker *open_zones_at(struct open_zones *zones, const struct process *process,
                                         uint32_t *track, int64_t time) {
    if (process->zones > 0) {
        if (!zones->cursor || (time - zones->time > LONGEST_REPLAY_NS && !zones->has_fibers))
            seek(zones, time);
        zones->time = time;
        for (; zones->next && zones->next->event.time <= time;
             zones->next = cursor_next(zones->cursor)) {
            if (zones->next->event.type <= EVENT_END)
                cursor_pass_steps(zones->cursor, time);
            take_event(zones, zones->next);
        }
    }
    uint32_t fiber = track_of(zones, process->id, *track)->fiber;
    *track = fiber ? fiber : *track;
    return &track_of(zones, process->id, *track)->zone_tracker;
}
