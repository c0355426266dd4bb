/* breakdown.h: where the time of one instance went, by call path and by what its thread was doing.
 * The paths' self times add up to the instance's duration. */
#pragma once

#include "query/explain/baseline.h"

enum time_part {
    PART_WORK, /* includes all time that is not known to be something else */
    PART_LOCK,
    PART_BLOCKED,
    PART_PREEMPTED,
    PART_SUSPENDED,
    PART_PAUSED,
    PART_HIDDEN,
    TIME_PARTS,
};

struct lock_wait {
    uint64_t address;
    uint32_t site;
    int64_t start, end;
};

struct path_time {
    /* 0 is the explained zone's own time, or for a frame the time outside all zones. */
    uint32_t path;
    int64_t count, self;
    int64_t parts[TIME_PARTS]; /* of @self */
    struct lock_wait longest_wait;
};

/* Gives each path a number, which is the same in every instance and process. */
struct breakdown;

struct breakdown *breakdown_new(struct catalog *catalog);
void breakdown_free(struct breakdown *breakdown);
DEFINE_CLEANUP(struct breakdown *, breakdown_free)
/* Whether its time off the CPU is known. */
bool breakdown_is_sampled(struct breakdown *breakdown, const struct instance *instance);
/* Of struct path_time, in order of path, for the paths that the instance was in. */
GArray *breakdown_read(struct breakdown *breakdown, const struct instance *instance);
/* How many events all the reads so far have processed. */
int64_t breakdown_effort(const struct breakdown *breakdown);
/* The innermost zone of one of @instance's paths, or NULL if it has none. */
const struct site *breakdown_site(const struct breakdown *breakdown,
                                  const struct instance *instance, uint32_t path);
/* "outer > inner", or "". The caller frees it. */
char *breakdown_path(const struct breakdown *breakdown, const struct instance *instance,
                     uint32_t path);
