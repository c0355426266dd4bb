/* budget.h: keeps the tracing of functions to about 5% of a thread's CPU time, by dropping the
 * functions that cost most for what they tell. A drop holds for the whole process, and for good.
 *
 * The fast path counts nothing. Each full block is read back instead, for the calls and durations
 * of its functions. A ring earns credit as its thread runs, and pays for each call. Whenever the
 * credit runs out, enough functions are dropped to halve the excess. So a burst passes, a lasting
 * excess is gone after a few rounds, and a program that changes later meets the same rule. */
#pragma once

#include "client/core/process/ring_state.h"

/* What a hook costs on the slow path, in zones. A library that can be unloaded always takes it. */
enum { SLOW_HOOK_ZONES = 4 };

/* An exception has passed the return stub of a call of @site, which was one more frame to unwind.
 */
void budget_count_unwound(struct ring *ring, uint32_t site);
/* Call this just before the ring leaves its block. */
void budget_count_block(struct ring *ring);
/* Call this before the ring passes to another thread. */
void budget_end_thread(struct ring *ring);
/* Returns the site of a function to drop, or 0 once the round is over. A round is due when
 * ring->is_over_budget is set. */
uint32_t budget_next_to_drop(struct ring *ring);
