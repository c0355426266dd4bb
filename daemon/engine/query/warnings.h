/* warnings.h: the warnings on an answer: which run it shows, what was lost, and why it may be wrong
 * or empty. */
#pragma once

#include "query/overhead.h"
#include "query/question.h"
#include "store/read/totals.h"

/* Which losses and mistakes affect an answer. */
struct warning_rules {
    unsigned inexact_after;  /* 1 << loss_kind for each kind of loss that spoils the answer */
    unsigned notes_mistakes; /* 1 << mistake for each stored kind that is noted */
};

static inline struct warning_rules warning_rules_of(const struct question_kind *kind) {
    return (struct warning_rules){kind->inexact_after, kind->notes_mistakes};
}

/* Events of every kind that were dropped in the picked threads and time. */
int64_t warnings_count_lost(struct catalog *catalog);
void warnings_title(struct catalog *catalog, struct table *table);
/* Sets the fields "lost" and "exact", and notes what makes the answer inexact. An answer that has a
 * reason of its own sets "exact" to false first. */
void warnings_add(struct catalog *catalog, struct warning_rules rules, struct table *table);

/* For a follower: what still has to be reported about the processes that it has freed. */
struct warnings_kept {
    int64_t runs; /* runs that have had a picked process, freed or not; the follower counts these */
    int64_t processes, zones, lost[LOSS_KINDS], unfinished, clock_steps;
    bool has_forgotten_run, has_folded_names;
    struct overhead overhead;
};

/* Adds the catalog's processes to @kept, and notes those that are worth naming. */
void warnings_keep(struct catalog *catalog, struct warnings_kept *kept, struct table *table);
void warnings_title_with(struct catalog *catalog, struct warnings_kept kept, struct table *table);
void warnings_add_with(struct catalog *catalog, struct warnings_kept kept,
                       struct warning_rules rules, struct table *table);

bool warnings_has_filters(const struct catalog *catalog);
/* Notes why there are no @things, and says @how a program records them. */
void warnings_explain_nothing(struct catalog *catalog, struct table *table, const char *things,
                              const char *how);
/* Returns whether the scans so far have met any. */
bool warnings_of_damage(const struct catalog *catalog, struct table *table);
void warnings_of_totals(const struct process *process, const struct totals *totals,
                        struct table *table);
/* @has_gap is what periods_read() returned. */
void warnings_of_periods(struct catalog *catalog, bool has_gap, struct table *table);
/* For answers that pair events. A lost event makes these inexact even if it was outside the picked
 * threads and time. */
void warnings_of_lost_halves(struct catalog *catalog, struct table *table, enum loss_kind kind,
                             const char *consequence);
/* For answers that name the zones around events. */
void warnings_of_zone_paths(struct catalog *catalog, struct table *table);
/* For answers that read single zones. With @spoils, the answer is inexact if short zones are
 * missing. */
void warnings_of_short_zones(struct catalog *catalog, struct table *table, bool spoils);
/* For mistakes that the answer's own scan found. */
void warnings_of_found_mistakes(struct table *table, enum mistake mistake, int64_t count);
/* Whether the process may be a fork or have joined late, and so have done things that were not
 * recorded. */
bool warnings_may_have_past(const struct process *process);
/* Notes that @what happened before the process joined is unknown. With @shows, an unmatched event
 * proves that something did happen, and the answer is inexact. */
void warnings_of_past(struct table *table, const struct process *process, bool shows,
                      const char *what);

#define MISTAKES_OF_ZONES                                                                          \
    (1 << MISTAKE_SURPLUS_END | 1 << MISTAKE_TOO_DEEP | 1 << MISTAKE_ABANDONED |                   \
     1 << MISTAKE_UNBALANCED_PAUSE | 1 << MISTAKE_TIME_BACKWARDS | MISTAKES_OF_FIBERS)
#define MISTAKES_OF_FIBERS                                                                         \
    (1 << MISTAKE_FIBER_BUSY | 1 << MISTAKE_SURPLUS_FIBER_LEAVE | 1 << MISTAKE_TOO_MANY_FIBERS)

#define NOTHING_RECORDED "Nothing has been recorded yet. Try `profctl record -- ./program`."
#define HOW_TO_RECORD_ZONES                                                                        \
    "Use `profctl record --functions`, or mark some with PROFD_ZONE and link libprofclient."
