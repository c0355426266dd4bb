#include "model.h"

#include "base/map.h"

/* Time in which a zone was not paused. */
struct candidate_range {
    int64_t start, end;
    bool runs, is_own;
};

static void zone_free(void *data) {
    struct model_zone *zone = data;
    g_array_unref(zone->candidates);
    g_free(zone);
}

void model_init(struct model *model) {
    *model = (struct model){.zones = g_ptr_array_new_with_free_func(zone_free)};
    for (int track = 0; track < MODEL_TRACKS; track++)
        model->tracks[track].events = g_array_new(FALSE, FALSE, sizeof(struct event));
}

void model_clear(struct model *model) {
    g_ptr_array_unref(model->zones);
    for (int track = 0; track < MODEL_TRACKS; track++)
        g_array_unref(model->tracks[track].events);
}

uint64_t model_path(uint64_t parent, uint32_t site) {
    uint64_t mixed = (parent + site + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}

static void pass_time(struct model_track *track, int64_t time) {
    for (uint32_t depth = 0; depth < track->depth; depth++) {
        struct candidate_range candidate = {track->time, time, !track->suspended,
                                            !track->suspended && depth + 1 == track->depth};
        if (!track->open[depth]->paused)
            g_array_append_val(track->open[depth]->candidates, candidate);
        track->open[depth]->end = time;
    }
    track->time = time;
}

static void begin_zone(struct model *model, uint32_t id, const struct event *event) {
    struct model_track *track = &model->tracks[id];
    uint64_t parent = track->depth ? track->open[track->depth - 1]->path : model_path(0, id);
    struct model_zone *zone = g_new(struct model_zone, 1);
    *zone = (struct model_zone){.track = id,
                                .site = event->site,
                                .depth = track->depth,
                                .state = ZONE_OPEN,
                                .start = event->time,
                                .end = event->time,
                                .path = model_path(parent, event->site),
                                .outermost = true,
                                .candidates =
                                    g_array_new(FALSE, FALSE, sizeof(struct candidate_range))};
    for (uint32_t depth = 0; depth < track->depth; depth++)
        zone->outermost &= track->open[depth]->site != zone->site;
    track->open[track->depth++] = zone;
    g_ptr_array_add(model->zones, zone);
}

/* A zone that ended elsewhere was never really inside, so its own time is its parent's. */
static void move_zone(struct model_track *track) {
    struct model_zone *zone = track->open[--track->depth];
    zone->state = ZONE_ENDED_ELSEWHERE;
    ARRAY_FOR_EACH(const struct candidate_range, own, zone->candidates)
        if (own->is_own && track->depth > 0)
            ARRAY_FOR_EACH(struct candidate_range, same, track->open[track->depth - 1]->candidates)
                same->is_own |= same->start == own->start && same->end == own->end;
}

void model_add(struct model *model, uint32_t id, const struct event *event) {
    struct model_track *track = &model->tracks[id];
    pass_time(track, event->time);
    model->end = MAX(model->end, event->time);
    g_array_append_vals(track->events, event, 1);
    if (event->type == EVENT_BEGIN) {
        begin_zone(model, id, event);
    } else if (event->type == EVENT_END || event->type == EVENT_ABANDON) {
        track->open[--track->depth]->state =
            event->type == EVENT_END ? ZONE_CLOSED : ZONE_ABANDONED;
    } else if (event->type == EVENT_ZONE_NAME) {
        track->open[event->b]->site = event->site; /* its path is not kept up */
    } else if (event->type == EVENT_ZONE_COLOR) {
        track->open[event->b]->color = (uint32_t)event->a;
    } else if (event->type == EVENT_MOVED) {
        move_zone(track);
    } else if (event->type == EVENT_FIBER_ENTER || event->type == EVENT_FIBER_LEAVE) {
        track->suspended = event->type == EVENT_FIBER_LEAVE;
    } else if (event->type == (track->paused ? EVENT_RESUME : EVENT_PAUSE)) {
        track->paused = !track->paused;
        for (uint32_t depth = 0; depth < track->depth; depth++)
            track->open[depth]->paused = track->paused;
    }
}

void model_finish(struct model *model) {
    for (int track = 0; track < MODEL_TRACKS; track++)
        pass_time(&model->tracks[track], model->end);
}

struct model_times model_measure(const struct model_zone *zone, int64_t since, int64_t until) {
    struct model_times times = {0};
    ARRAY_FOR_EACH(const struct candidate_range, candidate, zone->candidates) {
        int64_t length = MAX(MIN(candidate->end, until) - MAX(candidate->start, since), 0);
        times.duration += length;
        times.running += candidate->runs ? length : 0;
        times.self += candidate->is_own ? length : 0;
    }
    return times;
}

static void site_stats_free(void *data) {
    struct model_stats *stats = data;
    g_array_unref(stats->finished);
    g_array_unref(stats->unfinished);
    g_free(stats);
}

static struct model_stats *site_stats_at(GHashTable *site_stats, uint64_t key) {
    struct model_stats *stats = map_ensure(site_stats, key, sizeof(*stats));
    if (!stats->finished) {
        stats->finished = g_array_new(FALSE, FALSE, sizeof(int64_t));
        stats->unfinished = g_array_new(FALSE, FALSE, sizeof(int64_t));
    }
    return stats;
}

static void count_call(struct model_stats *stats, struct model_times times, bool outermost) {
    stats->sums[STAT_COUNT]++;
    stats->sums[STAT_TOTAL] += times.duration;
    stats->sums[STAT_SELF] += times.self;
    stats->sums[STAT_SUSPENDED] += times.duration - times.running;
    stats->sums[STAT_OUTERMOST_TOTAL] += outermost ? times.duration : 0;
    stats->sums[STAT_OUTERMOST_SUSPENDED] += outermost ? times.duration - times.running : 0;
}

/* Sums are clipped at both edges; a call's own duration only at the later one. */
static void count_zone(struct model_totals *totals, const struct model_zone *zone, int64_t since,
                       int64_t until) {
    struct model_stats *stats =
        site_stats_at(totals->site_stats, map_pair(zone->track, zone->site));
    struct model_times clipped = model_measure(zone, since, until);
    count_call(stats, clipped, zone->outermost);
    count_call(site_stats_at(totals->paths, zone->path), clipped, true);
    enum zone_state state = zone->end > until ? ZONE_OPEN : zone->state;
    int64_t duration = model_measure(zone, 0, until).duration;
    g_array_append_val(state == ZONE_CLOSED ? stats->finished : stats->unfinished, duration);
    stats->sums[STAT_OPEN] += state == ZONE_OPEN;
    stats->sums[STAT_ABANDONED] += state == ZONE_ABANDONED;
}

/* Spans and late ends count whole, at the time that they end. */
static void count_event(struct model_totals *totals, uint32_t track, const struct event *event) {
    struct model_stats *stats = site_stats_at(totals->site_stats, map_pair(track, event->site));
    stats->sums[STAT_SPANS_BEGUN] += event->type == EVENT_SPAN_BEGIN;
    stats->sums[STAT_SPANS_ENDED] += event->type == EVENT_SPAN_END;
    stats->sums[STAT_LATE] += event->type == EVENT_LATE_END;
    if (event->type != EVENT_SPAN_END && event->type != EVENT_LATE_END)
        return;
    int64_t duration = (int64_t)(event->type == EVENT_SPAN_END ? event->b : event->a);
    g_array_append_val(stats->finished, duration);
    if (event->type == EVENT_LATE_END && event->flags == LATE_AFTER_ABANDON) {
        stats->sums[STAT_TOTAL] += duration - (int64_t)event->b;
        stats->sums[STAT_SELF] += duration - (int64_t)event->b;
        stats->sums[STAT_ABANDONED]--;
        return;
    }
    struct model_times whole = {duration, duration, duration};
    count_call(stats, whole, true);
    count_call(site_stats_at(totals->paths, model_path(model_path(0, track), event->site)), whole,
               true);
}

struct model_totals model_totals(const struct model *model, int64_t since, int64_t until) {
    struct model_totals totals = {map_new(site_stats_free), map_new(site_stats_free)};
    POINTERS_FOR_EACH(const struct model_zone, zone, model->zones)
        if (zone->end >= since && zone->start <= until && zone->state != ZONE_ENDED_ELSEWHERE)
            count_zone(&totals, zone, since, until);
    for (uint32_t track = 0; track < MODEL_TRACKS; track++)
        ARRAY_FOR_EACH(const struct event, event, model->tracks[track].events)
            if (event->time >= since && event->time <= until)
                count_event(&totals, track, event);
    return totals;
}

void model_totals_clear(struct model_totals *totals) {
    g_hash_table_unref(totals->site_stats);
    g_hash_table_unref(totals->paths);
}

static int compare_numbers(gconstpointer left, gconstpointer right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t model_percentile(GArray *values, unsigned percent) {
    g_array_sort(values, compare_numbers);
    return g_array_index(values, int64_t, MAX((values->len * percent + 99) / 100, 1) - 1);
}
