#include "export/otlp/histograms.h"

#include <math.h>

/* The first two are the usual limits of OpenTelemetry's SDKs. At a finer scale than the last, a
 * bucket would be narrower than the store's. */
enum { MAX_SERIES = 2000, MAX_BUCKETS = 160, FINEST_SCALE = 5 };

#define NS_PER_S 1e9

struct calls {
    struct histogram durations;
    int64_t total;
};

struct series {
    char *name;                /* NULL for all the names past the limit */
    struct calls closed, open; /* those of the closed windows, and of the open one */
    struct calls sent;         /* what the deltas so far add up to */
};

struct otlp_histograms {
    GHashTable *by_name;
    GPtrArray *all; /* of struct series */
    struct series *overflow;
    int64_t start, last_point;     /* of the sums, and their last point; both since 1970 */
    int64_t last_time, last_chunk; /* of the window that had that point */
};

static void calls_clear(struct calls *calls) {
    histogram_clear(&calls->durations);
    calls->total = 0;
}

static void calls_add(struct calls *calls, const struct calls *more) {
    histogram_merge(&calls->durations, &more->durations);
    calls->total += more->total;
}

static void series_free(void *data) {
    struct series *series = data;
    calls_clear(&series->closed);
    calls_clear(&series->open);
    calls_clear(&series->sent);
    g_free(series->name);
    g_free(series);
}

struct otlp_histograms *otlp_histograms_new(void) {
    struct otlp_histograms *histograms = g_new0(struct otlp_histograms, 1);
    histograms->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    histograms->all = g_ptr_array_new_with_free_func(series_free);
    return histograms;
}

void otlp_histograms_free(struct otlp_histograms *histograms) {
    if (!histograms)
        return;
    g_hash_table_unref(histograms->by_name);
    g_ptr_array_unref(histograms->all);
    g_free(histograms);
}

static struct series *series_named(struct otlp_histograms *histograms, const char *name) {
    bool is_full = histograms->all->len == MAX_SERIES;
    struct series *series = g_hash_table_lookup(histograms->by_name, name) ?: histograms->overflow;
    if (series)
        return series;
    g_ptr_array_add(histograms->all, series = g_new0(struct series, 1));
    if (is_full)
        return histograms->overflow = series;
    g_hash_table_insert(histograms->by_name, series->name = g_strdup(name), series);
    return series;
}

static int64_t bucket_value(const struct histogram *histogram, uint32_t at) {
    return CLAMP(histogram_bucket_middle(histogram->first + at), histogram->min, histogram->max);
}

/* The stored total also has the abandoned calls, and lacks the first part of those that ended
 * late. If there are any, the buckets give a closer figure. */
static int64_t total_of_finished(const struct site_stats *stats) {
    if (histogram_is_empty(&stats->unfinished) && !stats->sums[STAT_LATE])
        return stats->sums[STAT_TOTAL];
    int64_t total = 0;
    for (uint32_t i = 0; i < stats->finished.length; i++)
        total += (int64_t)stats->finished.counts[i] * bucket_value(&stats->finished, i);
    return total;
}

static void add_summary(struct otlp_histograms *histograms, struct process *process,
                        const struct summary *summary, bool is_open) {
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        if (histogram_is_empty(&stats->finished) || !process_picks_site(process, stats->site))
            continue;
        struct series *series = series_named(histograms, process_site(process, stats->site)->name);
        calls_add(is_open ? &series->open : &series->closed,
                  &(struct calls){stats->finished, total_of_finished(stats)});
    }
}

/* At scale s, bucket i has the values above 2^(i / 2^s), up to the next such bound. So a shift
 * turns this into the index at a coarser scale. */
static int finest_index(int64_t ns) {
    return (int)ceil(ldexp(log2((double)ns / NS_PER_S), FINEST_SCALE)) - 1;
}

/* Writes the counts of @all that are not in @sent. */
static void write_buckets(struct otlp_message *out, const struct histogram *all,
                          const struct histogram *sent) {
    int lowest = INT_MAX, highest = finest_index(MAX(all->max, 1)), shift = 0;
    for (uint32_t i = 0; i < all->length && lowest == INT_MAX; i++)
        if (all->counts[i] && bucket_value(all, i) > 0)
            lowest = finest_index(bucket_value(all, i));
    lowest = MIN(lowest, highest);
    while ((highest >> shift) - (lowest >> shift) >= MAX_BUCKETS)
        shift++;
    uint64_t counts[MAX_BUCKETS] = {0}, zeroes = 0;
    for (uint32_t i = 0; i < all->length; i++) {
        uint32_t in_sent = all->first + i - sent->first;
        uint64_t count = all->counts[i] - (in_sent < sent->length ? sent->counts[in_sent] : 0);
        if (count && bucket_value(all, i) > 0)
            counts[(finest_index(bucket_value(all, i)) >> shift) - (lowest >> shift)] += count;
        else
            zeroes += count;
    }
    otlp_sint32(out, 6, "scale", FINEST_SCALE - shift);
    otlp_fixed64(out, 7, "zeroCount", zeroes);
    size_t positive = otlp_open(out, 8, "positive");
    otlp_sint32(out, 1, "offset", lowest >> shift);
    otlp_uint64s(out, 2, "bucketCounts", counts,
                 (size_t)((highest >> shift) - (lowest >> shift)) + 1);
    otlp_close(out, positive);
}

