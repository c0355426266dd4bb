#include "diff/traffic.h"

#include "base/text.h"
#include "query/answers.h"
#include "query/warnings.h"
#include "store/read/periods.h"
#include "store/read/untraced.h"

enum { PARTS = 10 };

struct traffic {
    struct side *side;
    unsigned repeat;
    int64_t coarsest;
};

static void add_calls(void *data, struct process *process, const struct site_stats *stats) {
    struct traffic *traffic = data;
    struct side_figures figures = {stats->sums[STAT_COUNT], site_stats_total(stats),
                                   stats->sums[STAT_SELF], stats->finished};
    if (figures.count <= 0)
        return;
    struct side *side = traffic->side;
    struct side_zone *zone =
        side_add(side, traffic->repeat, process_site(process, stats->site), &figures);
    zone->is_control = !process_picks_site(process, stats->site);
    if (untraced_cause(process, stats->site))
        zone->source = SOURCE_DROPPED;
    side->zone_cost = MAX(side->zone_cost, process->zone_cost);
}

/* A part without calls is no repeat. */
static void end_part(void *data, const struct period *period) {
    struct traffic *traffic = data;
    traffic->repeat = traffic->side->n_repeats;
    traffic->coarsest = MAX(traffic->coarsest, period->coarsest);
}

int traffic_read(struct side *side, struct database *database, const struct filter *filter,
                 struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, filter, err));
    catalog->status.interrupted = side->interrupted;
    catalog->status.interrupted_data = side->interrupted_data;
    side->per_call = true;
    struct traffic traffic = {side};
    struct time_range span = periods_span(catalog);
    struct periods parts = {span.start, (span.end - span.start) / PARTS + 1};
    bool has_gap =
        periods_read(catalog, parts, &(struct period_visitor){add_calls, end_part, &traffic});

    CLEANUP(table_free) struct table *warnings = table_new(NULL);
    /* Neighbouring parts that share a summary look more alike than they were. */
    if (traffic.coarsest)
        table_note_at(warnings, traffic.coarsest > parts.length / 4 ? NOTE_INEXACT : NOTE_INFO,
                      NOTE_ESTIMATED,
                      "its single calls are not all stored, so it rests on summaries of up to %s.",
                      text_duration(traffic.coarsest).text);
    if (side->zones->len == 0)
        warnings_explain_nothing(catalog, warnings, "ended zones", HOW_TO_RECORD_ZONES);
    warnings_of_periods(catalog, has_gap, warnings);
    warnings_add(catalog, warning_rules_of(&question_query), warnings);
    side_take_warnings(side, warnings);
    return catalog_check(catalog, err);
}
