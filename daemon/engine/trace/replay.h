/* replay.h: running stored pieces through pairing again, for the edges of a range of time and for
 * chunks that no window covers yet. */
#pragma once

#include "trace/chunk.h"
#include "trace/summary.h"

/* Applies the piece's events up to @until, and adds the zones that end from @since on to @summary,
 * which may be NULL. @pairing must be newly initialised. Returns false if the piece is damaged. */
bool replay_piece(struct piece *piece, struct pairing *pairing, struct summary *summary,
                  int64_t since, int64_t until);
/* The same for each piece that reaches @since. */
bool replay_chunk(struct chunk_reader *reader, struct summary *summary, int64_t since,
                  int64_t until);
/* Applies the plain begins and ends that come next, up to @until. */
bool replay_steps(struct piece *piece, struct pairing *pairing, int64_t until);
