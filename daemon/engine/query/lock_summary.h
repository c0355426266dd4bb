/* lock_summary.h: statistics of each lock's waits and holds. The filters pick acquisitions and
 * waits. A thread that made a picked thread wait is blamed, whether or not it is picked itself.
 *
 * A program may have a mutex in each of a million objects. So a lock's first few intervals are only
 * logged, in about 8 bytes each, and are added up when its statistics are asked for. */
#pragma once

#include "analysis/lock_ids.h"
#include "query/locks/lock_place.h"
#include "trace/histogram.h"

struct lock_sums {
    int64_t count, shared, recursive, contended, failed;
    int64_t wait, hold, shared_wait, shared_hold;
    int64_t blocking; /* how long others waited meanwhile, added up */
};

/* What a lock's users are. A line is one within one chain of zones, and it also stands in for a
 * missing stack. */
enum lock_users { USERS_ARE_LINES, USERS_ARE_THREADS, USERS_ARE_STACKS };

struct lock_user {
    uint32_t lock_id;
    uint32_t key; /* the track, if users are threads */
    const struct call_site *call_site;
    uint32_t stack; /* of the hold that blocked most, or else of its first event */
    struct lock_sums sums;
    uint32_t worst_track; /* whose single hold blocked most */
    int64_t worst_blocking;
    struct lock_user *next;
};

struct lock_stats {
    struct lock_sums sums;
    struct histogram waits, holds;
    int64_t unmatched_unlocks, held, waiting; /* the last two count threads at the end */
    int64_t longest_wait, longest_wait_start; /* of the contended waits, within the range; or 0 */
    uint32_t longest_wait_track;
    struct lock_user *first_user, *last_user;
};

struct lock_summary;

struct lock_summary *lock_summary_read(struct catalog *catalog, enum lock_users users);
void lock_summary_free(struct lock_summary *summary);
DEFINE_CLEANUP(struct lock_summary *, lock_summary_free)
const struct lock_ids *lock_summary_ids(const struct lock_summary *summary);
/* The result is good until the next call. */
const struct lock_stats *lock_summary_stats(struct lock_summary *summary, uint32_t id);
