/* What profd_processes says about an answer: whom it covers, and what it lacks. */
#include "fleet/clickhouse/selection.h"

#include "base/text.h"
#include "fleet/clickhouse/checkpoints.h"
#include "fleet/clickhouse/row_binary.h"
#include "fleet/clickhouse/tables.h"
#include "store/db/schema.h"
#include "trace/event.h"

#include <inttypes.h>

/* The processes that one condition holds for. */
struct process_count {
    int64_t processes, hosts;
    const char *first_host;
};

enum { PICKED, UNFINISHED, TAKEN, BEHIND, SILENT, RESET, FINDINGS };

static char *coverage_query(const struct fleet_selection *selection) {
    g_autofree char *since = g_strdup_printf("toDateTime(%" PRId64 ")", selection->since);
    g_autofree char *taken = g_strdup_printf("taken > 0 AND taken_time >= %s", since);
    const char *const conditions[FINDINGS] = {
        [PICKED] = "state != '" PROCESS_REMOVED "' OR program != ''",
        [UNFINISHED] = "state IN ('" PROCESS_INCOMPLETE "', '" PROCESS_CUT_OFF "')",
        [TAKEN] = taken,
        [BEHIND] = "behind > 0",
        [SILENT] = "state = '" PROCESS_RUNNING "' AND shipped_time < now() - 300",
        [RESET] = "was_reset > 0",
    };
    GString *sql = g_string_new("SELECT ");
    for (int i = 0; i < FINDINGS; i++)
        g_string_append_printf(sql, "countIf(%s), uniqExactIf(host, %s), minIf(host, %s), ",
                               conditions[i], conditions[i], conditions[i]);
    g_string_append_printf(sql,
                           "sumIf(lost, lost_time >= %s) FROM profd_processes FINAL WHERE %s"
                           " AND (end_time >= %s OR state = '" PROCESS_RUNNING
                           "' AND shipped_time >= %s) AND toUInt32(start_time) <= %" PRId64,
                           since, selection->of_processes->str, since, since, selection->until);
    return g_string_free(sql, FALSE);
}

static struct process_count read_finding(struct reader *rows, GStringChunk *texts) {
    struct process_count finding;
    finding.processes = row_integer(rows, 8);
    finding.hosts = row_integer(rows, 8);
    finding.first_host = row_string(rows, texts);
    return finding;
}

/* Finds the processes that have a row of profd_windows for which @condition holds. */
static int find_by_window(struct fleet_selection *selection, const char *condition,
                          struct process_count *out, struct error *err) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT uniqExact(store, process), uniqExact(host), min(host) FROM profd_windows WHERE %s"
        " AND %s AND end_time >= toDateTime(%" PRId64 ") AND toUInt32(end_time) <= %" PRId64,
        selection->of_processes->str, condition, selection->since, selection->until);
    struct reader rows;
    TRY(clickhouse_select(selection->server, sql, selection->sets, &rows, err));
    *out = row_follows(&rows) ? read_finding(&rows, selection->texts) : (struct process_count){0};
    return clickhouse_check_rows(selection->server, &rows, err);
}

/* "@before 3 processes on web1 and 1 more host@after" */
static void add_sentence(GPtrArray *sentences, const char *before,
                         const struct process_count *finding, const char *after) {
    if (!finding->processes)
        return;
    g_autofree char *more = g_strdup_printf(" and %s more %s", text_count(finding->hosts - 1).text,
                                            text_plural(finding->hosts - 1, "host", "hosts"));
    g_ptr_array_add(sentences,
                    g_strdup_printf("%s %s %s on %s%s%s", before,
                                    text_count(finding->processes).text,
                                    text_plural(finding->processes, "process", "processes"),
                                    finding->first_host, finding->hosts > 1 ? more : "", after));
}

int fleet_coverage_read(struct fleet_coverage *out, struct fleet_selection *selection,
                        struct error *err) {
    struct process_count folded, switched;
    /* The zone filters do not apply to this one, since any zone may be among those folded. */
    TRY(find_by_window(selection, "name = '" SITE_FOLDED_NAME "'", &folded, err));
    g_autofree char *is_switched_off = g_strdup_printf(
        "zone_cost_ns = %d AND %s", WINDOW_SWITCHED_OFF, selection->of_windows->str);
    TRY(find_by_window(selection, is_switched_off, &switched, err));
    g_autofree char *sql = coverage_query(selection);
    struct reader rows;
    TRY(clickhouse_select(selection->server, sql, selection->sets, &rows, err));
    struct process_count found[FINDINGS] = {0};
    /* Some versions give no row for an aggregate of none. */
    bool any = row_follows(&rows);
    for (int i = 0; any && i < FINDINGS; i++)
        found[i] = read_finding(&rows, selection->texts);
    *out = (struct fleet_coverage){
        found[PICKED].hosts, found[PICKED].processes, any ? row_integer(&rows, 8) : 0,
        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)};
    if (out->lost)
        g_ptr_array_add(out->inexact_reasons,
                        g_strdup_printf("programs dropped %s %s; see `lost` in profd_processes.",
                                        text_count(out->lost).text,
                                        text_plural(out->lost, "zone", "zones")));
    add_sentence(out->inexact_reasons, "the recording stopped early for", &found[UNFINISHED], ".");
    add_sentence(out->inexact_reasons, "retention or damage took data of at least", &found[TAKEN],
                 " before it was shipped.");
    add_sentence(out->inexact_reasons, "names past their quota were folded into their sites for",
                 &folded, ".");
    add_sentence(out->inexact_reasons, "zones were switched off for part of the time in", &switched,
                 ".");
    add_sentence(out->inexact_reasons, "shipping has not caught up with", &found[BEHIND], ".");
    add_sentence(out->notes, "For over five minutes nothing has been shipped of", &found[SILENT],
                 ", last seen running.");
    add_sentence(out->notes, "Zones from before a reset are counted too, for", &found[RESET], ".");
    return clickhouse_check_rows(selection->server, &rows, err);
}

void fleet_coverage_clear(struct fleet_coverage *coverage) {
    g_clear_pointer(&coverage->inexact_reasons, g_ptr_array_unref);
    g_clear_pointer(&coverage->notes, g_ptr_array_unref);
}
