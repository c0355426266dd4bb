/* The server's sums of profd_windows, as tallies. */
#include "formats/clickhouse/survey.h"

#include "formats/clickhouse/row_binary.h"
#include "formats/clickhouse/tables.h"
#include "query/ranking.h"

struct summed {
    struct ranked row;
    struct site site;
};

/* Texts are interned, so their addresses stand for them. */
static guint summed_hash(gconstpointer data) {
    const struct summed *summed = data;
    return (g_direct_hash(summed->site.name) * 31 + g_direct_hash(summed->row.group[0].text)) * 31 +
           summed->site.line;
}

static gboolean summed_equal(gconstpointer left, gconstpointer right) {
    const struct summed *a = left, *b = right;
    return a->site.name == b->site.name && a->site.file == b->site.file &&
           a->site.line == b->site.line && a->row.group[0].text == b->row.group[0].text;
}

GHashTable *sums_new(void) {
    return g_hash_table_new_full(summed_hash, summed_equal, NULL, ranked_free);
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

static void read_row(GHashTable *table, struct reader *rows, const struct sums_request *request,
                     GStringChunk *texts) {
    struct summed *summed = g_new0(struct summed, 1), *known;
    summed->row.site = &summed->site;
    summed->row.group[0] = CELL_STRING(row_string(rows, texts));
    summed->site.name = row_string(rows, texts);
    summed->site.file = row_string(rows, texts);
    summed->site.line = (uint32_t)row_integer(rows, 4);
    summed->site.function = summed->site.unit = "";
    struct tally *tally = &summed->row.tally;
    if (request->with_sums) {
        summed->site.category = row_string(rows, texts);
        summed->row.zone_cost = row_integer(rows, 8);
#define READ_SUM(sum, name) tally->sums[sum] = row_integer(rows, 8);
        TALLY_COLUMNS(READ_SUM)
    } else if ((known = g_hash_table_lookup(table, summed))) {
        tally = &known->row.tally;
    }
    if (request->with_histograms) {
        read_histogram(rows, &tally->finished);
        read_histogram(rows, &tally->unfinished);
    }
    if (request->with_sums)
        g_hash_table_add(table, summed);
    else
        ranked_free(summed);
}

int sums_read(GHashTable *rows, struct survey *survey, const struct sums_request *request,
              struct error *err) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT %s AS grouped, name, file, line%s%s FROM profd_windows FINAL WHERE %s AND %s%s%s"
        " GROUP BY grouped, name, file, line",
        request->group ? request->group : "''",
        request->with_sums ? ", max(category), max(zone_cost_ns)" TALLY_COLUMNS(SELECT_SUM) : "",
        request->with_histograms ? SELECT_HISTOGRAM("") SELECT_HISTOGRAM("unfinished_") : "",
        survey->of_processes->str, survey->of_windows->str, request->condition ? " AND " : "",
        request->condition ? request->condition : "");
    struct reader answer;
    TRY(clickhouse_select(survey->server, sql, survey->sets, &answer, err));
    while (row_follows(&answer))
        read_row(rows, &answer, request, survey->texts);
    return clickhouse_check_rows(survey->server, &answer, err);
}
