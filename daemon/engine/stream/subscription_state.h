/* subscription_state.h: what a subscription remembers of each process that it follows, and the
 * events that need that memory. A process is forgotten once the catalog has dropped it. */
#pragma once

#include "stream/reply.h"

struct subscription_state;

struct subscription_state *subscription_state_new(struct catalog *catalog, struct reply *reply,
                                                  bool tells_processes);
void subscription_state_free(struct subscription_state *subscription_state);

/* Call it before each pass over the store. With @silently, nothing is sent about what new processes
 * did before now. */
void subscription_state_meet(struct subscription_state *subscription_state, bool silently);
/* Whether it has ended since the last pass. */
bool subscription_state_sees_end(struct subscription_state *subscription_state,
                                 const struct process *process);
void subscription_state_tell_loss(struct subscription_state *subscription_state,
                                  const struct item *item);
/* Needs every thread's frames, and applies the filters itself. */
void subscription_state_tell_frame(struct subscription_state *subscription_state,
                                   const struct item *item, int64_t over_ns);
void subscription_state_tell_sample(struct subscription_state *subscription_state,
                                    const struct item *item);
/* After each pass: the losses that are only counted so far, and the processes that have ended. */
void subscription_state_tell_endings(struct subscription_state *subscription_state);
