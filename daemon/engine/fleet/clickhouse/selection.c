#include "fleet/clickhouse/selection.h"

#include "base/map.h"
#include "fleet/clickhouse/row_binary.h"

#include "base/labels.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

void fleet_selection_free(struct fleet_selection *selection) {
    if (!selection)
        return;
    clickhouse_free(selection->server);
    g_array_unref(selection->sets);
    g_string_chunk_free(selection->texts);
    g_string_free(selection->of_processes, TRUE);
    g_string_free(selection->of_windows, TRUE);
    g_free(selection->mismatch);
    g_free(selection);
}

int fleet_selection_list(struct fleet_selection *selection, const char *expression,
                         GPtrArray *values, struct error *err) {
    g_autofree char *sql = g_strdup_printf(
        "SELECT DISTINCT %s AS listed FROM profd_processes WHERE %s ORDER BY listed", expression,
        selection->of_processes->str);
    return clickhouse_select_strings(selection->server, sql, selection->sets, values,
                                     selection->texts, err);
}

static int list_of_windows(struct fleet_selection *selection, const char *column, GPtrArray *values,
                           struct error *err) {
    g_autofree char *sql =
        g_strdup_printf("SELECT DISTINCT %s FROM profd_windows WHERE %s AND %s", column,
                        selection->of_processes->str, selection->of_windows->str);
    return clickhouse_select_strings(selection->server, sql, selection->sets, values,
                                     selection->texts, err);
}

static void narrow(struct fleet_selection *selection, GString *conditions, const char *column,
                   const char *set, const GPtrArray *values) {
    if (values->len)
        clickhouse_add_set(selection->sets, set, values);
    if (values->len)
        g_string_append_printf(conditions, " AND %s IN %s", column, set);
    else
        g_string_append(conditions, " AND store < 0");
}

struct pattern {
    const char *text, *column, *set, *thing;
    bool is_of_windows;
};

static int apply_pattern(struct fleet_selection *selection, const struct pattern *pattern,
                         struct error *err) {
    if (!pattern->text)
        return 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    TRY((pattern->is_of_windows ? list_of_windows
                                : fleet_selection_list)(selection, pattern->column, names, err));
    bool exact = g_ptr_array_find_with_equal_func(names, pattern->text, g_str_equal, NULL);
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    POINTERS_FOR_EACH(char, name, names)
        if ((exact ? strcmp(pattern->text, name) : fnmatch(pattern->text, name, 0)) == 0)
            g_ptr_array_add(matches, name);
    if (names->len && !matches->len && !selection->mismatch)
        selection->mismatch = g_strdup_printf("No %s matches '%s'.", pattern->thing, pattern->text);
    narrow(selection, pattern->is_of_windows ? selection->of_windows : selection->of_processes,
           pattern->column, pattern->set, matches);
    return 0;
}

static int apply_labels(struct fleet_selection *selection, const char *labels, struct error *err) {
    if (!labels)
        return 0;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    TRY(fleet_selection_list(selection, "labels", all, err));
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    POINTERS_FOR_EACH(char, each, all)
        if (labels_include(each, labels))
            g_ptr_array_add(matches, each);
    if (all->len && !matches->len && !selection->mismatch)
        selection->mismatch = g_strdup_printf(
            "No process has the %s %s; `query --by label` lists those that there are.",
            strchr(labels, ',') ? "labels" : "label", labels);
    narrow(selection, selection->of_processes, "labels", "picked_labels", matches);
    return 0;
}

static int check_filter(const struct filter *filter, struct error *err) {
    if (filter->run || filter->miss)
        return error_set(err, -EINVAL,
                         "each machine numbers its own %s, so --clickhouse takes no --%s; "
                         "use --host, --label or --since",
                         filter->run ? "runs" : "misses", filter->run ? "run" : "miss");
    if (filter->where)
        return error_set(err, -EINVAL,
                         "shipped summaries have no attributes, so --clickhouse takes no --where");
    if (filter->thread)
        return error_set(err, -EINVAL,
                         "shipped summaries add up the threads, so --clickhouse takes no --thread");
    if ((filter->since.set && !filter->since.from_end && !filter->since.is_clock &&
         filter->since.ns) ||
        (filter->until.set && !filter->until.from_end && !filter->until.is_clock))
        return error_set(err, -EINVAL,
                         "a fleet has no start, so with --clickhouse times count back from now, "
                         "as in --since -10m, or have a date");
    return 0;
}

static int64_t seconds_of(struct time_bound bound, int64_t now) {
    return row_seconds(bound.is_clock ? bound.ns : now - bound.ns);
}

static int apply_times(struct fleet_selection *selection, const struct filter *filter,
                       struct error *err) {
    int64_t skew = 0;
    if (filter->since.from_end || filter->until.from_end)
        TRY(clickhouse_clock_skew(selection->server, &skew, err));
    int64_t now = g_get_real_time() * 1000 + skew;
    bool has_since = filter->since.from_end || filter->since.is_clock;
    selection->since = has_since ? seconds_of(filter->since, now) : 0;
    selection->until = filter->until.set ? seconds_of(filter->until, now) : UINT32_MAX;
    if (has_since)
        g_string_append_printf(selection->of_windows, " AND end_time >= toDateTime(%" PRId64 ")",
                               selection->since);
    if (filter->until.set)
        g_string_append_printf(selection->of_windows, " AND end_time <= toDateTime(%" PRId64 ")",
                               selection->until);
    return 0;
}

static int apply_filters(struct fleet_selection *selection, const struct fleet_filter *fleet,
                         const struct filter *filter, struct error *err) {
    TRY(apply_times(selection, filter, err));
    guint64 pid;
    bool by_pid = filter->process &&
                  g_ascii_string_to_unsigned(filter->process, 10, 0, UINT32_MAX, &pid, NULL);
    if (by_pid)
        g_string_append_printf(selection->of_processes, " AND pid = %" PRIu64, pid);
    TRY(apply_labels(selection, filter->labels, err));
    const struct pattern patterns[] = {
        {fleet->host, "host", "picked_hosts", "host"},
        {by_pid ? NULL : filter->process, "program", "picked_programs", "process"},
        {filter->category, "category", "picked_categories", "category", true},
        {filter->name, "name", "picked_names", "zone", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        TRY(apply_pattern(selection, &patterns[i], err));
    return 0;
}

int fleet_selection_new(struct fleet_selection **out, const struct fleet_filter *fleet,
                        const struct filter *filter, struct error *err) {
    TRY(check_filter(filter, err));
    CLEANUP(fleet_selection_free)
    struct fleet_selection *selection = g_new(struct fleet_selection, 1);
    *selection = (struct fleet_selection){.sets = clickhouse_sets_new(),
                                          .texts = g_string_chunk_new(4096),
                                          .of_processes = g_string_new("process > 0"),
                                          .of_windows = g_string_new("version > 0")};
    TRY(clickhouse_new(&selection->server, fleet->url, err));
    TRY(apply_filters(selection, fleet, filter, err));
    *out = STEAL(selection);
    return 0;
}
