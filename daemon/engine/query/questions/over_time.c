#include "query/questions/over_time.h"

#include "base/text.h"
#include "query/columns.h"
#include "query/global_sites.h"
#include "query/questions/ranking.h"
#include "query/warnings.h"
#include "store/read/periods.h"
#include "store/read/run_dates.h"
#include "store/read/untraced.h"
#include "table/sparkline.h"

#include <errno.h>
#include <math.h>

#define SECOND INT64_C(1000000000)

enum { MOST_ROWS = 1000000, ZONES_DRAWN = 5, DRAWN_WIDTH = 40 };

struct point {
    int64_t count, total, self, min, p50, p90, p99, max; /* the last five are -1 without calls */
};

struct history {
    struct global_sites *places;
    GHashTable *sums; /* of struct ranked, by place; of the present period */
    GPtrArray *zones; /* those of them that get rows, in order; NULL until they are ranked */
    GArray *periods;
    GArray *points; /* one for each zone, period after period; a slow reader holds up no scan */
};

static void history_clear(struct history *history) {
    global_sites_free(history->places);
    g_hash_table_unref(history->sums);
    g_clear_pointer(&history->zones, g_ptr_array_unref);
    g_array_unref(history->periods);
    g_array_unref(history->points);
}

static bool wants_site(void *data, struct process *process, uint32_t site) {
    struct history *history = data;
    return process_picks_site(process, site) &&
           (!history->zones ||
            map_get(history->sums,
                    global_sites_number(history->places, process_site(process, site))));
}

static void add_calls(void *data, struct process *process, const struct site_stats *stats) {
    struct history *history = data;
    if (!wants_site(history, process, stats->site))
        return;
    const struct site *site = process_site(process, stats->site);
    uint32_t place = global_sites_number(history->places, site);
    struct ranked *zone = map_ensure(history->sums, place, sizeof(*zone));
    zone->site = site;
    if (untraced_cause(process, stats->site) == UNTRACED_BY_BUDGET)
        zone->source = SOURCE_DROPPED;
    for (int sum = 0; sum < STAT_SPANS_BEGUN; sum++)
        zone->stats.sums[sum] += stats->sums[sum];
    histogram_merge(&zone->stats.finished, &stats->finished);
}

static struct point point_of(const struct site_stats *stats) {
    struct point point = {stats->sums[STAT_COUNT],
                          site_stats_total(stats),
                          stats->sums[STAT_SELF],
                          -1,
                          -1,
                          -1,
                          -1,
                          -1};
    const struct histogram *durations = &stats->finished;
    if (histogram_is_empty(durations))
        return point;
    point.min = durations->min;
    point.p50 = histogram_percentile(durations, 50);
    point.p90 = histogram_percentile(durations, 90);
    point.p99 = histogram_percentile(durations, 99);
    point.max = durations->max;
    return point;
}

static void restart(struct ranked *zone) {
    histogram_clear(&zone->stats.finished);
    zone->stats = (struct site_stats){0};
}

static void end_period(void *data, const struct period *period) {
    struct history *history = data;
    if (!history->zones)
        return;
    guint before = history->points->len;
    int64_t calls = 0;
    POINTERS_FOR_EACH(struct ranked, zone, history->zones) {
        struct point point = point_of(&zone->stats);
        g_array_append_val(history->points, point);
        calls += point.count;
        restart(zone);
    }
    /* A zero would say little of the moments in which a program starts or ends, and would be false
     * where retention has left nothing. */
    if (calls == 0 && (!period->is_whole || period->has_gap))
        g_array_set_size(history->points, before);
    else
        g_array_append_vals(history->periods, period, 1);
}

/* Leaves only the costliest @limit zones in the history. Returns how many there were. */
static guint choose_zones(struct history *history, enum sort_key key, int64_t limit) {
    /* A dropped function is still called, so its rate must not seem to fall. */
    MAP_FOR_EACH(struct ranked, zone, history->sums)
        if (zone->source == SOURCE_DROPPED)
            restart(zone);
    history->zones = ranking_sort(history->sums, key, limit);
    guint count = history->zones->len;
    g_ptr_array_set_size(history->zones, (int)MIN(count, limit));
    GHashTable *chosen = map_new(ranked_free);
    POINTERS_FOR_EACH(struct ranked, zone, history->zones) {
        uint32_t place = global_sites_number(history->places, zone->site);
        g_hash_table_steal(history->sums, GSIZE_TO_POINTER(place));
        map_set(chosen, place, zone);
        restart(zone);
    }
    g_hash_table_unref(history->sums);
    history->sums = chosen;
    return count;
}

