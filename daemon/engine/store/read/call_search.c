#include "store/read/call_search.h"

#include "base/heap.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/chunks.h"
#include "store/read/process_names.h"
#include "store/where/matches.h"
#include "trace/summary.h"

#define CALL_ENDS (EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION)

enum { SITE_UNKNOWN, SITE_UNWANTED, SITE_WANTED };

struct window {
    int64_t id, last_chunk;
    struct window *parent;
    bool is_read;
    struct limits durations; /* of the wanted calls that end in it; empty if there are none */
};

/* The search within one process, in absolute times. */
struct process_search {
    const struct call_search *search;
    struct process *process;
    struct limits start, end;
    const struct matches *matches; /* or NULL */
    GByteArray *sites;             /* SITE_UNKNOWN and so on, by id */
    GPtrArray *windows; /* in the order of their chunks; one precedes those that it was made of */
    GPtrArray *leaves;
};

/* A chunk that may hold a wanted call. */
struct candidate {
    struct process_search *owner;
    int64_t id;
    struct limits start, duration; /* of the wanted calls that end in it */
    int64_t best_rank;
};

struct searcher {
    const struct call_search *search;
    struct catalog *catalog;
    GPtrArray *found; /* a heap of struct call, the worst first */
};

static bool limits_hold(struct limits limits, int64_t value) {
    return limits.least <= value && value <= limits.most;
}

static bool limits_are_empty(struct limits limits) {
    return limits.least > limits.most;
}

static struct limits limits_shared(struct limits a, struct limits b) {
    return (struct limits){MAX(a.least, b.least), MIN(a.most, b.most)};
}

static struct limits limits_from(int64_t origin, struct limits limits) {
    const int64_t far = 4 * TRACE_MAX_TIME;
    return (struct limits){CLAMP(limits.least, -far, far) + origin,
                           CLAMP(limits.most, -far, far) + origin};
}

/* The highest rank within these limits. A higher rank comes first. */
static int64_t best_rank(enum call_order order, struct limits start, struct limits duration) {
    return order == CALLS_LONGEST    ? duration.most
           : order == CALLS_SHORTEST ? -duration.least
           : order == CALLS_EARLIEST ? -start.least
                                     : start.most;
}

