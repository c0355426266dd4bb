#include "fleet/clickhouse/fleet.h"

#include "base/map.h"
#include "base/text.h"
#include "fleet/clickhouse/selection.h"
#include "query/questions/ranking.h"

#include <errno.h>

/* More hosts than this are compared in groups, which bounds the histograms that come back. */
#define MAX_REPEATS 32

#define NOTHING_SHIPPED "`profctl export --format clickhouse` ships a machine's runs."

struct fleet_grouping {
    const char *expression; /* NULL for none */
    struct column column;
};

static int group_by_label(struct fleet_grouping *out, struct fleet_selection *selection,
                          const char *key, struct error *err) {
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    TRY(fleet_selection_list(selection, FLEET_EACH_LABEL, pairs, err));
    g_autofree char *start = g_strconcat(key, "=", NULL);
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    g_autoptr(GString) keys = g_string_new(NULL);
    const char *previous = "";
    POINTERS_FOR_EACH(char, pair, pairs) {
        size_t length = strcspn(pair, "=");
        if (length && strncmp(pair, previous, length + 1) != 0)
            g_string_append_printf(keys, " %.*s", (int)length, pair);
        if (g_str_has_prefix(previous = pair, start))
            g_ptr_array_add(matches, pair);
    }
    if (pairs->len && !matches->len)
        return error_set(err, -EINVAL,
                         "with --clickhouse, --by takes zone, host, process, label or a label's "
                         "key; not '%s'. The keys are:%s",
                         key, keys->len ? keys->str : " none");
    if (matches->len)
        clickhouse_add_set(selection->sets, "grouped_labels", matches);
    *out = (struct fleet_grouping){
        matches->len ? "arrayFirst(pair -> pair IN grouped_labels, splitByChar(',', labels))"
                     : NULL,
        {"labels", "LABEL"}};
    return 0;
}

