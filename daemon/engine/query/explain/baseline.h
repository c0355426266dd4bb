/* baseline.h: one frame or one call of a zone (the instance), together with usual ones of the same
 * name (its peers). The peers come from the middle half of all durations, nearest to the median
 * first. If there are several kinds of frame, those of PROFD_FRAME are preferred, and then the most
 * frequent. */
#pragma once

#include "store/read/catalog.h"
#include "trace/histogram.h"

/* INSTANCE_STRETCH is a stretch of one thread's time, which may begin and end anywhere. */
enum instance_kind { INSTANCE_FRAME, INSTANCE_ZONE, INSTANCE_SPAN, INSTANCE_STRETCH };

struct instance {
    struct process *process; /* NULL if there is no instance */
    const struct site *site;
    enum instance_kind kind;
    uint32_t track; /* that it ended on */
    uint32_t level; /* a zone's depth, from 1; 0 for the others */
    int64_t start, end;
    int64_t duration; /* without paused time */
    int64_t number;   /* a frame's; else 0 */
    bool is_open;
};

/* Which instance to explain. If zeroed, it asks for the longest. */
struct wanted {
    bool has_number;
    int64_t number;
    struct time_bound at;
    int64_t process, track; /* ids; a process of 0 stands for any, on any track */
    bool is_frame;          /* even if a zone has that name */
    const char *name;       /* of the zone, if the filter has none; or NULL */
};

enum { BASELINE_PEERS = 15 };

/* A zeroed one is empty. */
struct baseline {
    struct instance chosen;
    struct histogram durations;            /* of all of that name that ended */
    int64_t median, low, high;             /* peers are between `low` and `high` */
    struct instance peers[BASELINE_PEERS]; /* the nearest to the median first */
    unsigned n_peers;
    int64_t n_seen; /* frames that were looked at */
};

void baseline_clear(struct baseline *baseline);
DEFINE_CLEANUP(struct baseline *, baseline_clear)

/* Each leaves the baseline empty if nothing fits. Errors are left for catalog_check(). Where the
 * filter has no name, frames named "frame" come first, and then the most frequent. */
void baseline_of_frames(struct baseline *baseline, struct catalog *catalog,
                        const struct wanted *wanted);
/* With a time and no name, it takes the zone running then that is furthest over its own median. */
void baseline_of_zones(struct baseline *baseline, struct catalog *catalog,
                       const struct wanted *wanted);
/* For a call that has been found. Its peers may be limited to those that --where picks. */
void baseline_of_call(struct baseline *baseline, const struct instance *call, bool among_matches);
/* How many calls of the same name --where picks. */
int64_t baseline_count_matching(const struct instance *call);
/* The longest contended wait for any lock, as an INSTANCE_STRETCH without peers. */
void baseline_of_locks(struct baseline *baseline, struct catalog *catalog);
/* The name of the zone whose longest call is furthest over its median, or NULL. */
const char *baseline_worst_outlier(struct catalog *catalog);

/* The rest is shared by baseline_of_frames() and baseline_of_zones(). Users copy times from tables,
 * which round them, so a start within WANTED_SLACK_NS of the wanted time is a match. */
enum { WANTED_SLACK_NS = 500 };
int64_t wanted_time(const struct wanted *wanted, const struct process *process);
/* Whether @instance fits @wanted, and fits it better than @rival, which may be empty. */
bool wanted_prefers(const struct wanted *wanted, const struct instance *instance,
                    const struct instance *rival);
/* Call it once the durations are complete, and before offering peers. */
void baseline_find_usual(struct baseline *baseline);
/* Returns whether @peer is usual, whether or not it is kept. */
bool baseline_offer_peer(struct baseline *baseline, const struct instance *peer);
/* How many of @durations are shorter than @duration, not counting those within 2% of it. */
int64_t baseline_count_below(const struct histogram *durations, int64_t duration);
