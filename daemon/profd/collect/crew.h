/* crew.h: threads that lend one owner the machine's other cores. They start when first needed and
 * end when idle, and the owner works too, so the work is done even if none can be started. */
#pragma once

#include <stddef.h>

struct crew;

/* @work is called once for each item, on any thread. */
struct crew *crew_new(void (*work)(void *item), int most_threads);
void crew_free(struct crew *crew);
/* Returns when all of @items are done. */
void crew_run(struct crew *crew, void **items, size_t count);
