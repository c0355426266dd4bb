/* candidate_ranges.h: which parts of a catalog are worth decoding, as far as their summaries
 * tell. */
#pragma once

#include "store/read/catalog.h"
#include "trace/summary.h"

struct candidate_range {
    struct process *process;
    int64_t since, until; /* within the filter's */
    int64_t score;        /* INT64_MAX where there is no summary to go by */
};

/* Scores the site_stats of one zone on one picked thread. A negative score means that it is of no
 * interest. */
typedef int64_t range_scorer(struct process *process, const struct site_stats *stats, void *data);

/* Returns the ranges that still have their single events and have one site_stats of interest. Each
 * is scored by its best site_stats, and the best come first. They may overlap a little. */
GArray *candidate_ranges_ranked(struct catalog *catalog, range_scorer *scorer, void *data);
/* Two times, as int64_t, for each gap that retention has left in the process's events: one well
 * inside the gap's first window, and the gap's end. Times before @since are left out. */
GArray *candidate_ranges_gone(struct process *process, int64_t since);
