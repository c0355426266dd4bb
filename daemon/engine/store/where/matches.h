/* matches.h: what --where picks in one process. A condition holds for a call if the call meets it,
 * or one around it does. Any other event is picked if it happens inside a call that is.
 *
 * Every reader asks here, so that the filter means the same everywhere. */
#pragma once

#include "store/where/conditions.h"
#include "store/where/scopes.h"

struct matches {
    const struct conditions *conditions;
    struct scopes *scopes; /* labeled with conditions_met_by() */
    int64_t last_chunk;    /* that has been read; -1 at first */
};

/* @conditions must outlive the matches. */
struct matches *matches_new(const struct conditions *conditions);
void matches_free(struct matches *matches);
DEFINE_CLEANUP(struct matches *, matches_free)
/* If the process has new chunks, replaces the matches by those that bear on them. */
void matches_update(struct matches *matches, struct scan_range range);
bool matches_have(const struct matches *matches, const struct position *position);
/* Whether they have the call, and it meets a condition by an attribute of its own. */
bool matches_have_own(const struct matches *matches, const struct position *position);

/* Those of the filter, in its time, or NULL without --where. They are read on first use, as names
 * are. */
const struct matches *process_matches(struct process *process);

static inline bool process_picks_position(struct process *process, struct position position) {
    return !process->catalog->conditions || matches_have(process_matches(process), &position);
}

static inline bool item_meets_conditions(const struct item *item) {
    return !item->process->catalog->conditions ||
           process_picks_position(item->process, position_of_item(item));
}

/* For scan.within. */
static inline const struct scopes *process_match_scopes(struct process *process) {
    return process->catalog->conditions ? process_matches(process)->scopes : NULL;
}
