#include "query/values/ranking_by_value.h"

#include "base/map.h"
#include "base/text.h"
#include "query/global_sites.h"
#include "query/values/value_groups.h"
#include "query/warnings.h"
#include "store/where/conditions.h"

enum { MOST_VALUES = 10000 };

struct value_ranking {
    struct catalog *catalog;
    struct global_sites *places;
    GHashTable *rows;       /* by value and place */
    GHashTable *have_own;   /* the places of which any call has the attribute itself */
    GHashTable *inheriting; /* by process and site */
    int64_t n_calls, n_with_value;
};

static uint32_t place_of(struct value_ranking *ranking, struct process *process, uint32_t site) {
    return global_sites_number(ranking->places, process_site(process, site));
}

/* Frees @summaries. Returns how many calls they have. */
static int64_t add_rows(struct value_ranking *ranking, const struct value_groups *groups,
                        GPtrArray *summaries) {
    int64_t calls = 0;
    for (guint i = 0; i < summaries->len; i++) {
        struct process *process = ranking->catalog->processes->pdata[i];
        MAP_FOR_EACH(struct site_stats, stats,
                     ((struct summary *)summaries->pdata[i])->site_stats) {
            uint32_t place = place_of(ranking, process, stats->site);
            struct ranked *row =
                map_ensure(ranking->rows, map_pair(stats->track, place), sizeof(*row));
            row->site = process_site(process, stats->site);
            row->group[0] = value_groups_value(groups, stats->track);
            calls += stats->sums[STAT_COUNT];
            ranked_take_stats(row, process, stats);
        }
    }
    g_ptr_array_unref(summaries);
    return calls;
}

/* Counts the calls of the zones that have the attribute. If the user has named zones, the others
 * among those are to take it from the calls around them. */
static void sort_out_zones(struct value_ranking *ranking, const struct value_groups *own) {
    const struct filter *filter = &ranking->catalog->filter;
    g_autoptr(GPtrArray) summaries = g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
    POINTERS_FOR_EACH(struct process, process, ranking->catalog->processes) {
        struct summary *summary = totals_read(process, 0).summary;
        g_ptr_array_add(summaries, summary);
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
            int64_t count = value_groups_count_own(own, process, stats->site);
            ranking->n_with_value += count;
            if (count)
                g_hash_table_add(ranking->have_own,
                                 GUINT_TO_POINTER(place_of(ranking, process, stats->site)));
        }
    }
    for (guint i = 0; i < summaries->len; i++) {
        struct process *process = ranking->catalog->processes->pdata[i];
        const struct summary *summary = summaries->pdata[i];
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
            bool has_own = map_get(ranking->have_own, place_of(ranking, process, stats->site));
            bool inherits = !has_own && (filter->name || filter->category) &&
                            process_picks_site(process, stats->site);
            ranking->n_calls += has_own || inherits ? stats->sums[STAT_COUNT] : 0;
            if (inherits)
                map_set(ranking->inheriting, map_pair((uint32_t)process->id, stats->site), process);
        }
    }
}

static bool inherits(void *inheriting, struct process *process, uint32_t site, bool is_inside) {
    (void)is_inside;
    return map_get(inheriting, map_pair((uint32_t)process->id, site));
}

static enum value_weight weight_of(enum sort_key key) {
    return key == BY_SELF    ? WEIGH_SELF
           : key == BY_TOTAL ? WEIGH_TOTAL
           : key == BY_COUNT ? WEIGH_COUNT
                             : WEIGH_LONGEST;
}

int ranking_by_value(struct catalog *catalog, const struct question *question, const char *key,
                     struct table *table, struct error *err) {
    int sort;
    TRY(sort = ranking_sort_key(question, err));
    /* A request's own time says little. */
    sort = question->sort ? sort : BY_TOTAL;
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GHashTable) by_value = map_new(ranked_free);
    g_autoptr(GHashTable) have_own = map_new(NULL);
    g_autoptr(GHashTable) inheriting = map_new(NULL);
    struct value_ranking ranking = {catalog, places, by_value, have_own, inheriting};
    CLEANUP(value_groups_free)
    struct value_groups *own = value_groups_new(catalog, key, weight_of(sort), MOST_VALUES);
    CLEANUP(value_groups_free)
    struct value_groups *around = value_groups_new(
        catalog, key, sort == BY_SELF ? WEIGH_TOTAL : weight_of(sort), MOST_VALUES);
    add_rows(&ranking, own, value_groups_read_own(own));
    sort_out_zones(&ranking, own);
    bool has_inheriting = g_hash_table_size(inheriting) > 0;
    if (has_inheriting)
        ranking.n_with_value +=
            add_rows(&ranking, around, value_groups_read_inherited(around, inherits, inheriting));
    TRY(catalog_check(catalog, err));

    g_autoptr(GPtrArray) rows = ranking_sort(by_value, sort, question_limit(question));
    g_autofree char *valid_key = g_utf8_make_valid(key, -1);
    g_autofree char *title = g_utf8_strup(valid_key, -1);
    TABLE_COLUMNS(table, {"value_label", title, .style = STYLE_FOR_PEOPLE});
    ranking_add_columns(table, sort);
    TABLE_COLUMNS(table, {"value", .style = STYLE_LAST_KEY});
    ranking_add_rows(table, rows, question_limit(question));
    if (!has_inheriting || g_hash_table_size(have_own))
        value_groups_note(own, table);
    if (has_inheriting)
        value_groups_note(around, table);
    int64_t without = ranking.n_calls - ranking.n_with_value;
    if (rows->len && without > 0)
        note_set(table_note(table, NOTE_LEFT_OUT, "%s other %s of these zones %s no row.",
                            text_count(without).text, text_plural(without, "call", "calls"),
                            text_plural(without, "has", "have")),
                 "calls_without_row", without);
    if (rows->len == 0 && !table_has_note(table, NOTE_EMPTY))
        warnings_explain_nothing(catalog, table, "calls with that attribute", "");
    return 0;
}
