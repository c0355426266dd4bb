/* worker_pool.h: threads that run one owner's work on the machine's other cores. They start when
 * first needed, and end when idle. The owner works too, so the work gets done even if no thread can
 * be started. */
#pragma once

#include <stddef.h>

struct worker_pool;

/* @work is called once for each item, on any thread. */
struct worker_pool *worker_pool_new(void (*work)(void *item), int most_threads);
void worker_pool_free(struct worker_pool *worker_pool);
/* Returns when all of @items are done. */
void worker_pool_run(struct worker_pool *worker_pool, void **items, size_t count);
