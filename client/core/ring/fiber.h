/* fiber.h: fibers. Each fiber has a stack of open zones, which is lent to the thread that runs it.
 * Each entry into a fiber is numbered, so that the daemon can put the fiber's events from several
 * rings in order. A timeline of the caller's own is a fiber whose switches the daemon does not
 * record. */
#pragma once

#include "client/core/ring/ring.h"

enum fiber_outcome { FIBER_ENTERED, FIBER_RUNS_ELSEWHERE, FIBER_TABLE_FULL };

/* Maps the table of fibers. */
bool fiber_reserve(struct process *process);
/* Leaves the ring's present fiber first. If a timeline takes a fiber's place, that fiber is kept in
 * ring->interrupted. The entry is written by thread_catch_up(). */
enum fiber_outcome fiber_enter(struct ring *ring, uint64_t id, bool is_timeline, uint32_t site,
                               uint64_t ticks);
void fiber_leave(struct ring *ring, uint64_t ticks);
bool fiber_write_enter(struct ring *ring);
