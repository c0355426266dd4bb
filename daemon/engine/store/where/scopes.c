#include "store/where/scopes.h"

#include "base/map.h"

enum { SPAN_DEPTH = -1 };
/* Past this, a follower forgets its open spans, which bounds the daemon's memory. */
enum { MOST_SPANS_FOLLOWED = 65536 };

struct stretch_of_time {
    int64_t start, end;
};

struct scope {
    struct stretch_of_time time;
    int32_t depth;
    uint32_t label;
    /* From 1, or 0 for none: the last earlier scopes that last until this one's start, and end. */
    uint32_t before, around;
};

/* The spans of one name that began on one track. */
struct namesakes {
    int64_t n_open, n_begun;
};

struct open_span {
    struct position position;
    uint64_t namesakes; /* its key among those */
    /* Their n_begun, which stays so while it is the only one open; 0 if it never was. */
    int64_t alone_while;
    struct zone_extras *extras;
    bool has_ended; /* a follower may meet its end before its begin, which is on another thread */
};

struct scopes {
    scope_labeler *labeler;
    void *data;
    GHashTable *tracks; /* arrays of struct scope, outermost and earliest first */
    GArray *spans;
    /* A span's start, from its duration, is rounded apart from the time of its begin. These are the
     * spans for which the two differ, with the second. */
    GArray *begins;
    GArray *times;          /* that any scope covers, in order */
    GHashTable *open_spans; /* by id */
    GHashTable *namesakes;  /* by track and a hash of the name, while any of their spans is open */
};

struct position position_of_item(const struct item *item) {
    const struct event *event = &item->event;
    struct position position = position_of_moment(item->track, event->time);
    if (EVENT_BIT(event->type) & (EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_MOVED)))
        return position_of_zone(item->track, &item->zone);
    if (event->type == EVENT_BEGIN)
        return position_of_open_zone(item->track, item->zone_tracker, item->zone_tracker->depth);
    position.site = event->site;
    if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION)
        position.start -= event_duration(event);
    position.kind = event->type == EVENT_SPAN_BEGIN ? POSITION_OPEN_SPAN
                    : event->type == EVENT_LATE_END ? POSITION_LATE_ZONE
                                                    : POSITION_INTERVAL;
    return position;
}

static void open_span_free(void *span) {
    zone_extras_free(((struct open_span *)span)->extras);
    g_free(span);
}

struct scopes *scopes_new(scope_labeler *labeler, void *data) {
    struct scopes *scopes = g_new(struct scopes, 1);
    *scopes = (struct scopes){labeler,
                              data,
                              map_new((GDestroyNotify)g_array_unref),
                              g_array_new(FALSE, FALSE, sizeof(struct labeled_span)),
                              g_array_new(FALSE, FALSE, sizeof(struct labeled_span)),
                              g_array_new(FALSE, FALSE, sizeof(struct stretch_of_time)),
                              map_new(open_span_free),
                              map_new(g_free)};
    return scopes;
}

void scopes_free(struct scopes *scopes) {
    if (!scopes)
        return;
    g_hash_table_unref(scopes->tracks);
    g_array_unref(scopes->spans);
    g_array_unref(scopes->begins);
    g_array_unref(scopes->times);
    g_hash_table_unref(scopes->open_spans);
    g_hash_table_unref(scopes->namesakes);
    g_free(scopes);
}

/* Returns its label. */
static uint32_t add_call(struct scopes *scopes, struct process *process, struct position position,
                         const struct zone_extras *extras, bool has_inside) {
    uint32_t label = zone_is_annotated(extras) ? scopes->labeler(scopes->data, process, extras) : 0;
    if (!label)
        return 0;
    struct scope scope = {{position.start, MIN(position.end, TRACE_MAX_TIME)},
                          position.kind == POSITION_ZONE ? (int32_t)position.depth : SPAN_DEPTH,
                          label};
    g_array_append_val(scopes->times, scope.time);
    if (position.kind != POSITION_ZONE)
        g_array_append_vals(scopes->spans, &(struct labeled_span){position, label, has_inside}, 1);
    if (!has_inside)
        return label;
    GArray *track = map_get(scopes->tracks, position.track);
    if (!track)
        map_set(scopes->tracks, position.track, track = g_array_new(FALSE, FALSE, sizeof(scope)));
    g_array_append_val(track, scope);
    return label;
}

static void read_zones(struct scopes *scopes, struct scan_status *status,
                       const struct scan_range *range) {
    struct scan scan = {range, 1, EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_LATE_END),
                        CURSOR_ANNOTATED | CURSOR_ANY_ORDER | CURSOR_ALL_THREADS |
                            CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES,
                        status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        add_call(scopes, item->process, position_of_item(item), item->zone.extras,
                 item->event.type != EVENT_LATE_END);
}

