/* untraced.h: the sites of which some calls were not recorded, because the budget dropped the
 * function or a rule switched the zone off. Their counts are partial. This outlasts retention.
 *
 * A site has one gap, from the first time that it was not traced to the last. The functions here
 * look at the gaps that overlap the process's since and until, and read nothing from the store. */
#pragma once

#include "store/read/catalog.h"

enum untraced_cause { UNTRACED_NOT, UNTRACED_BY_BUDGET, UNTRACED_BY_RULE };

struct gap {
    uint32_t site;
    enum untraced_cause cause;
    int64_t start, end; /* 0 if the site was off at its first use; INT64_MAX if it still is */
};

enum untraced_cause untraced_cause(const struct process *process, uint32_t site);

/* Whether a rule kept the site off for all of that time, so that it has no figures at all. */
bool untraced_is_always_off(const struct process *process, uint32_t site);
/* Adds to @found those of the set @names that a site of the process has, which is not always off.
 */
void untraced_find_traced(const struct process *process, GHashTable *names, GHashTable *found);

/* Fills in process->gaps. For catalog.c. */
void untraced_load(struct process *process);