static int find_grouping(struct fleet_grouping *out, struct fleet_selection *selection,
                         const char *by, struct error *err) {
    static const struct {
        const char *by;
        struct fleet_grouping grouping;
    } plain[] = {
        {"zone"},
        {"host", {"host", {"host", "HOST"}}},
        {"process", {"program", {"process", "PROCESS"}}},
        {"label", {"labels", {"labels", "LABELS"}}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        if (!by || strcmp(by, plain[i].by) == 0)
            return *out = plain[i].grouping, 0;
    return group_by_label(out, selection,
                          by + (g_str_has_prefix(by, "label:") ? strlen("label:") : 0), err);
}

/* Merging histograms is most of the server's work, so it is done only for the rows to be shown. */
static int read_histograms_of(GHashTable *rows, GPtrArray *sorted, int64_t limit,
                              struct fleet_selection *selection, const char *group,
                              struct error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (guint i = 0; i < sorted->len && i < limit; i++) {
        const struct ranked *row = sorted->pdata[i];
        g_ptr_array_add(names, (void *)row->site->name);
        g_ptr_array_add(groups, (void *)row->group[0].text);
    }
    if (names->len == 0)
        return 0;
    clickhouse_add_set(selection->sets, "shown_names", names);
    clickhouse_add_set(selection->sets, "shown_groups", groups);
    struct fleet_totals_request request = {
        group, group ? "name IN shown_names AND grouped IN shown_groups" : "name IN shown_names",
        .with_histograms = true};
    return fleet_totals_read(rows, selection, &request, err);
}

static void add_title(struct table *table, const struct fleet_coverage *coverage, GPtrArray *rows) {
    int64_t zones = 0;
    POINTERS_FOR_EACH(const struct ranked, row, rows)
        zones += site_stats_count(&row->stats);
    table_set_title(
        table, "%s %s; %s %s; %s %s; %s lost", text_count(coverage->hosts).text,
        text_plural(coverage->hosts, "host", "hosts"), text_count(coverage->processes).text,
        text_plural(coverage->processes, "process", "processes"), text_count(zones).text,
        text_plural(zones, "zone", "zones"), text_count(coverage->lost).text);
    table_set_field(table, "hosts", CELL_INT(coverage->hosts));
    table_set_field(table, "processes", CELL_INT(coverage->processes));
    table_set_field(table, "lost", CELL_INT(coverage->lost));
    table_set_field(table, "exact", CELL_BOOL(coverage->inexact_reasons->len == 0));
}

static const char *why_nothing(const struct fleet_selection *selection,
                               const struct fleet_coverage *coverage) {
    return selection->mismatch ? selection->mismatch
           : selection->since || selection->until < UINT32_MAX
               ? "No summary that matches ends in this range of time."
           : coverage->processes ? "The processes that were shipped have no zones."
                                 : "No process that matches has been shipped. " NOTHING_SHIPPED;
}

static int rank(const struct fleet_filter *fleet, const struct question *question,
                struct table *table, struct error *err) {
    int key;
    TRY(key = ranking_sort_key(question, err));
    CLEANUP(fleet_selection_free) struct fleet_selection *selection = NULL;
    TRY(fleet_selection_new(&selection, fleet, &question->filter, err));
    struct fleet_grouping grouping;
    TRY(find_grouping(&grouping, selection, question->by, err));
    CLEANUP(fleet_coverage_clear) struct fleet_coverage coverage = {0};
    TRY(fleet_coverage_read(&coverage, selection, err));
    bool all_histograms = !question->top || (key != BY_SELF && key != BY_TOTAL && key != BY_COUNT);
    g_autoptr(GHashTable) rows = fleet_totals_new();
    TRY(fleet_totals_read(
        rows, selection,
        &(struct fleet_totals_request){grouping.expression, NULL, true, all_histograms}, err));
    g_autoptr(GPtrArray) sorted = ranking_sort(rows, key, question_limit(question));
    if (!all_histograms)
        TRY(read_histograms_of(rows, sorted, question->top, selection, grouping.expression, err));

    add_title(table, &coverage, sorted);
    ranking_add_columns(table, key);
    if (grouping.column.key)
        table_add_columns(table, &grouping.column, 1);
    ranking_add_rows(table, sorted, question_limit(question));
    if (sorted->len == 0)
        table_note(table, NOTE_EMPTY, "%s", why_nothing(selection, &coverage));
    POINTERS_FOR_EACH(const char, doubt, coverage.inexact_reasons)
        table_note_inexact(table, NOTE_DETAIL, "%s", doubt);
    POINTERS_FOR_EACH(const char, note, coverage.notes)
        table_note(table, NOTE_DETAIL, "%s", note);
    return 0;
}

static int explain_missing_table(int result, struct error *err) {
    if (result != -ENOENT)
        return result;
    struct error cause = *err;
    return error_set(err, result, "nothing has been shipped there, or a shard lacks the tables: %s",
                     cause.text);
}

int fleet_rank(const struct fleet_filter *fleet, const struct question *question,
               struct table *table, struct error *err) {
    if (question->every_ns)
        return error_set(err, -EINVAL, "--every reads one store, so --clickhouse does not take it");
    return explain_missing_table(rank(fleet, question, table, err), err);
}

static void fill_side(struct side *side, GPtrArray *rows) {
    g_autoptr(GHashTable) repeats = g_hash_table_new(NULL, NULL);
    POINTERS_FOR_EACH(const struct ranked, row, rows) {
        void *group = (void *)row->group[0].text;
        if (!g_hash_table_contains(repeats, group))
            g_hash_table_insert(repeats, group, GUINT_TO_POINTER(g_hash_table_size(repeats)));
        const struct site_stats *stats = &row->stats;
        struct side_zone *zone =
            side_add(side, GPOINTER_TO_UINT(g_hash_table_lookup(repeats, group)), row->site,
                     &(struct side_figures){site_stats_count(stats), site_stats_total(stats),
                                            stats->sums[STAT_SELF], stats->finished});
        zone->source = MAX(zone->source, row->source);
        side->zone_cost = MAX(side->zone_cost, row->zone_cost);
    }
}

static int read_side(struct side *side, const struct fleet_filter *fleet,
                     const struct filter *filter, struct error *err) {
    CLEANUP(fleet_selection_free) struct fleet_selection *selection = NULL;
    TRY(fleet_selection_new(&selection, fleet, filter, err));
    CLEANUP(fleet_coverage_clear) struct fleet_coverage coverage = {0};
    TRY(fleet_coverage_read(&coverage, selection, err));
    const char *group = coverage.hosts <= MAX_REPEATS
                            ? "host"
                            : "toString(cityHash64(host) % " G_STRINGIFY(MAX_REPEATS) ")";
    g_autoptr(GHashTable) rows = fleet_totals_new();
    TRY(fleet_totals_read(rows, selection, &(struct fleet_totals_request){group, NULL, true, true},
                          err));
    g_autoptr(GPtrArray) sorted = ranking_sort(rows, BY_SELF, INT64_MAX);
    fill_side(side, sorted);
    side->per_call = side->is_fleet = true;
    side->lost = coverage.lost;
    if (sorted->len == 0) {
        side_doubt(side, NOTE_EMPTY, "it has no zones.");
        side_note(side, NOTE_EMPTY, why_nothing(selection, &coverage));
    }
    POINTERS_FOR_EACH(const char, doubt, coverage.inexact_reasons)
        side_doubt(side, NOTE_DETAIL, doubt);
    POINTERS_FOR_EACH(const char, note, coverage.notes)
        side_note(side, NOTE_DETAIL, note);
    return 0;
}

int fleet_read_side(struct side *side, const char *url, const struct filter *filter,
                    struct error *err) {
    return explain_missing_table(read_side(side, &(struct fleet_filter){url}, filter, err), err);
}