static int64_t rank_of(enum call_order order, const struct zone *zone) {
    return best_rank(order, (struct limits){zone->start, zone->start},
                     (struct limits){zone->duration, zone->duration});
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* CALLS_LATEST is the exact reverse of CALLS_EARLIEST, even among calls that start together. */
static int compare_calls(const struct call *a, const struct call *b, enum call_order order) {
    int by_place = COMPARE(a->zone.start, b->zone.start)
                       ?: COMPARE(a->process->id, b->process->id)
                       ?: COMPARE(a->track, b->track)
                       ?: COMPARE(call_depth(a), call_depth(b))
                       ?: COMPARE(a->zone.end, b->zone.end);
    return COMPARE(rank_of(order, &b->zone), rank_of(order, &a->zone))
               ?: (order == CALLS_LATEST ? -by_place : by_place);
}

static bool is_worse_call(const void *a, const void *b, const void *search) {
    return compare_calls(a, b, ((const struct call_search *)search)->order) > 0;
}

static int compare_found(const void *a, const void *b, void *search) {
    return compare_calls(*(struct call *const *)a, *(struct call *const *)b,
                         ((const struct call_search *)search)->order);
}

static bool is_better_candidate(const void *left, const void *right, const void *unused) {
    (void)unused;
    const struct candidate *a = left, *b = right;
    return a->best_rank != b->best_rank ? a->best_rank > b->best_rank : a->id < b->id;
}

static void call_free(void *data) {
    struct call *call = data;
    zone_extras_free((struct zone_extras *)call->zone.extras);
    g_free(call);
}

static struct call *call_copy(const struct call *call) {
    struct call *copy = g_memdup2(call, sizeof(*call));
    copy->zone.extras = zone_extras_copy(call->zone.extras);
    if (copy->zone.extras)
        copy->extras = *copy->zone.extras;
    return copy;
}

static G_GNUC_NO_INLINE bool choose_site(struct process_search *owner, uint32_t id) {
    const struct call_search *search = owner->search;
    bool wanted =
        (!search->is_filtered || process_picks_site(owner->process, id)) &&
        (!search->text || site_matches_search(search->text, process_site(owner->process, id)));
    if (id > TRACE_MAX_SITES)
        return wanted;
    while (owner->sites->len <= id)
        g_byte_array_append(owner->sites, &(uint8_t){SITE_UNKNOWN}, 1);
    owner->sites->data[id] = wanted ? SITE_WANTED : SITE_UNWANTED;
    return wanted;
}

static inline bool wants_site(struct process_search *owner, uint32_t id) {
    uint8_t choice = id < owner->sites->len ? owner->sites->data[id] : SITE_UNKNOWN;
    return choice == SITE_UNKNOWN ? choose_site(owner, id) : choice == SITE_WANTED;
}

static bool wants_track(const struct process_search *owner, uint32_t track) {
    return (owner->search->track < 0 || owner->search->track == track) &&
           process_picks_track(owner->process, track);
}

/* The rank below which a call or a chunk is of no use. */
static inline int64_t least_rank(const struct searcher *searcher) {
    if (searcher->found->len < searcher->search->limit)
        return INT64_MIN;
    return rank_of(searcher->search->order, &((struct call *)searcher->found->pdata[0])->zone);
}

static inline bool is_of_use(const struct searcher *searcher, struct process_search *owner,
                             const struct zone *zone) {
    const struct call_search *search = searcher->search;
    return wants_site(owner, zone->site) && limits_hold(search->duration, zone->duration) &&
           rank_of(search->order, zone) >= least_rank(searcher) &&
           limits_hold(owner->start, zone->start) && limits_hold(owner->end, zone->end);
}

static bool meets_conditions(const struct process_search *owner, const struct call *call) {
    struct position position = position_of_zone(call->track, &call->zone);
    if (call->is_span)
        position.kind = call->is_late ? POSITION_LATE_ZONE : POSITION_INTERVAL;
    return !owner->matches || (owner->search->is_own_match ? matches_have_own : matches_have)(
                                  owner->matches, &position);
}

static void offer(struct searcher *searcher, struct process_search *owner, struct call *call) {
    const struct call_search *search = searcher->search;
    if (call->zone.state == ZONE_ENDED_ELSEWHERE || !is_of_use(searcher, owner, &call->zone) ||
        !limits_hold(search->depth, call_depth(call)) || !meets_conditions(owner, call))
        return;
    call->process = owner->process;
    heap_push(searcher->found, call_copy(call), is_worse_call, search);
    if (searcher->found->len > search->limit)
        call_free(heap_pop(searcher->found, is_worse_call, search));
}

static bool take_event(struct searcher *searcher, struct process_search *owner, uint32_t track,
                       struct zone_tracker *zones, const struct event *event) {
    struct call call = {.track = track};
    struct zone_extras extras;
    int ended = zone_tracker_apply(zones, event, &call.zone);
    if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION) {
        int64_t duration = event_duration(event);
        call.is_span = true;
        call.is_late = event->type == EVENT_LATE_END;
        call.zone = (struct zone){.site = event->site,
                                  .start = event->time - duration,
                                  .end = event->time,
                                  .duration = duration,
                                  .running = duration,
                                  .self = duration,
                                  .extras = zone_extras_of_event(event, &extras)};
    }
    if (ended > 0 || call.is_span)
        offer(searcher, owner, &call);
    return ended >= 0;
}

