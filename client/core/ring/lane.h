/* lane.h: writing one thread's ring. Only the thread that holds a lane writes it;
 * when that thread ends, the next new thread carries on in it.
 *
 * The ring is a chain of blocks. It reuses its oldest block once the daemon has committed it, and
 * otherwise grows, within the process's budget. Room is always kept for the end of every zone
 * whose begin was written. */
#pragma once

#include "client/core/process/lane_state.h"

/* Does nothing unless a move is under way. */
void lane_finish_move(struct lane *lane);
/* Makes room for @words, beside that kept for ends. It waits if the program asked for that. */
bool lane_make_room(struct lane *lane, size_t words);
/* Whether it has no room for a begin, and nothing has happened since it last looked for some. */
bool lane_is_starved(const struct lane *lane);
/* Writes an end, into the room kept for it. */
void lane_write_end(struct lane *lane, enum record_kind kind, uint64_t time);
bool lane_write_begin(struct lane *lane, uint32_t site, uint64_t ticks);
bool lane_write_event(struct lane *lane, const struct lane_event *event);
/* Safe in a signal handler that interrupted the lane's thread. */
void lane_count_loss(struct lane *lane, enum arena_loss kind);
bool lane_write_losses(struct lane *lane);
/* Opens the fast path if nothing is owed to the ring, and closes it otherwise. */
void lane_settle(struct lane *lane);
/* Lets other lanes have all but @kept of its unused blocks. */
void lane_return_spares(struct lane *lane, uint32_t kept);
/* Moves a reserved lane to its next block, if the end of this one is all that stops its fast path.
 */
bool lane_turn_block(struct lane *lane);
/* Sets aside blocks for @bytes of events. Returns 0 or -ENOMEM. */
int lane_reserve(struct lane *lane, size_t bytes);
/* Makes resident the lane, its blocks and its thread's stack of zones. */
void lane_make_resident(struct lane *lane, struct residency *residency);