static bool is_alone(const struct scopes *scopes, const struct open_span *span) {
    const struct namesakes *all = map_get(scopes->namesakes, span->namesakes);
    return all->n_begun == span->alone_while;
}

static void begin_span(struct scopes *scopes, const struct item *item) {
    struct open_span *span = map_get(scopes->open_spans, item->event.a);
    if (span && span->has_ended)
        map_remove(scopes->open_spans, item->event.a);
    if (span)
        return;
    span = map_ensure(scopes->open_spans, item->event.a, sizeof(*span));
    span->position = position_of_item(item);
    span->namesakes =
        map_pair(item->track, g_str_hash(process_site(item->process, item->event.site)->name));
    struct namesakes *all = map_ensure(scopes->namesakes, span->namesakes, sizeof(*all));
    all->n_begun++;
    span->alone_while = all->n_open++ ? 0 : all->n_begun;
}

static void end_span(struct scopes *scopes, const struct item *item) {
    struct open_span *span = map_ensure(scopes->open_spans, item->event.a, sizeof(*span));
    bool has_begun = span->position.kind == POSITION_OPEN_SPAN;
    struct position position = position_of_item(item);
    uint32_t label =
        add_call(scopes, item->process, position, item->zone.extras,
                 has_begun && span->position.track == item->track && is_alone(scopes, span));
    span->has_ended = true;
    if (!has_begun)
        return;
    if (label && position.start != span->position.start)
        g_array_append_vals(scopes->begins, &(struct labeled_span){span->position, label}, 1);
    struct namesakes *all = map_get(scopes->namesakes, span->namesakes);
    if (--all->n_open == 0)
        map_remove(scopes->namesakes, span->namesakes);
    map_remove(scopes->open_spans, item->event.a);
}

static void note_span(struct scopes *scopes, const struct event *note) {
    struct open_span *span = map_get(scopes->open_spans, note->b);
    if (span && !span->extras)
        span->extras = g_new0(struct zone_extras, 1);
    if (span)
        zone_extras_apply(span->extras, note);
}