static const struct run *first_run(const struct catalog *catalog) {
    const struct run *first = NULL;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (!first || process->run->unix_start < first->unix_start)
            first = process->run;
    return first;
}

/* Periods count from a --since that names a fixed time. Otherwise long ones are whole minutes or
 * hours of the clock, so that they stay the same from one answer to the next. */
static struct periods lay_out(const struct catalog *catalog, int64_t length, int64_t start) {
    const struct run *run = first_run(catalog);
    struct time_bound since = catalog->filter.since;
    int64_t edge = since.is_clock                 ? since.ns
                   : since.set && !since.from_end ? run_date_of(run, time_bound_in_run(since, run))
                   : length >= 60 * SECOND        ? 0
                                                  : run_date_of(run, run->start);
    return (struct periods){start - ((start - edge) % length + length) % length, length};
}

static double rate_of(const struct point *point, const struct period *period) {
    return (double)point->count * 1e9 / (double)(period->end - period->start);
}

static struct cell rounded_rate(double rate) {
    if (rate == 0 || rate >= 100)
        return CELL_INT(llround(rate));
    double scale = pow(10, 2 - floor(log10(rate)));
    return CELL_DOUBLE(round(rate * scale) / scale);
}

static struct cell cell_if_known(int64_t value) {
    return value < 0 ? CELL_NONE : CELL_INT(value);
}

static void add_rows(const struct history *history, const struct catalog *catalog, int64_t length,
                     struct table *table) {
    bool shows_clock = length >= 60 * SECOND || catalog->runs->len > 1 ||
                       catalog->filter.since.is_clock || catalog->filter.until.is_clock;
    TABLE_COLUMNS(table, {"start_unix_ns", shows_clock ? "WHEN" : NULL, UNIT_DATE},
                  {"start_ns", !shows_clock || length < SECOND ? "FROM" : NULL, UNIT_TIME},
                  {"duration_ns", NULL, UNIT_DURATION}, {"name", "ZONE"}, {"file"}, {"line"},
                  {"count", "CALLS", UNIT_COUNT, STYLE_OPTIONAL}, {"calls_per_second"},
                  {"rate", "A SECOND", UNIT_COUNT, STYLE_FOR_PEOPLE},
                  {"total_ns", NULL, UNIT_DURATION}, {"self_ns", NULL, UNIT_DURATION},
                  {"min_ns", NULL, UNIT_DURATION}, {"p50_ns", "P50", UNIT_DURATION},
                  {"p90_ns", NULL, UNIT_DURATION}, {"p99_ns", "P99", UNIT_DURATION, STYLE_BAR},
                  {"max_ns", "MAX", UNIT_DURATION, STYLE_OPTIONAL}, {"estimated"},
                  {"mark", "", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY});
    const struct point *point = (const struct point *)history->points->data;
    const struct run *run = first_run(catalog);
    ARRAY_FOR_EACH(const struct period, period, history->periods) {
        bool is_estimated = period->coarsest || period->has_gap;
        for (guint i = 0; i < history->zones->len; i++, point++) {
            const struct site *site = ((const struct ranked *)history->zones->pdata[i])->site;
            double rate = rate_of(point, period);
            TABLE_ROW(table, CELL_INT(period->start),
                      CELL_INT(run_time_at(run, period->start) - run->start),
                      CELL_INT(period->end - period->start), CELL_STRING(site->name),
                      CELL_STRING(site->file), CELL_INT(site->line), CELL_INT(point->count),
                      CELL_DOUBLE(rate), rounded_rate(rate), CELL_INT(point->total),
                      CELL_INT(point->self), cell_if_known(point->min), cell_if_known(point->p50),
                      cell_if_known(point->p90), cell_if_known(point->p99),
                      cell_if_known(point->max), CELL_BOOL(is_estimated),
                      CELL_STRING(is_estimated ? "~" : ""));
        }
    }
}

enum figure { FIGURE_RATE, FIGURE_P50, FIGURE_P99, FIGURES };

static char *describe_figure(enum figure figure, double value) {
    return figure != FIGURE_RATE ? g_strdup(text_duration((int64_t)value).text)
           : value >= 100        ? g_strdup(text_count(llround(value)).text)
                                 : g_strdup_printf("%.3g", value);
}

