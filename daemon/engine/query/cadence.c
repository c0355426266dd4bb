#include "query/cadence.h"

#include "base/map.h"

static void series_free(void *data) {
    struct series *series = data;
    g_array_unref(series->open);
    histogram_clear(&series->durations);
    listing_free(series->worst);
    g_free(series);
}

struct cadence *cadence_new(int64_t worst_kept) {
    struct cadence *cadence = g_new(struct cadence, 1);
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

static void add_frame(struct series *series, struct timed_frame frame) {
    series->first_start = series->count++ ? MIN(series->first_start, frame.start) : frame.start;
    series->last_start = MAX(series->last_start, frame.start);
    series->total = MIN(series->total + frame.duration, TRACE_MAX_TIME);
    histogram_add(&series->durations, frame.duration);
    listing_add(series->worst, &frame, frame.duration, 0);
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
static bool finish_frame(struct series *series, const struct item *item, bool picked) {
    if (series->open->len == 0)
        return false;
    guint place = find_own(series, item->track) % series->open->len;
    struct frame_start start = g_array_index(series->open, struct frame_start, place);
    g_array_remove_index(series->open, place);
    if (picked)
        add_frame(series, (struct timed_frame){series, start.number, start.time,
                                               item->event.time - start.time, item->track});
    return true;
}

enum mistake cadence_apply(struct cadence *cadence, const struct item *item) {
    unsigned step = item->event.flags;
    if (step > FRAME_FINISH)
        return MISTAKES;
    struct series *series =
        find_series(cadence, step == FRAME_MARK ? SERIES_OF_MARKS : SERIES_OF_PAIRS, item->process,
                    item->event.site);
    bool picked = is_picked(item, item->event.site), balanced = true;
    series->events += picked;
    if (step == FRAME_MARK) {
        finish_frame(series, item, picked);
    } else if (step == FRAME_FINISH) {
        balanced = finish_frame(series, item, picked);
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

void cadence_apply_zone(struct cadence *cadence, const struct item *item) {
    const struct event *event = &item->event;
    bool is_zone = event->type == EVENT_END;
    uint32_t site = is_zone ? item->zone.site : event->site;
    if (!process_picks_site(item->process, site))
        return;
    struct series *series = find_series(cadence, SERIES_OF_ZONES, item->process, site);
    series->numbered++;
    if (!is_picked(item, site))
        return;
    int64_t duration = is_zone ? item->zone.duration
                               : (int64_t)(event->type == EVENT_SPAN_END ? event->b : event->a);
    duration = CLAMP(duration, 0, event->time);
    series->events++;
    add_frame(series, (struct timed_frame){series, series->numbered,
                                           is_zone ? item->zone.start : event->time - duration,
                                           duration, item->track});
}
