/* The metrics that come from the daemon's status. */
#include "metrics/prometheus.h"

enum conversion { AS_IT_IS, NS_TO_SECONDS, IS_NULL };

struct prometheus_metric {
    const char *key, *name, *help;
    enum conversion conversion;
};

static const struct prometheus_metric daemon_metrics[] = {
    {"running", "up", "Whether the daemon answered."},
    {"uptime_ns", "uptime_seconds", "Time since the daemon started.", NS_TO_SECONDS},
    {"processes", "processes", "Processes that are recording."},
    {"zones_total", "zones_total", "Zones stored since the daemon started."},
    {"lost_total", "lost_events_total", "Events that programs dropped since the daemon started."},
    {"refused", "refused_total", "Connections refused since the daemon started."},
    {"runs", "runs", "Runs in the store."},
    {"store_bytes", "store_bytes", "Size of the store, with its write-ahead log."},
    {"pinned_bytes", "store_pinned_bytes", "About how much of the store pinned runs take."},
    {"max_size_bytes", "store_max_bytes", "The cap on the store's size."},
    {"max_age_ns", "store_max_age_seconds", "The cap on the age of what is stored.", NS_TO_SECONDS},
    {"store_error", "store_writable", "Whether the last commit succeeded.", IS_NULL},
    {"stores_lost", "stores_lost_total", "Stores deleted, replaced or damaged under the daemon."},
    {"config_error", "config_last_reload_successful", "Whether the settings are the file's.",
     IS_NULL},
};

static const struct prometheus_metric process_metrics[] = {
    {"threads", "process_threads", "Threads that are recording."},
    {"zones", "process_zones_total", "Zones that the process has stored."},
    {"lost", "process_lost_events_total", "Events that the process has dropped."},
    {"names_folded", "process_names_folded_total", "Names that were past the quota."},
    {"ring_bytes", "process_ring_peak_bytes", "The most that waited in its rings in 10 seconds."},
    {"ring_capacity_bytes", "process_ring_capacity_bytes", "The most that its rings can hold."},
};

static void add_alone(GString *out, const char *name, const char *help, const char *labels,
                      struct cell value) {
    prometheus_head(out, name, help);
    prometheus_sample(out, name, labels, value);
}

static double fullest_ring(const struct table *status) {
    double fullest = 0;
    for (size_t row = 0; row < table_rows(status); row++) {
        int64_t capacity = table_get(status, row, "ring_capacity_bytes").integer;
        double fill =
            (double)table_get(status, row, "ring_bytes").integer / (double)MAX(capacity, 1);
        fullest = MAX(fullest, fill);
    }
    return fullest;
}

void prometheus_add_daemon(GString *out, const struct table *status) {
    bool running = table_get_field(status, "running").integer;
    for (const struct prometheus_metric *metric = daemon_metrics;
         metric < daemon_metrics + G_N_ELEMENTS(daemon_metrics); metric++) {
        struct cell cell = table_get_field(status, metric->key);
        if (metric->conversion == IS_NULL ? !running : cell.type == CELL_NULL)
            continue;
        add_alone(out, metric->name, metric->help, "",
                  metric->conversion == IS_NULL         ? CELL_BOOL(cell.type == CELL_NULL)
                  : metric->conversion == NS_TO_SECONDS ? CELL_DOUBLE((double)cell.integer / 1e9)
                                                        : cell);
    }
    if (!running)
        return;
    add_alone(out, "ring_peak_ratio", "How full the fullest program's rings were in 10 seconds.",
              "", CELL_DOUBLE(fullest_ring(status)));
    g_autoptr(GString) labels = g_string_new(NULL);
    for (const char *const *key = (const char *const[]){"version", "store", "clock", NULL}; *key;
         key++)
        prometheus_label(labels, *key, table_get_field(status, *key));
    add_alone(out, "info", "The daemon's version, store and clock.", labels->str, CELL_INT(1));
}

void prometheus_add_processes(GString *out, const struct table *status) {
    for (const struct prometheus_metric *metric = process_metrics;
         metric < process_metrics + G_N_ELEMENTS(process_metrics); metric++) {
        if (table_rows(status) == 0 || table_find_column(status, metric->key) < 0)
            continue;
        prometheus_head(out, metric->name, metric->help);
        for (size_t row = 0; row < table_rows(status); row++) {
            g_autoptr(GString) labels = g_string_new(NULL);
            for (const char *const *key =
                     (const char *const[]){"run", "process_key", "pid", "name", NULL};
                 *key; key++)
                prometheus_label(labels, *key, table_get(status, row, *key));
            prometheus_sample(out, metric->name, labels->str, table_get(status, row, metric->key));
        }
    }
}
