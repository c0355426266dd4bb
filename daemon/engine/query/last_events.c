#include "query/last_events.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "query/columns.h"
#include "store/read/chunks.h"

/* Bookkeeping events, and notes on zones and spans, say nothing about what a thread was doing. */
#define UNTOLD_EVENTS                                                                              \
    (EVENT_BIT(EVENT_HIDDEN) | EVENT_BIT(EVENT_MOVED) | EVENT_BIT(EVENT_ZONE_VALUE) |              \
     EVENT_BIT(EVENT_ZONE_COLOR) | EVENT_BIT(EVENT_ZONE_STACK) | EVENT_BIT(EVENT_ZONE_TEXT) |      \
     EVENT_BIT(EVENT_ZONE_ATTRIBUTE) | EVENT_BIT(EVENT_SPAN_NOTE))

/* A limit, because with --zone the search might go back through the whole store and find
 * nothing. */
enum { SEGMENTS_SEARCHED = 64 };

static struct last_event remember(const struct item *item) {
    const struct event *event = &item->event;
    struct last_event last = {*event, -1};
    if (EVENT_BIT(event->type) & EVENT_BITS_ZONE_ENDS) {
        last.event.site = item->zone.site;
        last.duration = item->zone.duration;
    } else if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION) {
        last.duration = event_duration(event);
    }
    return last;
}

/* Returns false if the segment is damaged. */
static bool read_segment(struct process *process, struct segment *segment,
                         struct track_history *history, guint count) {
    __attribute__((cleanup(zone_tracker_clear))) struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    if (!segment_start(segment, &zone_tracker))
        return false;
    history->before = MIN(history->before, zone_tracker.time);
    size_t room = count - history->events->len, seen = 0;
    g_autofree struct last_event *ring = g_new(struct last_event, room);
    struct item item = {.process = process, .track = history->track, .zone_tracker = &zone_tracker};
    int result;
    while ((result = segment_read_event(segment, &item.event)) > 0 &&
           item.event.time <= process->until &&
           (result = zone_tracker_apply(&zone_tracker, &item.event, &item.zone)) >= 0) {
        struct last_event last = remember(&item);
        item.event.site = last.event.site;
        if (!(EVENT_BIT(item.event.type) & UNTOLD_EVENTS) && event_is_picked(&item))
            ring[seen++ % room] = last;
    }
    for (size_t taken = 1; taken <= MIN(seen, room); taken++) {
        struct last_event last = ring[(seen - taken) % room];
        last.event.text = text_of_event(&last.event);
        g_array_append_val(history->events, last);
    }
    return result >= 0;
}

struct event_search {
    struct process *process;
    guint count;
    GPtrArray *unfinished; /* histories */
    GHashTable *by_track, *segments_read;
};

static bool is_finished(const struct event_search *search, const struct track_history *history) {
    return history->events->len == search->count || history->before == 0 ||
           history->before < search->process->since ||
           GPOINTER_TO_UINT(map_get(search->segments_read, history->track)) == SEGMENTS_SEARCHED;
}

static bool is_wanted(const struct event_search *search, int64_t start, int64_t end) {
    POINTERS_FOR_EACH(const struct track_history, history, search->unfinished)
        if (start <= history->before && history->before <= end)
            return true;
    return false;
}

static void read_chunk(struct event_search *search, int64_t id) {
    struct catalog *catalog = search->process->catalog;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(&catalog->status, id, false);
    for (uint32_t i = 0; reader && i < reader->n_segments; i++) {
        uint32_t track = reader->segments[i].track;
        struct track_history *history = map_get(search->by_track, track);
        if (!history)
            continue;
        if (!read_segment(search->process, &reader->segments[i], history, search->count))
            scan_note_damage(&catalog->status, id, false);
        map_set(search->segments_read, track,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(map_get(search->segments_read, track)) + 1));
        if (is_finished(search, history)) {
            map_remove(search->by_track, track);
            g_ptr_array_remove_fast(search->unfinished, history);
        }
    }
}

static bool visit_chunk(struct process *process, const struct chunk_times *chunk, void *data) {
    (void)process;
    struct event_search *search = data;
    if (is_wanted(search, chunk->start, chunk->end))
        read_chunk(search, chunk->id);
    return search->unfinished->len > 0;
}

/* Each segment starts with the time of its track's previous event, which tells which chunk to read
 * next. */
void last_events_read(struct process *process, GPtrArray *histories, guint count) {
    g_autoptr(GPtrArray) unfinished = g_ptr_array_new();
    g_autoptr(GHashTable) by_track = map_new(NULL);
    g_autoptr(GHashTable) segments_read = map_new(NULL);
    struct event_search search = {process, count, unfinished, by_track, segments_read};
    POINTERS_FOR_EACH(struct track_history, history, histories) {
        if (is_finished(&search, history))
            continue;
        g_ptr_array_add(unfinished, history);
        map_set(by_track, history->track, history);
    }
    chunks_visit_newest_first(process, visit_chunk, &search);
}
