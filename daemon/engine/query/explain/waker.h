/* waker.h: which thread ended a wait that was not for a lock. No event says so, so it is inferred
 * from three kinds of evidence:
 *
 * - a condition variable: the waiter let go of a mutex, and another thread was the last to take it;
 * - a flow: the waiter took one over as it woke, or another thread finished one that it had
 * started;
 * - timing: a thread ended a zone, or stopped working, close to the wait's end, and had been at
 *   that for most of the wait. A thread that was not on a CPU then cannot have woken anyone. */
#pragma once

#include "query/explain/breakdown.h"
#include "query/locks/lock_place.h"

/* The stronger comes later. */
enum evidence { EVIDENCE_TIMING, EVIDENCE_FLOW, EVIDENCE_CONDITION, EVIDENCE_LOCK };
enum confidence { CONFIDENCE_NONE, CONFIDENCE_POSSIBLE, CONFIDENCE_LIKELY, CONFIDENCE_CERTAIN };

struct waker {
    struct process *process;
    uint32_t track;
    struct stretch time; /* the part of the wait that it accounts for */
    enum evidence evidence;
    enum confidence confidence; /* CONFIDENCE_NONE if no thread was found */
    struct lock_place place;    /* where it took the lock or the condition's mutex; else zeroes */
};

/* Reads about twice the time of @wait, in the processes of the waiter's run. */
struct waker waker_find(struct breakdown *breakdown, const struct instance *waiter,
                        struct stretch wait);
