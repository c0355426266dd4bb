/* provenance.h: which process is which, and when it ran, for readers that put many stores together.
 * A process's id and its times mean something only inside one copy of one store. */
#pragma once

#include "store/read/catalog.h"

/* Maps the id of each stored process to a nonzero fingerprint. A process has the same fingerprint
 * in every copy of the store. Processes that were recorded separately into two copies have
 * different ones. */
GHashTable *provenance_fingerprints(struct database *database);

/* What to add to the process's latest times to get ns since 1970, by this machine's wall clock.
 * This allows for a step of that clock or a suspend since its run began. */
int64_t provenance_unix_offset(const struct process *process);
/* How much of that offset is the run's stored suspends. */
int64_t provenance_slept(const struct process *process);

/* Whether a process of a recorded run may be a forked child. The store does not say how a process
 * began, but these three are not forks: the run's first process, the recorded command itself, and
 * an image that replaced another by exec. */
bool provenance_may_be_fork(const struct process *process);
