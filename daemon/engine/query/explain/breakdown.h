/* breakdown.h: where the time of one instance went, by call path and by what its thread was doing.
 * The paths' self times add up to the instance's duration. */
#pragma once

#include "query/explain/baseline.h"
#include "trace/zone_tracker.h"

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

struct stretch {
    int64_t start, end;
};

static inline int64_t stretch_length(struct stretch stretch) {
    return stretch.end - stretch.start;
}

struct lock_wait {
    uint64_t address;
    uint32_t site, stack;
    struct stretch time;
};

struct path_time {
    /* 0 is the explained zone's own time, or for a frame the time outside all zones. */
    uint32_t path;
    uint32_t longest_wait; /* for breakdown_wait(); kept apart, since few paths wait for a lock */
    int64_t count, self;
    int64_t parts[TIME_PARTS]; /* of @self */
    /* These are clipped to the instance, and zero if it was read from the summaries. */
    struct stretch longest_call;
    /* The longest time blocked on anything but a lock. If the thread's context switches are not
     * known, the longest time between two of its events. */
    struct stretch longest_block;
};

/* Gives each path a number, which is the same in every instance and process. */
struct breakdown;

struct breakdown *breakdown_new(struct catalog *catalog);
void breakdown_free(struct breakdown *breakdown);
DEFINE_CLEANUP(struct breakdown *, breakdown_free)
struct context_switches *breakdown_schedule(const struct breakdown *breakdown);
/* Whether its time off the CPU is known. */
bool breakdown_is_sampled(struct breakdown *breakdown, const struct instance *instance);
/* Of struct path_time, in order of path, for the paths that the instance was in. */
GArray *breakdown_read(struct breakdown *breakdown, const struct instance *instance);
/* The longest wait for a lock in a path that has any PART_LOCK. */
struct lock_wait breakdown_wait(const struct breakdown *breakdown, const struct path_time *time);
/* How many events all the reads so far have processed. */
int64_t breakdown_effort(const struct breakdown *breakdown);
/* The innermost zone of one of @instance's paths, or NULL if it has none. */
const struct site *breakdown_site(const struct breakdown *breakdown,
                                  const struct instance *instance, uint32_t path);
/* The path that @instance is in while @zones are open on its track. */
uint32_t breakdown_path_of(struct breakdown *breakdown, const struct instance *instance,
                           const struct zone_tracker *zones);
/* The number of zones that are open in one of @instance's paths, with those around @instance. */
uint32_t breakdown_depth(const struct breakdown *breakdown, const struct instance *instance,
                         uint32_t path);
/* "outer > inner", or "". The caller frees it. */
char *breakdown_path(const struct breakdown *breakdown, const struct instance *instance,
                     uint32_t path);
