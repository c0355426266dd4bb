/* survey.h: the part of a fleet that some filters pick, and what it adds up to.
 *
 * A pattern is matched here, against the names that the server has, by the rules of a store; the
 * names that match go back to it as a set. So no name is ever part of a statement. */
#pragma once

#include "formats/clickhouse/clickhouse.h"
#include "formats/clickhouse/fleet.h"

struct survey {
    struct clickhouse *server;
    GArray *sets;
    GStringChunk *texts;
    /* Conditions: on either table, on profd_windows alone, and the time of a process's trouble. */
    GString *of_processes, *of_windows;
    int64_t since, until; /* seconds since 1970 */
    char *mismatch;       /* a sentence on the first filter that matched nothing, or NULL */
};

int survey_new(struct survey **out, const struct fleet_filter *fleet, const struct filter *filter,
               struct error *err);
void survey_free(struct survey *survey);
DEFINE_CLEANUP(struct survey *, survey_free)

/* The values that @expression, of a process's columns, has among the picked processes. */
int survey_list(struct survey *survey, const char *expression, GPtrArray *values,
                struct error *err);
#define SURVEY_EACH_LABEL "arrayJoin(splitByChar(',', labels))"

/* What the picked processes say about themselves. */
struct census {
    int64_t hosts, processes, lost;
    GPtrArray *doubts; /* why an answer is inexact, as sentences that start in lower case */
    GPtrArray *notes;
};

int census_take(struct census *out, struct survey *survey, struct error *err);
void census_clear(struct census *census);
static inline void census_clear_cleanup(struct census *census) {
    census_clear(census);
}

/* Adds the zones' figures to @rows, from sums_new(), whose values are struct ranked. Each value of
 * the string @group, an expression or NULL, has rows of its own, and is their first group cell. */
struct sums_request {
    const char *group;
    const char *condition;           /* one more, or NULL */
    bool with_sums, with_histograms; /* without sums, only rows that are there already are filled */
};

GHashTable *sums_new(void);
int sums_read(GHashTable *rows, struct survey *survey, const struct sums_request *request,
              struct error *err);
