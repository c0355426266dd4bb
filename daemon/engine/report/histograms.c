#include "report/histograms.h"

#include "base/map.h"
#include "query/global_sites.h"
#include "store/read/totals.h"
#include "table/render.h"

#include <inttypes.h>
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

/* An edge, then the count from there to the next edge, and so on to the last edge. */
static void write_bars(const struct histogram *histogram, FILE *out) {
    double ratio = pow(((double)histogram->max + 1) / ((double)histogram->min + 1), 1.0 / MAX_BARS);
    int64_t start = bucket_start(histogram->min);
    uint32_t last = histogram_bucket(histogram->max);
    while (start <= MIN(histogram->max, TRACE_MAX_TIME)) {
        int64_t end = bar_end(start, ratio);
        uint64_t count = 0;
        for (uint32_t bucket = histogram_bucket(start);
             bucket < histogram_bucket(end) && bucket <= last; bucket++)
            count += histogram->counts[bucket - histogram->first];
        fprintf(out, "%" PRId64 " %" PRIu64 " ", MAX(start, histogram->min), count);
        start = end;
    }
    fprintf(out, "%" PRId64, MIN(start, histogram->max + 1));
}

static void write_figure(const char *name, bool has_calls, const struct histogram *histogram,
                         FILE *out) {
    fputs("<figure class=\"histogram\" hidden", out);
    if (!has_calls) {
        fputs(" data-uncounted=\"\"", out);
    } else if (!histogram_is_empty(histogram)) {
        fprintf(out, " data-p50=\"%" PRId64 "\" data-p99=\"%" PRId64 "\" data-bars=\"",
                histogram_percentile(histogram, 50), histogram_percentile(histogram, 99));
        write_bars(histogram, out);
        fputc('"', out);
    }
    render_element(out, "><figcaption><b>", name, "</b></figcaption></figure>\n");
}

void histograms_write(struct catalog *catalog, const struct table *ranking, FILE *out) {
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
    for (size_t row = 0; row < n_rows; row++) {
        write_figure(sites[row].name, table_get(ranking, row, "count").type != CELL_NULL,
                     &histograms[row], out);
        histogram_clear(&histograms[row]);
    }
}
