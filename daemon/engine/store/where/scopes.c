#include "store/where/scopes.h"

#include "base/map.h"
#include "store/where/lone_spans.h"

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

/* A note or, in a follower, the end may come before the begin, which is on another thread. */
struct open_span {
    uint64_t id;
    struct position position;
    struct zone_extras *extras;
    bool has_begun, has_ended;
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
    struct lone_spans *lone;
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
                              lone_spans_new()};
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
    lone_spans_free(scopes->lone);
    g_free(scopes);
}

static struct stretch_of_time time_of(const struct position *position) {
    return (struct stretch_of_time){position->start, MIN(position->end, TRACE_MAX_TIME)};
}

static void add_scope(struct scopes *scopes, const struct position *position, uint32_t label) {
    struct scope scope = {time_of(position),
                          position->kind == POSITION_ZONE ? (int32_t)position->depth : SPAN_DEPTH,
                          label};
    GArray *track = map_get(scopes->tracks, position->track);
    if (!track)
        map_set(scopes->tracks, position->track, track = g_array_new(FALSE, FALSE, sizeof(scope)));
    g_array_append_val(track, scope);
}

/* Returns its label. A span gets its scope later, once it is sure to have an inside. */
static uint32_t add_call(struct scopes *scopes, struct process *process, struct position position,
                         const struct zone_extras *extras, bool has_inside) {
    uint32_t label = zone_is_annotated(extras) ? scopes->labeler(scopes->data, process, extras) : 0;
    if (!label)
        return 0;
    struct stretch_of_time time = time_of(&position);
    g_array_append_val(scopes->times, time);
    if (position.kind == POSITION_ZONE)
        add_scope(scopes, &position, label);
    else
        g_array_append_vals(scopes->spans, &(struct labeled_span){position, label, has_inside}, 1);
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

static void begin_span(struct scopes *scopes, const struct item *item) {
    struct open_span *span = map_ensure(scopes->open_spans, item->event.a, sizeof(*span));
    if (span->has_ended) {
        map_remove(scopes->open_spans, item->event.a);
    } else if (!span->has_begun) {
        *span = (struct open_span){item->event.a, position_of_item(item), span->extras,
                                   .has_begun = true};
        lone_spans_begin(scopes->lone, item);
    }
}

static void end_span(struct scopes *scopes, const struct item *item) {
    struct open_span *span = map_ensure(scopes->open_spans, item->event.a, sizeof(*span));
    struct position position = position_of_item(item);
    uint32_t label = add_call(scopes, item->process, position, item->zone.extras,
                              lone_spans_end(scopes->lone, item));
    span->has_ended = true;
    if (!span->has_begun)
        return;
    if (label && position.start != span->position.start)
        g_array_append_vals(scopes->begins, &(struct labeled_span){span->position, label}, 1);
    map_remove(scopes->open_spans, item->event.a);
}

static void note_span(struct scopes *scopes, const struct event *note) {
    struct open_span *span = map_ensure(scopes->open_spans, note->b, sizeof(*span));
    if (!span->extras)
        span->extras = g_new0(struct zone_extras, 1);
    zone_extras_apply(span->extras, note);
}

/* Every span is read, since one without attributes may overlap one that has them. */
static void read_spans(struct scopes *scopes, struct scan_status *status,
                       const struct scan_range *range) {
    if (g_hash_table_size(scopes->open_spans) > MOST_SPANS_FOLLOWED) {
        g_hash_table_remove_all(scopes->open_spans);
        lone_spans_free(scopes->lone);
        scopes->lone = lone_spans_new();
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
        if (span->has_begun)
            add_call(scopes, range->process, span->position, span->extras,
                     lone_spans_have(scopes->lone, span->id));
    }
}

/* A span that outlasts the range may overlap one that begins after it. Without this, a narrower
 * range would pick zones that a wider one does not. */
static void find_later_overlaps(struct scopes *scopes, struct scan_status *status,
                                const struct scan_range *range) {
    g_autoptr(GHashTable) outlasting = map_new(NULL);
    int64_t last_end = range->until;
    ARRAY_FOR_EACH(struct labeled_span, span, scopes->spans) {
        const struct position *position = &span->position;
        if (!span->has_inside || position->end <= range->until)
            continue;
        map_set(outlasting, lone_spans_key(range->process, position->track, position->site), span);
        last_end = MAX(last_end, position->end);
    }
    if (last_end == range->until)
        return;
    struct scan_status later = scan_status_branch(status);
    struct scan scan = {&(struct scan_range){range->process, range->until + 1, last_end}, 1,
                        EVENT_BIT(EVENT_SPAN_BEGIN),
                        CURSOR_ANY_ORDER | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES, &later};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct labeled_span *span =
            map_get(outlasting, lone_spans_key(item->process, item->track, item->event.site));
        if (span &&
            (item->event.time < span->position.end || span->position.kind == POSITION_OPEN_SPAN))
            span->has_inside = false;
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
    find_later_overlaps(scopes, status, range);
    ARRAY_FOR_EACH(const struct labeled_span, span, scopes->spans)
        if (span->has_inside)
            add_scope(scopes, &span->position, span->label);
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
