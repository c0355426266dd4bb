/* selection.h: the part of a fleet that the filters select, its coverage and its totals.
 *
 * A pattern is matched here, by the same rules as in a store, against the names that the server
 * has. The matching names go back to the server as a set, so no name is ever part of a
 * statement. */
#pragma once

#include "fleet/clickhouse/clickhouse.h"
#include "fleet/clickhouse/fleet.h"

struct fleet_selection {
    struct clickhouse *server;
    GArray *sets;
    GStringChunk *texts;
    /* SQL conditions. of_processes suits either table, and of_windows only profd_windows. */
    GString *of_processes, *of_windows;
    int64_t since, until; /* seconds since 1970 */
    char *mismatch;       /* a sentence on the first filter that matched nothing, or NULL */
};

int fleet_selection_new(struct fleet_selection **out, const struct fleet_filter *fleet,
                        const struct filter *filter, struct error *err);
void fleet_selection_free(struct fleet_selection *selection);
DEFINE_CLEANUP(struct fleet_selection *, fleet_selection_free)

/* The values that @expression, of a process's columns, has among the picked processes. */
int fleet_selection_list(struct fleet_selection *selection, const char *expression,
                         GPtrArray *values, struct error *err);
#define FLEET_EACH_LABEL "arrayJoin(splitByChar(',', labels))"

/* How many hosts and processes an answer covers, and what is missing of them. */
struct fleet_coverage {
    int64_t hosts, processes, lost;
    GPtrArray
        *inexact_reasons; /* why an answer is inexact, as sentences that start in lower case */
    GPtrArray *notes;
};

int fleet_coverage_read(struct fleet_coverage *out, struct fleet_selection *selection,
                        struct error *err);
void fleet_coverage_clear(struct fleet_coverage *coverage);
static inline void fleet_coverage_clear_cleanup(struct fleet_coverage *coverage) {
    fleet_coverage_clear(coverage);
}

/* What fleet_totals_read() adds to @rows, a table of struct ranked from fleet_totals_new(). @group
 * is an SQL string expression, or NULL. Each of its values gets rows of its own, and is their first
 * group cell. */
struct fleet_totals_request {
    const char *group;
    const char *condition;           /* one more, or NULL */
    bool with_sums, with_histograms; /* without sums, only rows that are there already are filled */
};

GHashTable *fleet_totals_new(void);
int fleet_totals_read(GHashTable *rows, struct fleet_selection *selection,
                      const struct fleet_totals_request *request, struct error *err);