/* Nearly all zones are plain and of no use, and those are paired here, which is much faster. */
static bool take_steps(struct searcher *searcher, struct process_search *owner, uint32_t track,
                       struct zone_tracker *zones, const struct zone_steps *steps) {
    bool is_plain = zone_tracker_prepare_plain(zones, steps->count);
    for (uint32_t at = 0; at < steps->count; at++) {
        struct open_zone *top = zones->zones + zones->depth;
        int64_t time = steps->times[at];
        struct zone ending = {
            .site = top->site, .start = top->start, .end = time, .duration = time - top->start};
        if (is_plain && steps->sites[at]) {
            zone_tracker_open(top, time, steps->sites[at]);
            zones->depth++;
        } else if (is_plain && zones->depth && !top->extras &&
                   !(limits_hold(searcher->search->depth, zones->depth - 1) &&
                     is_of_use(searcher, owner, &ending))) {
            zone_tracker_close(top, time);
            zones->depth--;
        } else {
            struct event event = steps_event(steps, at);
            if (!take_event(searcher, owner, track, zones, &event))
                return false;
        }
    }
    return true;
}

/* Returns false if the segment is damaged. */
static bool search_segment(struct searcher *searcher, struct process_search *owner,
                           struct segment *segment) {
    __attribute__((cleanup(zone_tracker_clear))) struct zone_tracker zones;
    zone_tracker_init(&zones);
    if (!segment_start(segment, &zones))
        return false;
    struct step_buffer buffer;
    for (struct zone_steps steps = steps_of(&buffer);;) {
        segment_read_steps(segment, &steps, TRACE_MAX_TIME);
        if (!take_steps(searcher, owner, segment->track, &zones, &steps))
            return false;
        struct event event;
        int result = segment_read_event(segment, &event);
        if (result <= 0)
            return result == 0;
        if (!take_event(searcher, owner, segment->track, &zones, &event))
            return false;
    }
}

static bool has_wanted_track(struct scan_status *status, const struct candidate *chunk) {
    if (chunk->owner->search->track < 0 && !chunk->owner->process->catalog->filter.thread)
        return true;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *directory = chunks_open(status, chunk->id, true);
    for (uint32_t i = 0; directory && i < directory->n_segments; i++)
        if (wants_track(chunk->owner, directory->segments[i].track))
            return true;
    return false;
}

static void search_chunk(struct searcher *searcher, const struct candidate *chunk) {
    struct scan_status *status = &searcher->catalog->status;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader =
        has_wanted_track(status, chunk) ? chunks_open(status, chunk->id, false) : NULL;
    for (uint32_t i = 0; reader && i < reader->n_segments; i++)
        if (wants_track(chunk->owner, reader->segments[i].track) &&
            !search_segment(searcher, chunk->owner, &reader->segments[i]))
            scan_note_damage(status, chunk->id, false);
}

static void search_open_zones(struct searcher *searcher, struct process_search *owner) {
    struct process *process = owner->process;
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *track, *value; g_hash_table_iter_next(&iter, &track, &value);) {
        struct zone_tracker *zones = value;
        struct call call = {.track = GPOINTER_TO_UINT(track)};
        for (uint32_t depth = 0; depth < zones->depth && wants_track(owner, call.track); depth++) {
            zone_tracker_measure(zones, depth, MAX(process->end, zones->time), &call.zone);
            offer(searcher, owner, &call);
        }
    }
}

static bool choose_track(void *owner, uint32_t *track) {
    bool wanted = wants_track(owner, *track);
    *track = 0;
    return wanted;
}

static void add_durations(struct limits *durations, const struct histogram *histogram,
                          struct limits wanted) {
    wanted = limits_shared(wanted, (struct limits){histogram->min, histogram->max});
    if (histogram_is_empty(histogram) || limits_are_empty(wanted))
        return;
    bool has_any = false;
    for (uint32_t i = 0; i < histogram->length && !has_any; i++)
        has_any = histogram->counts[i] && histogram->first + i >= histogram_bucket(wanted.least) &&
                  histogram->first + i <= histogram_bucket(wanted.most);
    if (has_any)
        *durations =
            (struct limits){MIN(durations->least, wanted.least), MAX(durations->most, wanted.most)};
}

