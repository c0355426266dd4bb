/* checkpoint.h: moving the WAL into the store on a thread of its own, since that is what fsyncs. */
#pragma once

#include "store/database.h"

struct checkpointer;

/* Watches @writer's commits. */
int checkpointer_new(struct checkpointer **out, struct database *writer, struct error *err);
void checkpointer_free(struct checkpointer *checkpointer);
/* Any thread. The size of the WAL's content, which grows for as long as a reader needs its start.
 */
int64_t checkpointer_wal_bytes(struct checkpointer *checkpointer);
