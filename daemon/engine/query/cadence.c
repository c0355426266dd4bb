#include "query/cadence.h"

#include "base/map.h"
#include "store/stretches.h"

static void series_free(void *data) {
    struct series *series = data;
    g_array_unref(series->open);
    if (series->gaps)
        g_array_unref(series->gaps);
    histogram_clear(&series->durations);
    listing_free(series->worst);
    g_free(series);
}

struct cadence *cadence_new(int64_t worst_kept) {
    struct cadence *cadence = g_new0(struct cadence, 1);
    cadence->worst_kept = worst_kept;
    for (int kind = 0; kind < SERIES_KINDS; kind++)
        cadence->series[kind] = namesakes_new(sizeof(struct series), series_free);
    return cadence;
}

void cadence_free(struct cadence *cadence) {
    for (int kind = 0; cadence && kind < SERIES_KINDS; kind++)
        namesakes_free(cadence->series[kind]);
    g_free(cadence);
}

static struct series *find_series(struct cadence *cadence, enum series_kind kind,
                                  struct process *process, uint32_t site) {
    struct series *series = namesakes_get(cadence->series[kind], process, site);
    if (!series->open) {
        series->kind = kind;
        series->open = g_array_new(FALSE, FALSE, sizeof(struct frame_start));
        series->worst = listing_new(cadence->worst_kept, sizeof(struct timed_frame));
    }
    return series;
}

/* Here --zone names the frames themselves, so the zones around them are not looked at. */
static bool is_picked(const struct item *item, uint32_t site) {
    return item->event.time >= item->process->since &&
           process_picks_track(item->process, item->track) &&
           process_picks_site(item->process, site);
}

static void add_frame(struct cadence *cadence, struct series *series, struct timed_frame frame) {
    frame.series = series;
    series->first_start = series->count++ ? MIN(series->first_start, frame.start) : frame.start;
    series->last_start = MAX(series->last_start, frame.start);
    series->total = MIN(series->total + frame.duration, TRACE_MAX_TIME);
    histogram_add(&series->durations, frame.duration);
    listing_add(series->worst, &frame, frame.duration, 0);
    cadence->latest = frame;
}

/* The marks on either side of what retention took are not the ends of one frame. */
static bool spans_a_gap(struct series *series, int64_t start, int64_t end) {
    if (!series->gaps)
        series->gaps = stretches_gone(series->name.process);
    ARRAY_FOR_EACH(const int64_t, gap, series->gaps)
        if (start < *gap && *gap < end)
            return true;
    return false;
}

/* The place of the frame that this track has open, or the number of open frames. */
static guint find_own(const struct series *series, uint32_t track) {
    guint place = 0;
    while (place < series->open->len &&
           g_array_index(series->open, struct frame_start, place).track != track)
        place++;
    return place;
}

static void start_frame(struct series *series, const struct item *item) {
    struct frame_start start = {item->event.time, ++series->numbered, item->track};
    g_array_append_val(series->open, start);
}

/* Ends the track's own frame, or else the oldest: a frame may finish on another thread. */
static bool finish_frame(struct cadence *cadence, struct series *series, const struct item *item,
                         bool picked) {
    if (series->open->len == 0)
        return false;
    guint place = find_own(series, item->track) % series->open->len;
    struct frame_start start = g_array_index(series->open, struct frame_start, place);
    g_array_remove_index(series->open, place);
    int64_t end = item->event.time;
    if (picked && !spans_a_gap(series, start.time, end))
        add_frame(cadence, series,
                  (struct timed_frame){series, start.number, start.time, end, end - start.time,
                                       item->track});
    return true;
}

enum mistake cadence_apply(struct cadence *cadence, const struct item *item) {
    unsigned step = item->event.flags;
    if (event_has_unknown_step(&item->event))
        return MISTAKES;
    struct series *series =
        find_series(cadence, step == FRAME_MARK ? SERIES_OF_MARKS : SERIES_OF_PAIRS, item->process,
                    item->event.site);
    bool picked = is_picked(item, item->event.site), balanced = true;
    series->events += picked;
    if (step == FRAME_MARK) {
        finish_frame(cadence, series, item, picked);
    } else if (step == FRAME_FINISH) {
        balanced = finish_frame(cadence, series, item, picked);
    } else {
        guint own = find_own(series, item->track);
        if (!(balanced = own == series->open->len))
            g_array_remove_index(series->open, own);
    }
    if (step != FRAME_FINISH)
        start_frame(series, item);
    series->unbalanced += picked && !balanced;
    return balanced ? MISTAKES : MISTAKE_UNBALANCED_FRAME;
}

struct timed_frame cadence_time_zone(const struct item *item) {
    const struct event *event = &item->event;
    bool is_zone = event->type == EVENT_END;
    int64_t duration = is_zone ? item->zone.duration
                               : (int64_t)(event->type == EVENT_SPAN_END ? event->b : event->a);
    duration = CLAMP(duration, 0, event->time);
    return (struct timed_frame){.start = is_zone ? item->zone.start : event->time - duration,
                                .end = event->time,
                                .duration = duration,
                                .track = item->track,
                                .level = is_zone ? item->zone.depth + 1 : 0};
}

/* Takes the end of a zone or span for the end of a frame, if the filters pick its site. */
static void apply_zone(struct cadence *cadence, const struct item *item) {
    uint32_t site = item->event.type == EVENT_END ? item->zone.site : item->event.site;
    if (!process_picks_site(item->process, site))
        return;
    struct series *series = find_series(cadence, SERIES_OF_ZONES, item->process, site);
    struct timed_frame frame = cadence_time_zone(item);
    frame.number = ++series->numbered;
    if (!is_picked(item, site))
        return;
    series->events++;
    add_frame(cadence, series, frame);
}

void cadence_scan(struct cadence *cadence, struct selection *selection, bool zones,
                  void (*see)(void *data, const struct timed_frame *frame), void *data) {
    CLEANUP(cursor_free)
    struct cursor *cursor =
        zones ? cursor_new(selection, CADENCE_ZONE_EVENTS, SCOPE_REPLAY)
              : cursor_new(selection, CADENCE_EVENTS, SCOPE_REPLAY | CURSOR_WITHOUT_ZONES);
    for (const struct item *item; (item = cursor_next(cursor));) {
        cadence->latest.series = NULL;
        if (zones)
            apply_zone(cadence, item);
        else
            cadence_apply(cadence, item);
        if (see && cadence->latest.series)
            see(data, &cadence->latest);
    }
}
