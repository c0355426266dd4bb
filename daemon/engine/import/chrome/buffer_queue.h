/* buffer_queue.h: passes filled buffers, in order, from a producer to a consumer thread. That
 * thread starts when the first buffer is full, so a small file needs none. Only the producer calls
 * these functions. */
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

enum { BUFFER_QUEUE_LENGTH = 16, BUFFER_QUEUE_FULL_BYTES = 256 << 10 };

/* Set @take and @data, and leave the rest zero. Once @take returns false, it is not called
 * again. */
struct buffer_queue {
    bool (*take)(void *data, struct reader buffer);
    void *data;
    struct bytes buffer; /* the producer appends here */
    struct bytes spares[BUFFER_QUEUE_LENGTH];
    GThread *consumer;
    GAsyncQueue *full, *empty;
    atomic_bool is_stopped;
};

/* Call it between records, since a record must not span two buffers. Returns false if the consumer
 * has stopped. */
bool buffer_queue_submit_if_full(struct buffer_queue *queue);
/* Waits until every buffer has been consumed, and frees the buffers. */
void buffer_queue_finish(struct buffer_queue *queue);
