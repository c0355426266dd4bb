/* indexer.h: makes tracker snapshots and slice outlines as windows close. The collector's thread
 * plans each job and stores its results, and a thread of the job's own reads the events. Jobs take
 * at most a tenth of a core, so those of a program with very many locks or allocations may
 * lag behind. */
#pragma once

#include "store/db/database.h"

struct indexer;

struct indexer *indexer_new(struct database *database);
void indexer_free(struct indexer *indexer);
/* Between transactions. Returns the most ms until it should run again. */
uint64_t indexer_run(struct indexer *indexer);
