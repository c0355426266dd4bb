/* split.h: divides each zone's self time among the untraced functions that were sampled inside it,
 * and adds what was sampled outside all zones.
 *
 * The samples give the proportions, and the zone gives the time to divide: its self time, less the
 * time that it was blocked. So nothing is counted twice, and no self time turns negative. */
#pragma once

#include "query/profile/functions.h"
#include "query/profile/profile.h"

/* Changes the summary of @profile, and its figures, which must hold the zones' CPU times. Returns
 * how many samples it used. Errors are left for catalog_check(). */
int64_t split_self_times(struct profile *profile, struct functions *functions, unsigned options);
