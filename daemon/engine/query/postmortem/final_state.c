#include "query/postmortem/final_state.h"

#include "base/map.h"
#include "query/columns.h"
#include "store/read/chunks.h"
#include "table/top_n.h"

/* For each kind of event, read this much of the last chunks that have it. That is about ten million
 * zones. */
enum { BYTES_SEARCHED = 8 << 20 };

static void thread_state_free(void *data) {
    struct thread_state *thread_state = data;
    ARRAY_FOR_EACH(struct last_event, last, thread_state->history.events)
        g_free((void *)last->event.text);
    g_array_unref(thread_state->history.events);
    g_ptr_array_unref(thread_state->lock_threads);
    g_free(thread_state);
}

static void saved_event_free(void *data) {
    struct saved_event *saved_event = data;
    g_free((void *)saved_event->event.text);
    g_free(saved_event);
}

void final_state_free(struct final_state *final_state) {
    if (!final_state)
        return;
    g_ptr_array_unref(final_state->threads);
    g_hash_table_unref(final_state->by_track);
    g_hash_table_unref(final_state->snapshot);
    g_array_unref(final_state->crashes);
    lock_tracker_free(final_state->locks);
    g_queue_clear_full(&final_state->messages, saved_event_free);
    by_name_map_free(final_state->plots);
    span_tracker_free(final_state->spans);
    g_free(final_state);
}

static void see_message(struct final_state *final_state, const struct item *item, guint count) {
    struct saved_event saved_event = {item->event, item->track};
    saved_event.event.text = text_of_event(&item->event);
    g_queue_push_tail(&final_state->messages, g_memdup2(&saved_event, sizeof(saved_event)));
    if (final_state->messages.length > count)
        saved_event_free(g_queue_pop_head(&final_state->messages));
}

static void see(struct final_state *final_state, const struct item *item, guint count) {
    const struct event *event = &item->event;
    struct saved_event saved_event = {*event, item->track};
    if (event->type == EVENT_LOCK) {
        lock_tracker_apply(final_state->locks, item);
    } else if (event->type == EVENT_SPAN_END || event->type == EVENT_SPAN_NOTE ||
               (event->type == EVENT_SPAN_BEGIN && event_place_is_picked(item))) {
        span_tracker_apply(final_state->spans, item, &(struct interval){0});
    } else if (event->type == EVENT_MESSAGE && event_is_picked(item)) {
        see_message(final_state, item, count);
    } else if (event->type == EVENT_CRASH && process_picks_track(item->process, item->track)) {
        g_array_append_val(final_state->crashes, saved_event);
    } else if (event->type == EVENT_PLOT && event_is_picked(item)) {
        struct last_value *last = by_name_map_get(final_state->plots, item->process, event->site);
        last->saved_event = saved_event;
    }
}

/* Reads the last chunks that have such events, or all if --since is given. Returns the
 * time that it started from if it left any out, or 0. */
static int64_t scan_end(struct final_state *final_state, uint64_t types, guint count) {
    struct process *process = final_state->process;
    struct catalog *catalog = process->catalog;
    int64_t horizon =
        catalog->filter.since.set
            ? 0
            : chunks_recent_start(process, process_range_end(process), types, BYTES_SEARCHED);
    struct scan_range range = {process, MAX(process->since, horizon), process->until};
    /* A tracker snapshot does not keep the zones around a span's begin. */
    if (!horizon && types & SPAN_EVENTS && (catalog->filter.name || catalog->filter.category))
        range.since = 0;
    struct scan scan = {&range, 1, types, horizon ? CURSOR_ALL_THREADS : CURSOR_REPLAY};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        see(final_state, item, count);
    return horizon;
}

static struct thread_state *find_thread_state(struct final_state *final_state, uint32_t track) {
    struct thread_state *thread_state =
        map_ensure(final_state->by_track, track, sizeof(*thread_state));
    if (!thread_state->lock_threads) {
        struct zone_tracker *zone_tracker = map_get(final_state->snapshot, track);
        *thread_state =
            (struct thread_state){{track, zone_tracker ? zone_tracker->time : 0,
                                   g_array_new(FALSE, FALSE, sizeof(struct last_event))},
                                  zone_tracker,
                                  g_ptr_array_new()};
    }
    return thread_state;
}

static bool is_alive(struct process *process, uint32_t track,
                     const struct zone_tracker *zone_tracker) {
    const struct track_info *info = process_track(process, track);
    if (zone_tracker->depth > 0)
        return true;
    if (info->kind == TRACK_FIBER)
        return !zone_tracker->suspended;
    return info->kind == TRACK_THREAD && (!info->end || info->end > process_range_end(process));
}

static void find_threads(struct final_state *final_state, int64_t limit) {
    struct process *process = final_state->process;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, final_state->snapshot);
    for (void *key, *zone_tracker; g_hash_table_iter_next(&iter, &key, &zone_tracker);) {
        uint32_t track = GPOINTER_TO_UINT(key);
        if (is_alive(process, track, zone_tracker) && process_picks_track(process, track))
            find_thread_state(final_state, track);
    }
    POINTERS_FOR_EACH(struct lock_thread, thread, final_state->locks->threads)
        if ((thread->hold.call_site && thread->hold.is_picked) ||
            (thread->wait.call_site && thread->wait.is_picked))
            g_ptr_array_add(find_thread_state(final_state, thread->key.track)->lock_threads,
                            thread);

    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    MAP_FOR_EACH(struct thread_state, thread_state, final_state->by_track) {
        int weight = 0;
        POINTERS_FOR_EACH(const struct lock_thread, thread, thread_state->lock_threads)
            weight = MAX(weight, thread->hold.call_site ? 2 : 1);
        ARRAY_FOR_EACH(const struct saved_event, crash, final_state->crashes)
            weight = crash->track == thread_state->history.track ? 3 : weight;
        top_n_add(top_n, thread_state, weight, thread_state->history.before);
    }
    final_state->n_threads = top_n_count(top_n);
    final_state->threads = g_ptr_array_ref(top_n_rows(top_n, NULL));
}

struct final_state *final_state_new(struct process *process, int64_t threads, guint count) {
    struct final_state *final_state = g_new(struct final_state, 1);
    *final_state =
        (struct final_state){.process = process,
                             .snapshot = chunks_snapshot_at(process, process_range_end(process)),
                             .by_track = map_new(thread_state_free),
                             .crashes = g_array_new(FALSE, FALSE, sizeof(struct saved_event)),
                             .locks = lock_tracker_new(NULL, NULL),
                             .plots = by_name_map_new(sizeof(struct last_value), g_free),
                             .spans = span_tracker_new()};
    scan_end(final_state, EVENT_BIT(EVENT_CRASH), count);
    final_state->locks_from = scan_end(final_state, LOCK_EVENTS, count);
    int64_t plots_from = scan_end(final_state, EVENT_BIT(EVENT_PLOT), count);
    int64_t spans_from = scan_end(final_state, SPAN_EVENTS & EVENT_BITS_PAIRED, count);
    int64_t messages_from = scan_end(final_state, EVENT_BIT(EVENT_MESSAGE), count);
    final_state->others_from = MAX(plots_from, spans_from);
    if (final_state->messages.length < count)
        final_state->others_from = MAX(final_state->others_from, messages_from);
    find_threads(final_state, threads);
    g_autoptr(GPtrArray) histories = g_ptr_array_new();
    POINTERS_FOR_EACH(struct thread_state, thread_state, final_state->threads)
        g_ptr_array_add(histories, &thread_state->history);
    last_events_read(process, histories, count);
    return final_state;
}
