/* fleet.h: questions for all the machines that ship to one ClickHouse. The server adds up their
 * summaries and histograms; the tables are made by the code that makes them for one store. */
#pragma once

#include "diff/side.h"
#include "query/question.h"

struct fleet_filter {
    const char *url;
    const char *host; /* a name or a glob, or NULL */
};

/* Answers `query`. Fills @table, but does not finish it. */
int fleet_rank(const struct fleet_filter *fleet, const struct question *question,
               struct table *table, struct error *err);
/* What @filter picks, as a side of `diff`. Its repeats are hosts, or groups of them. */
int fleet_read_side(struct side *side, const char *url, const struct filter *filter,
                    struct error *err);
