/* The server's sums of profd_windows, as site_stats. */
#include "fleet/clickhouse/selection.h"

#include "fleet/clickhouse/row_binary.h"
#include "fleet/clickhouse/tables.h"
#include "query/questions/ranking.h"

struct total {
    struct ranked row;
    struct site site;
};

/* Texts are interned, so their addresses can be hashed and compared. */
static guint total_hash(gconstpointer data) {
    const struct total *total = data;
    return (g_direct_hash(total->site.name) * 31 + g_direct_hash(total->row.group[0].text)) * 31 +
           total->site.line;
}

static gboolean total_equal(gconstpointer left, gconstpointer right) {
    const struct total *a = left, *b = right;
    return a->site.name == b->site.name && a->site.file == b->site.file &&
           a->site.line == b->site.line && a->row.group[0].text == b->row.group[0].text;
}

GHashTable *fleet_totals_new(void) {
    return g_hash_table_new_full(total_hash, total_equal, NULL, ranked_free);
}

#define SELECT_SUM(sum, name) ", sum(" name ")"
#define SELECT_HISTOGRAM(prefix)                                                                   \
    ", minIf(" prefix "min_ns, notEmpty(" prefix "bucket_ns)), max(" prefix "max_ns),"             \
    " sumMap(" prefix "bucket_ns, " prefix "bucket_calls)"

static void read_histogram(struct reader *rows, struct histogram *histogram) {
    int64_t min = row_integer(rows, 8), max = row_integer(rows, 8);
    uint64_t length = reader_at_most(rows, reader_left(rows) / 8);
    struct reader buckets = reader_take(rows, 8 * length);
    rows->broken |= reader_unsigned(rows) != length || min < 0 || max < min;
    if (rows->broken || length == 0)
        return;
    histogram_widen(histogram, min);
    histogram_widen(histogram, max);
    while (reader_left(&buckets)) {
        int64_t value = row_integer(&buckets, 8);
        histogram->counts[histogram_bucket(CLAMP(value, min, max)) - histogram->first] +=
            (uint64_t)row_integer(rows, 8);
    }
}

static void read_row(GHashTable *table, struct reader *rows,
                     const struct fleet_totals_request *request, GStringChunk *texts) {
    struct total *total = g_new0(struct total, 1), *known;
    total->row.site = &total->site;
    total->row.group[0] = CELL_STRING(row_string(rows, texts));
    total->site.name = row_string(rows, texts);
    total->site.file = row_string(rows, texts);
    total->site.line = (uint32_t)row_integer(rows, 4);
    total->site.function = total->site.unit = "";
    struct site_stats *stats = &total->row.stats;
    if (request->with_sums) {
        total->site.category = row_string(rows, texts);
        int64_t zone_cost = row_integer(rows, 8);
        total->row.zone_cost = MAX(zone_cost, 0);
        total->row.source = row_integer(rows, 1) ? SOURCE_DROPPED : SOURCE_TRACED;
#define READ_SUM(sum, name) stats->sums[sum] = row_integer(rows, 8);
        STAT_COLUMNS(READ_SUM)
    } else if ((known = g_hash_table_lookup(table, total))) {
        stats = &known->row.stats;
    }
    if (request->with_histograms) {
        read_histogram(rows, &stats->finished);
        read_histogram(rows, &stats->unfinished);
    }
    if (request->with_sums)
        g_hash_table_add(table, total);
    else
        ranked_free(total);
}

int fleet_totals_read(GHashTable *rows, struct fleet_selection *selection,
                      const struct fleet_totals_request *request, struct error *err) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT %s AS grouped, name, file, line%s%s FROM profd_windows FINAL WHERE %s AND %s%s%s"
        " GROUP BY grouped, name, file, line",
        request->group ? request->group : "''",
        request->with_sums ? ", max(category), max(zone_cost_ns), max(zone_cost_ns = " G_STRINGIFY(
                                 WINDOW_DROPPED) ")" STAT_COLUMNS(SELECT_SUM)
                           : "",
        request->with_histograms ? SELECT_HISTOGRAM("") SELECT_HISTOGRAM("unfinished_") : "",
        selection->of_processes->str, selection->of_windows->str, request->condition ? " AND " : "",
        request->condition ? request->condition : "");
    struct reader answer;
    TRY(clickhouse_select(selection->server, sql, selection->sets, &answer, err));
    while (row_follows(&answer))
        read_row(rows, &answer, request, selection->texts);
    return clickhouse_check_rows(selection->server, &answer, err);
}
