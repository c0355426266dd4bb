/* checkpoint.h: moves the WAL into the store. It has its own thread, because a checkpoint calls
 * fsync(). */
#pragma once

#include "store/db/database.h"

struct checkpointer;

struct checkpointer *checkpointer_new(struct database *writer);
/* Starts watching the writer's commits. Call it when the writer has been prepared; it lasts until
 * the writer is reopened or closed. */
int checkpointer_attach(struct checkpointer *checkpointer, struct error *err);
void checkpointer_detach(struct checkpointer *checkpointer);
void checkpointer_free(struct checkpointer *checkpointer);
/* On the writer's thread: keeps the WAL within about @bytes, if that is not 0. */
void checkpointer_limit(struct checkpointer *checkpointer, int64_t bytes);
/* Moves all of the WAL now, so that it starts again. Returns false if a transaction prevents that.
 */
bool checkpointer_finish(struct checkpointer *checkpointer);
/* Any thread. The size of the WAL's content, which grows for as long as a reader needs its start.
 */
int64_t checkpointer_wal_bytes(struct checkpointer *checkpointer);
