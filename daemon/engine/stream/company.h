/* company.h: what a subscription remembers of each process that it follows, and the events that
 * need that memory. A process is forgotten once the selection has dropped it. */
#pragma once

#include "stream/reply.h"

struct company;

struct company *company_new(struct selection *selection, struct reply *reply, bool tells_processes);
void company_free(struct company *company);

/* Before each pass over the store. With @silently, what the newcomers did before is no news. */
void company_meet(struct company *company, bool silently);
/* Whether it has ended since the last pass. */
bool company_sees_end(struct company *company, const struct process *process);
void company_tell_loss(struct company *company, const struct item *item);
/* Needs every thread's frames, and applies the filters itself. */
void company_tell_frame(struct company *company, const struct item *item, int64_t over_ns);
void company_tell_sample(struct company *company, const struct item *item);
/* After each pass: the losses that are only counted so far, and the processes that have ended. */
void company_tell_endings(struct company *company);
