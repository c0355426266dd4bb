/* What profd_processes says about an answer: whom it covers, and what it lacks. */
#include "formats/clickhouse/survey.h"

#include "base/text.h"
#include "formats/clickhouse/marks.h"
#include "formats/clickhouse/row_binary.h"
#include "store/schema.h"
#include "trace/event.h"

#include <inttypes.h>

/* The processes that one condition holds for. */
struct finding {
    int64_t processes, hosts;
    const char *first_host;
};

enum { PICKED, UNFINISHED, TAKEN, BEHIND, SILENT, RESET, FINDINGS };

static char *census_query(const struct survey *survey) {
    g_autofree char *since = g_strdup_printf("toDateTime(%" PRId64 ")", survey->since);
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
                           since, survey->of_processes->str, since, since, survey->until);
    return g_string_free(sql, FALSE);
}

static struct finding read_finding(struct reader *rows, GStringChunk *texts) {
    struct finding finding;
    finding.processes = row_integer(rows, 8);
    finding.hosts = row_integer(rows, 8);
    finding.first_host = row_string(rows, texts);
    return finding;
}

/* Whatever zones are picked, since any of them may have been folded. */
static int find_folded(struct survey *survey, struct finding *out, struct error *err) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT uniqExact(store, process), uniqExact(host), min(host) FROM profd_windows WHERE %s"
        " AND name = '" SITE_FOLDED_NAME "' AND end_time >= toDateTime(%" PRId64 ")"
        " AND toUInt32(end_time) <= %" PRId64,
        survey->of_processes->str, survey->since, survey->until);
    struct reader rows;
    TRY(clickhouse_select(survey->server, sql, survey->sets, &rows, err));
    *out = row_follows(&rows) ? read_finding(&rows, survey->texts) : (struct finding){0};
    return clickhouse_check_rows(survey->server, &rows, err);
}

/* "@before 3 processes on web1 and 1 more host@after" */
static void tell(GPtrArray *sentences, const char *before, const struct finding *finding,
                 const char *after) {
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

int census_take(struct census *out, struct survey *survey, struct error *err) {
    struct finding folded;
    TRY(find_folded(survey, &folded, err));
    g_autofree char *sql = census_query(survey);
    struct reader rows;
    TRY(clickhouse_select(survey->server, sql, survey->sets, &rows, err));
    struct finding found[FINDINGS] = {0};
    /* Some versions give no row for an aggregate of none. */
    bool any = row_follows(&rows);
    for (int i = 0; any && i < FINDINGS; i++)
        found[i] = read_finding(&rows, survey->texts);
    *out = (struct census){found[PICKED].hosts, found[PICKED].processes,
                           any ? row_integer(&rows, 8) : 0, g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func(g_free)};
    if (out->lost)
        g_ptr_array_add(out->doubts,
                        g_strdup_printf("programs dropped %s %s; see `lost` in profd_processes.",
                                        text_count(out->lost).text,
                                        text_plural(out->lost, "zone", "zones")));
    tell(out->doubts, "the recording stopped early for", &found[UNFINISHED], ".");
    tell(out->doubts, "retention or damage took data of at least", &found[TAKEN],
         " before it was shipped.");
    tell(out->doubts, "names past their quota were folded into their sites for", &folded, ".");
    tell(out->doubts, "shipping has not caught up with", &found[BEHIND], ".");
    tell(out->notes, "For over five minutes nothing has been shipped of", &found[SILENT],
         ", last seen running.");
    tell(out->notes, "Zones from before a reset are counted too, for", &found[RESET], ".");
    return clickhouse_check_rows(survey->server, &rows, err);
}

void census_clear(struct census *census) {
    g_clear_pointer(&census->doubts, g_ptr_array_unref);
    g_clear_pointer(&census->notes, g_ptr_array_unref);
}
