/* indexer.h: makes the tracker snapshots of the windows that have closed. The collector's thread
 * plans each job and stores its results, and a thread of the job's own reads the events. Jobs take
 * at most a tenth of a core, so the snapshots of a program with very many locks or allocations may
 * lag behind. */
#pragma once

#include "store/db/database.h"

struct indexer;

struct indexer *indexer_new(struct database *database);
void indexer_free(struct indexer *indexer);
/* Between transactions. Returns the most ms until it should run again. */
uint64_t indexer_run(struct indexer *indexer);
