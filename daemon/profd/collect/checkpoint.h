/* checkpoint.h: moving the WAL into the store on a thread of its own, since that is what fsyncs. */
#pragma once

#include "store/database.h"

struct checkpointer;

/* Watches @writer's commits. */
int checkpointer_new(struct checkpointer **out, struct database *writer, struct error *err);
void checkpointer_free(struct checkpointer *checkpointer);
