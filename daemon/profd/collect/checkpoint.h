/* checkpoint.h: moving the WAL into the store on a thread of its own, since that is what fsyncs. */
#pragma once

#include "store/database.h"

struct checkpointer;

/* Watches @writer's commits. */
int checkpointer_new(struct checkpointer **out, struct database *writer, struct error *err);
void checkpointer_free(struct checkpointer *checkpointer);
/* On the writer's thread: keeps the WAL within about @bytes, if that is not 0. */
void checkpointer_limit(struct checkpointer *checkpointer, int64_t bytes);
/* Any thread. The size of the WAL's content, which grows for as long as a reader needs its start.
 */
int64_t checkpointer_wal_bytes(struct checkpointer *checkpointer);
