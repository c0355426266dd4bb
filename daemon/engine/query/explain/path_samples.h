/* path_samples.h: the functions that were sampled in each call path of some instances. A sample is
 * charged to the innermost frame of the user's own code, so time in libc goes to its caller.
 * The samples are those on a CPU, or else the waits. */
#pragma once

#include "query/explain/breakdown.h"

struct sampled_function {
    struct site site;   /* its line is the one with the most samples in the first instance */
    int64_t own, usual; /* time in the first instance, and the mean over its peers */
};

struct path_samples;

struct path_samples *path_samples_read(struct breakdown *breakdown, const struct instance *instance,
                                       const struct instance *peers, unsigned n_peers,
                                       bool of_waits);
void path_samples_free(struct path_samples *samples);
DEFINE_CLEANUP(struct path_samples *, path_samples_free)
/* Of struct sampled_function, the furthest over its usual time first. The caller frees the array.
 */
GPtrArray *path_samples_ranked(const struct path_samples *samples, uint32_t path);
