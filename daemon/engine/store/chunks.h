/* chunks.h: fetching a selected process's chunks, and what was open between them. */
#pragma once

#include "store/selection.h"
#include "trace/chunk.h"

/* Returns NULL if the chunk is gone, or is damaged, which is noted in the selection. */
struct chunk_reader *chunks_open(struct selection *selection, int64_t id, bool directory_only);
/* A snapshot of the zones open on the process's tracks after all events up to @time. */
GHashTable *chunks_snapshot_at(struct process *process, int64_t time);
/* The same at the end of a leaf window; empty for 0. */
GHashTable *chunks_snapshot_after(struct selection *selection, int64_t window);