/* Whether @all has each call of @sent. Damage to the store can take some away. */
static bool has_all_of(const struct histogram *all, const struct histogram *sent) {
    for (uint32_t i = 0; i < sent->length; i++) {
        uint32_t at = sent->first + i - all->first;
        if (sent->counts[i] > (at < all->length ? all->counts[at] : 0))
            return false;
    }
    return true;
}

static void write_point(struct otlp_source *source, const struct series *series,
                        const struct calls *all, int64_t start, int64_t time) {
    const struct calls *sent = &series->sent;
    uint64_t count = histogram_count(&all->durations) - histogram_count(&sent->durations);
    if (count == 0 || !has_all_of(&all->durations, &sent->durations))
        return;
    struct otlp_message *out = otlp_batch_add(source->batch, source->resource);
    size_t point = otlp_open(out, 1, NULL);
    otlp_open_list(out, "attributes");
    if (series->name)
        otlp_attribute(out, 1, "zone", CELL_STRING(series->name));
    else
        otlp_attribute(out, 1, "otel.metric.overflow", CELL_BOOL(true));
    otlp_close_list(out);
    otlp_fixed64(out, 2, "startTimeUnixNano", (uint64_t)start);
    otlp_fixed64(out, 3, "timeUnixNano", (uint64_t)time);
    otlp_fixed64(out, 4, "count", count);
    otlp_double(out, 5, "sum", (double)MAX(all->total - sent->total, 0) / NS_PER_S);
    write_buckets(out, &all->durations, &sent->durations);
    /* Extremes cannot be subtracted. */
    if (histogram_is_empty(&sent->durations)) {
        otlp_double(out, 12, "min", (double)all->durations.min / NS_PER_S);
        otlp_double(out, 13, "max", (double)all->durations.max / NS_PER_S);
    }
    otlp_close(out, point);
}

/* The points at the window's end. A receiver needs their times to rise. */
static void write_points(struct otlp_histograms *histograms, struct otlp_source *source,
                         const struct shipped_window *window, bool is_quiet) {
    if (window->last < histograms->last_chunk ||
        (window->last == histograms->last_chunk && window->end <= histograms->last_time))
        return;
    bool is_delta = source->batch->is_delta;
    int64_t time = MAX(otlp_source_date(source, window->end), histograms->last_point + 1);
    int64_t start = MAX(histograms->start, is_delta ? histograms->last_point : 0);
    POINTERS_FOR_EACH(struct series, series, histograms->all) {
        struct calls all = {0};
        calls_add(&all, &series->closed);
        calls_add(&all, &series->open);
        if (!is_quiet)
            write_point(source, series, &all, MIN(start, time), time);
        calls_clear(&series->sent);
        if (is_delta)
            calls_add(&series->sent, &all);
        calls_clear(&all);
    }
    histograms->last_point = time;
    histograms->last_time = window->end;
    histograms->last_chunk = window->last;
}

/* A later start time tells a receiver that the sums begin again. */
static void start_again(struct otlp_histograms *histograms, int64_t time) {
    g_hash_table_remove_all(histograms->by_name);
    g_ptr_array_set_size(histograms->all, 0);
    histograms->overflow = NULL;
    histograms->start = time;
}

static void add_window(struct otlp_histograms *histograms, struct otlp_source *source,
                       const struct shipped_window *window, bool is_open, bool is_quiet) {
    struct process *process = source->process;
    if (window->start > process->until)
        return;
    /* A window that retention has merged may hold calls that are counted already. */
    bool is_lost = !is_open && (window->kept == KEPT_NOTHING || window->after < source->chunk);
    if ((is_lost || window->is_damaged) && window->end >= process->since && !is_quiet)
        otlp_source_log_gap(source, is_lost ? SHIPPING_FORGOTTEN : SHIPPING_DAMAGED, window->start,
                            window->end);
    if (is_lost || window->end < process->since) {
        if (!is_open)
            start_again(histograms, otlp_source_date(source, window->end));
        return;
    }
    add_summary(histograms, process, window->summary, is_open);
    write_points(histograms, source, window, is_quiet);
}

int otlp_histograms_export(struct otlp_histograms *histograms, struct otlp_source *source,
                           bool is_quiet, struct error *err) {
    struct process *process = source->process;
    if (shipping_newest_chunk(process) <= histograms->last_chunk &&
        process->end <= histograms->last_time)
        return 0;
    histograms->start = histograms->start ?: otlp_source_date(source, process->start);
    POINTERS_FOR_EACH(struct series, series, histograms->all)
        calls_clear(&series->open);
    /* A window that retention merged meanwhile may reach past the catalog. */
    while (source->chunk <= process->summarised_chunk) {
        bool is_open = source->chunk == process->summarised_chunk;
        CLEANUP(summary_free) struct summary *summary = summary_new();
        struct shipped_window window = {summary, .only_picked_threads = true,
                                        .start = process->end};
        if (is_open)
            shipping_add_open_window(process, false, &window);
        else
            shipping_read_closed_window(process, source->chunk, &window);
        TRY(catalog_check(process->catalog, err));
        window.last = is_open ? shipping_newest_chunk(process) : window.last;
        add_window(histograms, source, &window, is_open, is_quiet);
        source->chunk = is_open ? source->chunk : window.last;
        TRY(otlp_batch_send_if_full(source->batch, err));
        if (is_open)
            break;
    }
    return 0;
}
