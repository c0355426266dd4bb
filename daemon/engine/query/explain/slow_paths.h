/* slow_paths.h: the call paths in which an instance took longer than its peers do, and why. */
#pragma once

#include "query/explain/breakdown.h"
#include "table/top_n.h"

/* The first causes are the parts of a call's time, from enum time_part. */
enum cause {
    CAUSE_SLOWER_CALLS = PART_WORK,
    CAUSE_LOCK = PART_LOCK,
    CAUSE_BLOCKED = PART_BLOCKED,
    CAUSE_PREEMPTED = PART_PREEMPTED,
    CAUSE_MORE_CALLS = TIME_PARTS,
    CAUSE_BETWEEN_PARTS, /* of a request; see request.h */
    CAUSES
};

struct excess {
    struct path_time own, usual; /* each figure in `usual` is the median over the peers */
    int64_t extra;               /* self time */
    int64_t by_cause[CAUSES];    /* about how much of @extra each cause made */
    enum cause causes[CAUSES];   /* the main cause, and then the other large ones */
    unsigned n_causes;
};

/* A part is large if it is at least a tenth of the whole. */
static inline bool is_large_part(int64_t part, int64_t whole) {
    return part > 0 && part >= whole / 10;
}

struct slow_paths {
    GArray *own;           /* the chosen instance's breakdown_read() */
    GPtrArray *peers;      /* the same for each peer that was read: fewer if they are big */
    struct top_n *ranking; /* of the elements of @own that took longer than usual */
};

/* Ranks at most @limit paths. */
struct slow_paths slow_paths_find(struct breakdown *breakdown, const struct baseline *baseline,
                                  int64_t limit);
void slow_paths_clear(struct slow_paths *paths);
/* Worked out when a row is shown, since there may be millions of paths. */
struct excess slow_paths_excess(const struct slow_paths *paths, const struct path_time *own);
/* For a path that is compared with nothing, so that all of its time is extra. */
struct excess excess_of_all(const struct path_time *own);
bool excess_has_cause(const struct excess *excess, enum cause cause);
/* A stable word for programs. */
const char *cause_name(enum cause cause);
/* The cause for people, without the lock's part. The caller frees it. */
char *cause_text(const struct excess *excess, enum cause cause);
