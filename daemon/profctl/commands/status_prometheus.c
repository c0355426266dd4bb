#include "commands/status.h"

#include "cli/ask.h"

#include <errno.h>
#include <inttypes.h>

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

/* Prometheus needs a metric's samples to be together, so they are collected here as the rows
 * arrive. */
struct prometheus_sink {
    struct sink sink;
    GString *samples[G_N_ELEMENTS(process_metrics)];
};

static void add_label(GString *labels, const char *name, struct cell cell) {
    g_autoptr(GString) value = g_string_new(status_text(cell));
    if (cell.type == CELL_INTEGER)
        g_string_printf(value, "%" PRId64, cell.integer);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len ? "," : "", name, value->str);
}

static void add_sample(GString *samples, const struct prometheus_metric *metric, const char *labels,
                       struct cell cell) {
    if (cell.type == CELL_NULL && metric->conversion != IS_NULL)
        return;
    g_string_append_printf(samples, labels[0] ? "profd_%s{%s} " : "profd_%s%s ", metric->name,
                           labels);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (metric->conversion == NS_TO_SECONDS)
        g_string_append_printf(samples, "%s\n", render_real(digits, (double)cell.integer / 1e9));
    else
        g_string_append_printf(samples, "%" PRId64 "\n",
                               metric->conversion == IS_NULL ? cell.type == CELL_NULL
                                                             : cell.integer);
}

static void print_family(const struct prometheus_metric *metric, const GString *samples) {
    if (samples->len)
        printf("# HELP profd_%s %s\n# TYPE profd_%s %s\n%s", metric->name, metric->help,
               metric->name, g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge",
               samples->str);
}

static void print_alone(const struct prometheus_metric *metric, const char *labels,
                        struct cell cell) {
    g_autoptr(GString) samples = g_string_new(NULL);
    add_sample(samples, metric, labels, cell);
    print_family(metric, samples);
}

static void print_daemon(const struct table *table) {
    bool running = table_get_field(table, "running").integer;
    for (const struct prometheus_metric *metric = daemon_metrics;
         metric < daemon_metrics + G_N_ELEMENTS(daemon_metrics); metric++)
        if (running || metric->conversion != IS_NULL)
            print_alone(metric, "", table_get_field(table, metric->key));
    g_autoptr(GString) labels = g_string_new(NULL);
    for (const char *const *key = (const char *const[]){"version", "store", "clock", NULL}; *key;
         key++)
        add_label(labels, *key, table_get_field(table, *key));
    if (running)
        print_alone(
            &(struct prometheus_metric){NULL, "info", "The daemon's version, store and clock."},
            labels->str, CELL_INT(1));
}

static int take(struct sink *sink, const struct table *table, bool last) {
    GString **samples = ((struct prometheus_sink *)sink)->samples;
    for (size_t row = 0; row < table_rows(table); row++) {
        g_autoptr(GString) labels = g_string_new(NULL);
        for (const char *const *key =
                 (const char *const[]){"run", "process_key", "pid", "name", NULL};
             *key; key++)
            add_label(labels, *key, table_get(table, row, *key));
        for (size_t i = 0; i < G_N_ELEMENTS(process_metrics); i++)
            add_sample(samples[i], &process_metrics[i], labels->str,
                       table_get(table, row, process_metrics[i].key));
    }
    if (!last)
        return 0;
    print_daemon(table);
    for (size_t i = 0; i < G_N_ELEMENTS(process_metrics); i++)
        print_family(&process_metrics[i], samples[i]);
    return fflush(stdout) != 0 || ferror(stdout) ? -errno : 0;
}

struct sink *prometheus_sink_new(void) {
    struct prometheus_sink *prometheus = g_new(struct prometheus_sink, 1);
    prometheus->sink.take = take;
    for (size_t i = 0; i < G_N_ELEMENTS(process_metrics); i++)
        prometheus->samples[i] = g_string_new(NULL);
    return &prometheus->sink;
}

void prometheus_sink_free(struct sink *sink) {
    for (size_t i = 0; i < G_N_ELEMENTS(process_metrics); i++)
        g_string_free(((struct prometheus_sink *)sink)->samples[i], TRUE);
    g_free(sink);
}
