/* ring.h: writing one thread's ring. Only the thread that holds a ring writes it;
 * when that thread ends, the next new thread carries on in it.
 *
 * The ring is a chain of blocks. It reuses its oldest block once the daemon has committed it, and
 * otherwise grows, within the process's budget. Room is always kept for the end of every zone
 * whose begin was written. */
#pragma once

#include "client/core/process/ring_state.h"

/* Does nothing unless a move is under way. */
void ring_finish_move(struct ring *ring);
/* Makes room for @words, in addition to the room kept for ends. It waits if the program asked for
 * that. */
bool ring_make_room(struct ring *ring, size_t words);
/* Whether there is no room for a begin, and no block has come free since the last search. */
bool ring_is_starved(const struct ring *ring);
/* Writes an end, into the room kept for it. */
void ring_write_end(struct ring *ring, enum record_kind kind, uint64_t time);
bool ring_write_begin(struct ring *ring, uint32_t site, uint64_t ticks);
bool ring_write_event(struct ring *ring, const struct ring_event *event);
/* Safe in a signal handler that interrupted the ring's thread. */
void ring_count_loss(struct ring *ring, enum arena_loss kind);
bool ring_write_losses(struct ring *ring);
/* Opens the fast path, unless a record that found no room earlier must be written first. */
void ring_settle(struct ring *ring);
/* Lets other rings have all but @kept of its unused blocks. */
void ring_return_spares(struct ring *ring, uint32_t kept);
/* Moves a reserved ring to its next block, if the full block is all that keeps its fast path
 * closed. */
bool ring_turn_block(struct ring *ring);
/* Sets aside blocks for @bytes of events. Returns 0 or -ENOMEM. */
int ring_reserve(struct ring *ring, size_t bytes);
/* Makes resident the ring, its blocks and its thread's stack of zones. */
void ring_make_resident(struct ring *ring, struct residency *residency);
