/* The metrics that the store keeps, and so outlast the daemon: zones' histograms, and watches. */
#include "metrics/prometheus.h"

#include "base/map.h"
#include "store/retention/watches.h"
#include "store/write/zone_series.h"

#include <inttypes.h>

static void add_histogram(GString *out, const struct zone_series *series, char **bound_labels) {
    g_autoptr(GString) labels = g_string_new(NULL);
    prometheus_label(labels, "program", CELL_STRING(series->program));
    if (series->service[0])
        prometheus_label(labels, "service", CELL_STRING(series->service));
    if (series->uid >= 0)
        prometheus_label(labels, "uid", CELL_INT(series->uid));
    prometheus_label(labels, "zone", CELL_STRING(series->zone));
    size_t length = labels->len;
    uint64_t count = 0;
    for (int i = 0; i <= ZONE_SERIES_BOUNDS; i++) {
        count += series->counts[i];
        g_string_append(labels, bound_labels[i]);
        prometheus_sample(out, "zone_duration_seconds_bucket", labels->str, CELL_INT(count));
        g_string_truncate(labels, length);
    }
    prometheus_sample(out, "zone_duration_seconds_sum", labels->str,
                      CELL_DOUBLE((double)series->sum_ns / 1e9));
    prometheus_sample(out, "zone_duration_seconds_count", labels->str, CELL_INT(count));
}

void prometheus_add_zones(GString *out, struct database *database) {
    g_auto(GStrv) bound_labels = g_new0(char *, ZONE_SERIES_BOUNDS + 2);
    for (int i = 0; i < ZONE_SERIES_BOUNDS; i++)
        bound_labels[i] =
            g_strdup_printf(",le=\"%" PRId64 ".%09" PRId64 "\"", zone_series_bound(i) / 1000000000,
                            zone_series_bound(i) % 1000000000);
    bound_labels[ZONE_SERIES_BOUNDS] = g_strdup(",le=\"+Inf\"");
    g_autoptr(GPtrArray) all = zone_series_read(database);
    if (all->len > 0)
        prometheus_histogram_head(out, "zone_duration_seconds", "Zones and spans that have ended.");
    POINTERS_FOR_EACH(const struct zone_series, series, all)
        add_histogram(out, series, bound_labels);
}

static void add_watch_sample(GString *out, const char *name, const struct watch *watch,
                             struct cell value) {
    g_autoptr(GString) labels = g_string_new(NULL);
    prometheus_label(labels, "watch", CELL_INT(watch->id));
    prometheus_label(labels, "kind", CELL_STRING(watch->rule.of_frames ? "frames" : "zones"));
    prometheus_label(labels, "name", CELL_STRING(watch->rule.name));
    if (watch->rule.process[0])
        prometheus_label(labels, "process", CELL_STRING(watch->rule.process));
    prometheus_sample(out, name, labels->str, value);
}

void prometheus_add_watches(GString *out, struct database *database) {
    g_autoptr(GArray) watches = watches_load(database);
    if (watches->len == 0)
        return;
    prometheus_head(out, "watch_calls_total", "Zones or frames that the watch has judged.");
    ARRAY_FOR_EACH(const struct watch, watch, watches)
        add_watch_sample(out, "watch_calls_total", watch, CELL_INT(watch->seen));
    prometheus_head(out, "watch_misses_total", "Zones or frames that ran over the deadline.");
    ARRAY_FOR_EACH(const struct watch, watch, watches)
        add_watch_sample(out, "watch_misses_total", watch, CELL_INT(watch->missed));
    prometheus_head(out, "watch_deadline_seconds", "The watch's deadline.");
    ARRAY_FOR_EACH(const struct watch, watch, watches)
        add_watch_sample(out, "watch_deadline_seconds", watch,
                         CELL_DOUBLE((double)watch->rule.over / 1e9));
}