/* A window that is damaged or gone rules nothing out. */
static void read_window(struct process_search *owner, struct window *window) {
    window->is_read = true;
    CLEANUP(summary_free) struct summary *summary = summary_new();
    QUERY(row, owner->process->catalog->database,
          "SELECT tallies FROM window WHERE id = ? AND kept > 0", INTEGER(window->id));
    bool torn;
    if (!rows_next_unless_torn(&row, &torn) ||
        !summary_load_site_stats(summary, rows_blob(&row, 0),
                                 &(struct track_chooser){choose_track, owner}))
        return;
    window->durations = (struct limits){INT64_MAX, INT64_MIN};
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        if (!wants_site(owner, stats->site))
            continue;
        add_durations(&window->durations, &stats->finished, owner->search->duration);
        add_durations(&window->durations, &stats->unfinished, owner->search->duration);
    }
}

/* Returns NULL if no window has the chunk yet. */
static struct window *leaf_of(const struct candidate *chunk) {
    GPtrArray *leaves = chunk->owner->leaves;
    guint low = 0, high = leaves->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (((struct window *)leaves->pdata[middle])->last_chunk < chunk->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < leaves->len ? leaves->pdata[low] : NULL;
}

/* Narrows the chunk's durations by its windows that have been read. Returns the largest of the
 * others, or NULL. */
static struct window *narrow(struct candidate *chunk) {
    struct window *unread = NULL;
    for (struct window *window = leaf_of(chunk); window; window = window->parent) {
        chunk->duration = limits_shared(chunk->duration, window->durations);
        unread = window->is_read ? unread : window;
    }
    return unread;
}

static void load_windows(struct process_search *owner) {
    const struct process *process = owner->process;
    QUERY(rows, process->catalog->database,
          "SELECT id, last_chunk, leaf, kept, start_ns, end_ns FROM window"
          " WHERE process = ? AND last_chunk <= ? AND last_chunk > after_chunk"
          " ORDER BY after_chunk, level DESC",
          INTEGER(process->id), INTEGER(process->summarised_chunk));
    for (struct window *previous = NULL; rows_next(&rows);) {
        struct window *window = g_new(struct window, 1);
        *window = (struct window){rows_integer(&rows, 0), rows_integer(&rows, 1), previous,
                                  .durations = NO_LIMITS};
        while (window->parent && window->parent->last_chunk < window->last_chunk)
            window->parent = window->parent->parent;
        g_ptr_array_add(owner->windows, previous = window);
        if (!rows_integer(&rows, 2))
            continue;
        g_ptr_array_add(owner->leaves, window);
        int64_t start = rows_integer(&rows, 4), end = rows_integer(&rows, 5);
        if (rows_integer(&rows, 3) != KEPT_EVENTS && end >= owner->end.least &&
            start <= owner->start.most)
            time_range_widen(&process->catalog->status.trimmed, start, end);
    }
}

static void process_search_free(void *data) {
    struct process_search *owner = data;
    g_byte_array_unref(owner->sites);
    g_ptr_array_unref(owner->windows);
    g_ptr_array_unref(owner->leaves);
    g_free(owner);
}

static struct process_search *process_search_new(const struct call_search *search,
                                                 struct process *process) {
    struct process_search *owner = g_new(struct process_search, 1);
    *owner = (struct process_search){
        search,
        process,
        limits_from(process->run->start, search->start),
        limits_from(process->run->start, search->end),
        search->is_filtered || search->is_own_match ? process_matches(process) : NULL,
        g_byte_array_new(),
        g_ptr_array_new_with_free_func(g_free),
        g_ptr_array_new()};
    if (search->is_filtered) {
        owner->start.most = MIN(owner->start.most, process->until);
        owner->end.least = MAX(owner->end.least, process->since);
    }
    owner->end.least = MAX(owner->end.least, owner->start.least);
    load_windows(owner);
    return owner;
}

/* @owners has a struct process_search by process id. */
static GArray *list_candidates(struct catalog *catalog, GHashTable *owners) {
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    struct time_range times = {0};
    MAP_FOR_EACH(const struct process_search, owner, owners) {
        struct chunk_ids ids =
            chunks_seek(catalog->database,
                        &(struct scan_range){owner->process, owner->end.least, TRACE_MAX_TIME});
        QUERY(first, catalog->database,
              "SELECT min(start_ns), max(start_ns) FROM chunk INDEXED BY chunk_by_process"
              " WHERE process = ? AND id > ? AND id <= ?",
              INTEGER(owner->process->id), INTEGER(ids.after), INTEGER(ids.last));
        if (rows_next(&first) && !rows_is_null(&first, 0))
            time_range_widen(&times, rows_integer(&first, 0), rows_integer(&first, 1));
    }
    QUERY(rows, catalog->database,
          "SELECT id, process, reach_ns, start_ns, end_ns FROM chunk INDEXED BY chunk_by_time"
          " WHERE start_ns BETWEEN ? AND ? AND types & ?",
          INTEGER(times.start), INTEGER(times.end), INTEGER(CALL_ENDS));
    while (rows_next(&rows)) {
        struct process_search *owner = map_get(owners, (uint64_t)rows_integer(&rows, 1));
        int64_t id = rows_integer(&rows, 0), reach = rows_integer(&rows, 2);
        struct limits ends = {rows_integer(&rows, 3), rows_integer(&rows, 4)};
        if (!owner || id > owner->process->last_chunk || reach < 0 ||
            limits_are_empty(limits_shared(owner->end, ends)) ||
            (owner->matches && !scopes_overlap(owner->matches->scopes, reach, ends.most)))
            continue;
        struct candidate chunk = {
            owner, id, limits_shared(owner->start, (struct limits){reach, ends.most}),
            limits_shared(owner->search->duration, (struct limits){0, ends.most - reach})};
        if (!limits_are_empty(chunk.start))
            g_array_append_val(chunks, chunk);
    }
    return chunks;
}

static void queue_candidate(GPtrArray *queue, struct candidate *chunk) {
    if (limits_are_empty(chunk->duration))
        return;
    chunk->best_rank = best_rank(chunk->owner->search->order, chunk->start, chunk->duration);
    heap_push(queue, chunk, is_better_candidate, NULL);
}

/* Many calls may have one duration, and any of them will do. Calls that start together all count,
 * so that stepping from one to the next misses none. */
static bool can_improve(const struct searcher *searcher, const struct candidate *chunk) {
    bool is_by_start = searcher->search->order >= CALLS_EARLIEST;
    return chunk->best_rank + is_by_start > least_rank(searcher);
}

static void search_chunks(struct searcher *searcher, GArray *chunks) {
    struct catalog *catalog = searcher->catalog;
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    ARRAY_FOR_EACH(struct candidate, chunk, chunks)
        queue_candidate(queue, chunk);
    while (queue->len && can_improve(searcher, queue->pdata[0]) && !catalog->database->failure &&
           !scan_is_interrupted(&catalog->status)) {
        struct candidate *chunk = heap_pop(queue, is_better_candidate, NULL);
        struct limits before = chunk->duration;
        struct window *unread = narrow(chunk);
        bool has_changed =
            before.least != chunk->duration.least || before.most != chunk->duration.most;
        if (!has_changed && unread)
            read_window(chunk->owner, unread);
        if (has_changed || unread)
            queue_candidate(queue, chunk);
        else
            search_chunk(searcher, chunk);
    }
}

struct call_search call_search_of_all(enum call_order order, int64_t limit) {
    return (struct call_search){order, limit, -1, -1, NO_LIMITS, NO_LIMITS, NO_LIMITS, NO_LIMITS};
}

GPtrArray *call_search_run(struct catalog *catalog, const struct call_search *search) {
    struct searcher searcher = {search, catalog, g_ptr_array_new_with_free_func(call_free)};
    g_autoptr(GHashTable) owners = map_new(process_search_free);
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        if (search->process >= 0 && search->process != process->id)
            continue;
        struct process_search *owner = process_search_new(search, process);
        map_set(owners, (uint64_t)process->id, owner);
        search_open_zones(&searcher, owner);
    }
    g_autoptr(GArray) chunks = list_candidates(catalog, owners);
    search_chunks(&searcher, chunks);
    g_ptr_array_sort_with_data(searcher.found, compare_found, (void *)search);
    return searcher.found;
}
