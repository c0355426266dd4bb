/* candidate_ranges.h: which parts of a selection are worth decoding, as far as their summaries
 * tell. */
#pragma once

#include "store/read/selection.h"
#include "trace/summary.h"

struct stretch {
    struct process *process;
    int64_t since, until; /* within the filter's */
    int64_t score;        /* INT64_MAX where there is no summary to go by */
};

/* Scores one picked thread's tally of one zone; below 0, it is of no interest. */
typedef int64_t stretch_scorer(struct process *process, const struct tally *tally, void *data);

/* The stretches that have their single events and a tally of interest, each scored by its best
 * tally, the best first. They may overlap a little. */
GArray *candidate_ranges_ranked(struct selection *selection, stretch_scorer *scorer, void *data);
/* A time, of int64_t, in the middle of each gap that retention has left in the process's events. */
GArray *candidate_ranges_gone(struct process *process);
