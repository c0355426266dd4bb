/* buffer_queue.h: lets a second thread take what the first one writes, in order, a tape at a time.
 * The thread starts when a tape has filled, so a small job has none. Only the writer calls these.
 */
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

enum { BUFFER_QUEUE_LENGTH = 16, BUFFER_QUEUE_FULL_BYTES = 256 << 10 };

/* Set the first two, and leave the rest zero. Once @take returns false it is given no more. */
struct buffer_queue {
    bool (*take)(void *data, struct reader buffer);
    void *data;
    struct bytes buffer; /* the one to append to */
    struct bytes spares[BUFFER_QUEUE_LENGTH];
    GThread *consumer;
    GAsyncQueue *full, *empty;
    atomic_bool is_stopped;
};

/* Call it between records. It hands the tape over if that is full, and returns false if the taker
 * has stopped. */
bool buffer_queue_submit_if_full(struct buffer_queue *queue);
/* Returns when all has been taken, and frees the tapes. */
void buffer_queue_finish(struct buffer_queue *queue);