static void draw(const struct history *history, guint zone, enum figure figure,
                 struct table *table) {
    g_autofree double *values = g_new(double, history->periods->len);
    double least = NAN, most = NAN;
    for (guint i = 0; i < history->periods->len; i++) {
        const struct point *point =
            &g_array_index(history->points, struct point, i * history->zones->len + zone);
        values[i] = figure == FIGURE_RATE
                        ? rate_of(point, &g_array_index(history->periods, struct period, i))
                    : point->max < 0 ? NAN
                                     : (double)(figure == FIGURE_P50 ? point->p50 : point->p99);
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }
    if (isnan(most))
        return;
    static const char *const names[] = {"calls a second", "p50", "p99"};
    g_autofree char *line = sparkline_of_peaks(values, history->periods->len, DRAWN_WIDTH);
    g_autofree char *low = describe_figure(figure, least), *high = describe_figure(figure, most);
    table_note(table, NOTE_SPARKLINE, "%s %s: %s from %s to %s", line,
               ((const struct ranked *)history->zones->pdata[zone])->site->name, names[figure], low,
               high);
}

static void add_notes(const struct history *history, guint n_zones, struct catalog *catalog,
                      struct table *table) {
    for (guint zone = 0; history->periods->len > 1 && zone < MIN(history->zones->len, ZONES_DRAWN);
         zone++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            draw(history, zone, figure, table);
    table_set_field(table, "rows_available", CELL_INT((int64_t)n_zones * history->periods->len));
    if (n_zones > history->zones->len)
        table_note(table, NOTE_MORE_ROWS, "%s of %s zones are shown; --top or --zone picks others.",
                   text_count(history->zones->len).text, text_count(n_zones).text);
    if (n_zones == 0)
        warnings_explain_nothing(catalog, table, "ended zones", HOW_TO_RECORD_ZONES);
}

static void note_estimates(const struct history *history, struct table *table) {
    int64_t count = 0, coarsest = 0;
    ARRAY_FOR_EACH(const struct period, period, history->periods) {
        count += period->coarsest > 0;
        coarsest = MAX(coarsest, period->coarsest);
    }
    if (!count)
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    struct note *note = table_note_inexact(
        table, NOTE_ESTIMATED,
        "%s %s estimated, since not all single calls are stored. A summary of up to %s that "
        "crosses an edge is shared out by time, and counts in the percentiles on both sides.",
        text_count(count).text, text_plural(count, "period is", "periods are"),
        text_duration(coarsest).text);
    note_set(note_set(note, "count", count), "summary_ns", coarsest);
}

int over_time_answer(struct catalog *catalog, const struct question *question, struct table *table,
                     struct error *err) {
    int key;
    TRY(key = ranking_sort_key(question, err));
    if (question->by && strcmp(question->by, "zone") != 0)
        return error_set(err, -EINVAL,
                         "--every has a row for each zone and period, so it takes no --by %s; "
                         "pick with --process, --thread, --label or --where",
                         question->by);
    __attribute__((cleanup(history_clear))) struct history history = {
        .places = global_sites_new(),
        .sums = map_new(ranked_free),
        .periods = g_array_new(FALSE, FALSE, sizeof(struct period)),
        .points = g_array_new(FALSE, FALSE, sizeof(struct point)),
    };
    const struct period_visitor visitor = {add_calls, end_period, &history, wants_site};
    /* One period for all of the time ranks the zones, and costs about as little as one row. */
    struct time_range span = periods_span(catalog);
    bool has_gap =
        periods_read(catalog, (struct periods){span.start, span.end - span.start + 1}, &visitor);
    guint n_zones = choose_zones(&history, key, question_limit(question));
    int64_t length = MIN(question->every_ns, TRACE_MAX_TIME);
    if (n_zones) {
        struct periods periods = lay_out(catalog, length, span.start);
        int64_t count = periods_count(catalog, periods);
        if (count > MOST_ROWS / history.zones->len)
            return error_set(err, -E2BIG,
                             "%s periods of %s %s would be over %s rows; give a longer --every, "
                             "or pick fewer with --since, --zone or --top",
                             text_count(count).text, text_count(history.zones->len).text,
                             text_plural(history.zones->len, "zone", "zones"),
                             text_count(MOST_ROWS).text);
        has_gap |= periods_read(catalog, periods, &visitor);
    }
    TRY(catalog_check(catalog, err));
    add_rows(&history, catalog, length, table);
    table_set_field(table, "every_ns", CELL_INT(length));
    add_notes(&history, n_zones, catalog, table);
    note_estimates(&history, table);
    warnings_of_periods(catalog, has_gap, table);
    return 0;
}
