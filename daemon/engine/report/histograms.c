#include "report/histograms.h"

#include "base/map.h"
#include "query/global_sites.h"
#include "store/read/totals.h"
#include "table/table_json.h"

#include <math.h>

enum { MAX_BARS = 48 };

/* The least value in the same bucket: a bucket is known by a value's first seven bits. */
static int64_t bucket_start(int64_t value) {
    int shift = 57 - __builtin_clzll((uint64_t)value | 64);
    return value >> shift << shift;
}

/* Each bar is a whole number of buckets, and about the same width on a logarithmic axis. */
static int64_t bar_end(int64_t start, double ratio) {
    int64_t next_bucket = bucket_start(start + start / 64 + 1);
    double wanted = MIN(((double)start + 1) * ratio, 2.0 * TRACE_MAX_TIME);
    return MAX(next_bucket, bucket_start((int64_t)wanted));
}

static void add_bars(const struct histogram *histogram, GArray *edges, GArray *counts) {
    double ratio = pow(((double)histogram->max + 1) / ((double)histogram->min + 1), 1.0 / MAX_BARS);
    int64_t start = bucket_start(histogram->min);
    uint32_t last = histogram_bucket(histogram->max);
    g_array_append_val(edges, histogram->min);
    while (start <= MIN(histogram->max, TRACE_MAX_TIME)) {
        int64_t end = bar_end(start, ratio), edge = MIN(end, histogram->max + 1);
        uint64_t count = 0;
        for (uint32_t bucket = histogram_bucket(start);
             bucket < histogram_bucket(end) && bucket <= last; bucket++)
            count += histogram->counts[bucket - histogram->first];
        g_array_append_val(counts, count);
        g_array_append_val(edges, edge);
        start = end;
    }
}

static void write_list(yajl_gen json, const char *key, const GArray *numbers) {
    json_text(json, key);
    yajl_gen_array_open(json);
    ARRAY_FOR_EACH(const int64_t, number, numbers)
        yajl_gen_integer(json, *number);
    yajl_gen_array_close(json);
}

void histogram_to_json(const struct histogram *histogram, yajl_gen json) {
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool is_empty = histogram_is_empty(histogram);
    if (!is_empty)
        add_bars(histogram, edges, counts);
    yajl_gen_map_open(json);
    write_list(json, "edges", edges);
    write_list(json, "counts", counts);
    json_member(json, "p50", CELL_INT(is_empty ? 0 : histogram_percentile(histogram, 50)));
    json_member(json, "p99", CELL_INT(is_empty ? 0 : histogram_percentile(histogram, 99)));
    yajl_gen_map_close(json);
}

void histograms_read_picked(struct catalog *catalog, struct histogram *sum) {
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        CLEANUP(summary_free) struct summary *summary = totals_read(process, 0).summary;
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
            if (process_picks_site(process, stats->site))
                histogram_merge(sum, &stats->finished);
    }
}

void histograms_of_ranking(struct catalog *catalog, const struct table *ranking, yajl_gen json) {
    size_t n_rows = table_rows(ranking);
    g_autofree struct site *sites = g_new0(struct site, n_rows);
    g_autofree struct histogram *histograms = g_new0(struct histogram, n_rows);
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    /* The ranking's rows are distinct places, so these take the first numbers, in order. */
    for (size_t row = 0; row < n_rows; row++) {
        sites[row] = (struct site){.name = table_get(ranking, row, "name").text,
                                   .file = table_get(ranking, row, "file").text,
                                   .line = (uint32_t)table_get(ranking, row, "line").integer};
        global_sites_number(places, &sites[row]);
    }
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        CLEANUP(summary_free) struct summary *summary = totals_read(process, 0).summary;
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
            uint32_t place = global_sites_number(places, process_site(process, stats->site));
            if (place <= n_rows && process_picks_site(process, stats->site))
                histogram_merge(&histograms[place - 1], &stats->finished);
        }
    }
    yajl_gen_array_open(json);
    for (size_t row = 0; row < n_rows; row++) {
        if (table_get(ranking, row, "count").type == CELL_NULL)
            yajl_gen_null(json);
        else
            histogram_to_json(&histograms[row], json);
        histogram_clear(&histograms[row]);
    }
    yajl_gen_array_close(json);
}
