/* call_paths.h: self time or bytes by call path, for the formats that hold sums and no timeline.
 * The paths of zones are those that `profctl tree` shows. */
#pragma once

#include "export/export.h"
#include "query/global_sites.h"

struct call_path {
    struct process *process;
    const struct track_info *track; /* a thread's paths come together */
    const uint32_t *places;         /* outermost first */
    uint32_t depth;
    int64_t count, self; /* the count is 0 for a function whose calls were not all counted */
    bool is_sampled;     /* the innermost place, among zones */
};

/* For the exporters' flags. */
extern const struct flag call_paths_flags[];
#define CALL_PATHS_FLAG_HEAP                                                                       \
    { "heap", 0, "WHAT", "use bytes in place of time: live, peak or allocated" }
/* Refuses flags that make no sense. Call it before the functions below. */
int call_paths_check(const struct export_job *job, struct error *err);
/* Whether --heap was given. Then a path's count is of blocks, and its `self` is their bytes. */
bool call_paths_are_of_memory(const struct export_job *job);
/* Whether the paths are samples' stacks: if asked for, or if there are samples and no zones. Then
 * the count is of samples, and the time is CPU time; with the flag `blocked`, they are of waits. */
bool call_paths_are_sampled(const struct export_job *job);
/* Picked zones are the roots of the paths, as in `profctl tree`. */
void call_paths_visit(struct export_job *job, struct global_sites *places,
                      void (*visit)(void *data, const struct call_path *path), void *data);