/* Every span is read, since one without attributes may overlap one that has them. */
static void read_spans(struct scopes *scopes, struct scan_status *status,
                       const struct scan_range *range) {
    if (g_hash_table_size(scopes->open_spans) > MOST_SPANS_FOLLOWED) {
        g_hash_table_remove_all(scopes->open_spans);
        g_hash_table_remove_all(scopes->namesakes);
    }
    struct scan_status earlier = scan_status_branch(status);
    struct scan scan = {
        range, 1,
        EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_NOTE) | EVENT_BIT(EVENT_SPAN_END),
        CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_LATER_ENDS | CURSOR_WITHOUT_ZONES,
        &earlier};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (item->event.type == EVENT_SPAN_NOTE)
            note_span(scopes, &item->event);
        else
            (item->event.type == EVENT_SPAN_BEGIN ? begin_span : end_span)(scopes, item);
    }
    MAP_FOR_EACH(struct open_span, span, scopes->open_spans) {
        span->position.end = MAX(range->process->end, span->position.start);
        if (!span->has_ended)
            add_call(scopes, range->process, span->position, span->extras, is_alone(scopes, span));
    }
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_times(gconstpointer left, gconstpointer right) {
    const struct stretch_of_time *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

static int compare_scopes(gconstpointer left, gconstpointer right) {
    const struct scope *a = left, *b = right;
    return compare_times(&a->time, &b->time) ?: COMPARE(a->depth, b->depth);
}

static int compare_spans(gconstpointer left, gconstpointer right) {
    const struct labeled_span *a = left, *b = right;
    return COMPARE(a->position.start, b->position.start);
}

/* The last of the first @count scopes that lasts until @time, from 1; or 0. */
static uint32_t last_until(const struct scope *all, uint32_t count, int64_t time) {
    while (count && all[count - 1].time.end < time)
        count = all[count - 1].around;
    return count;
}

static void link_scopes(GArray *track) {
    g_array_sort(track, compare_scopes);
    struct scope *all = (struct scope *)track->data;
    for (uint32_t at = 0; at < track->len; at++) {
        all[at].before = last_until(all, at, all[at].time.start);
        all[at].around = last_until(all, all[at].before, all[at].time.end);
    }
}

static void join_times(GArray *times) {
    g_array_sort(times, compare_times);
    struct stretch_of_time *joined = (struct stretch_of_time *)times->data;
    guint count = 0;
    ARRAY_FOR_EACH(const struct stretch_of_time, time, times) {
        if (count && time->start <= joined[count - 1].end)
            joined[count - 1].end = MAX(joined[count - 1].end, time->end);
        else
            joined[count++] = *time;
    }
    g_array_set_size(times, count);
}

void scopes_read(struct scopes *scopes, struct scan_status *status,
                 const struct scan_range *range) {
    g_hash_table_remove_all(scopes->tracks);
    g_array_set_size(scopes->spans, 0);
    g_array_set_size(scopes->begins, 0);
    g_array_set_size(scopes->times, 0);
    read_zones(scopes, status, range);
    read_spans(scopes, status, range);
    MAP_FOR_EACH(GArray, track, scopes->tracks)
        link_scopes(track);
    g_array_sort(scopes->spans, compare_spans);
    g_array_sort(scopes->begins, compare_spans);
    join_times(scopes->times);
}

/* How many elements have a time of @time or less at @offset, by which they are sorted. */
static inline guint count_up_to(const GArray *array, size_t size, size_t offset, int64_t time) {
    guint low = 0, high = array->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (*(const int64_t *)(array->data + middle * size + offset) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define COUNT_UP_TO(array, type, member, time)                                                     \
    count_up_to(array, sizeof(type), offsetof(type, member), time)

guint scopes_first_span(const struct scopes *scopes, int64_t time) {
    return COUNT_UP_TO(scopes->spans, struct labeled_span, position.start, time - 1);
}

const GArray *scopes_spans(const struct scopes *scopes) {
    return scopes->spans;
}

int64_t scopes_next_time(const struct scopes *scopes, uint32_t track, int64_t time) {
    const GArray *own = map_get(scopes->tracks, track);
    if (!own)
        return INT64_MAX;
    const struct scope *all = (const struct scope *)own->data;
    guint count = COUNT_UP_TO(own, struct scope, time.start, time);
    return last_until(all, count, time) ? time
           : count < own->len           ? all[count].time.start
                                        : INT64_MAX;
}

bool scopes_overlap(const struct scopes *scopes, int64_t start, int64_t end) {
    guint count = COUNT_UP_TO(scopes->times, struct stretch_of_time, start, end);
    return count && g_array_index(scopes->times, struct stretch_of_time, count - 1).end >= start;
}

/* The scope starts no later than the position. Neighbouring zones may meet at one time, as they
 * often do in an import, and then their depths and ends tell them apart. */
static bool holds(const struct scope *scope, const struct position *position) {
    if (position->kind == POSITION_INTERVAL)
        return position->end <= scope->time.end;
    if (position->kind != POSITION_ZONE)
        return position->start <= scope->time.end;
    if ((int32_t)position->depth == scope->depth)
        return position->start == scope->time.start &&
               (position->end == scope->time.end || position->end == POSITION_NO_END ||
                scope->time.end == TRACE_MAX_TIME);
    return (int32_t)position->depth > scope->depth &&
           (position->start < scope->time.end || position->end == scope->time.end);
}

static uint32_t label_of_span(const GArray *spans, const struct position *position) {
    for (guint at = COUNT_UP_TO(spans, struct labeled_span, position.start, position->start - 1);
         at < spans->len; at++) {
        const struct labeled_span *span = &g_array_index(spans, struct labeled_span, at);
        if (span->position.start > position->start)
            break;
        if (span->position.site == position->site &&
            (position->kind == POSITION_OPEN_SPAN ||
             (span->position.end == position->end && span->position.track == position->track)))
            return span->label;
    }
    return 0;
}

struct scope_labels scopes_at(const struct scopes *scopes, const struct position *position) {
    uint32_t own = position->kind == POSITION_ZONE || !position->site
                       ? 0
                       : label_of_span(scopes->spans, position);
    if (!own && position->kind == POSITION_OPEN_SPAN)
        own = label_of_span(scopes->begins, position);
    struct scope_labels labels = {own, own, own};
    const GArray *track = map_get(scopes->tracks, position->track);
    for (guint at = track ? COUNT_UP_TO(track, struct scope, time.start, position->start) : 0;
         at;) {
        const struct scope *scope = &g_array_index(track, struct scope, at - 1);
        at = scope->time.end < position->start ? scope->around : scope->before;
        if (!holds(scope, position))
            continue;
        if (position->kind == POSITION_ZONE && (int32_t)position->depth == scope->depth)
            labels.own = labels.innermost = scope->label;
        labels.innermost = labels.innermost ?: scope->label;
        labels.all |= scope->label;
    }
    return labels;
}
