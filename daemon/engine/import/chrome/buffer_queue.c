#include "import/chrome/buffer_queue.h"

static void take_buffer(struct buffer_queue *queue, struct bytes *buffer) {
    if (!atomic_load(&queue->is_stopped) &&
        !queue->take(queue->data, reader_of(buffer->data, buffer->length)))
        atomic_store(&queue->is_stopped, true);
    buffer->length = 0;
}

/* The consumer thread. A pointer to the buffer_queue, in place of a buffer, tells it to stop. */
static void *take_buffers(void *data) {
    struct buffer_queue *queue = data;
    for (void *buffer; (buffer = g_async_queue_pop(queue->full)) != queue;
         g_async_queue_push(queue->empty, buffer))
        take_buffer(queue, buffer);
    return NULL;
}

static void submit_buffer(struct buffer_queue *queue) {
    if (!queue->consumer) {
        queue->full = g_async_queue_new();
        queue->empty = g_async_queue_new();
        for (size_t i = 0; i < BUFFER_QUEUE_LENGTH; i++)
            g_async_queue_push(queue->empty, &queue->spares[i]);
        queue->consumer = g_thread_new("buffer-queue", take_buffers, queue);
    }
    struct bytes *slot = g_async_queue_pop(queue->empty), spent = *slot;
    *slot = queue->buffer;
    queue->buffer = spent;
    g_async_queue_push(queue->full, slot);
}

bool buffer_queue_submit_if_full(struct buffer_queue *queue) {
    if (queue->buffer.length >= BUFFER_QUEUE_FULL_BYTES)
        submit_buffer(queue);
    return !atomic_load(&queue->is_stopped);
}

void buffer_queue_finish(struct buffer_queue *queue) {
    if (queue->consumer) {
        g_async_queue_push(queue->full, queue);
        g_thread_join(queue->consumer);
        g_async_queue_unref(queue->full);
        g_async_queue_unref(queue->empty);
    }
    take_buffer(queue, &queue->buffer);
    bytes_clear(&queue->buffer);
    for (size_t i = 0; i < BUFFER_QUEUE_LENGTH; i++)
        bytes_clear(&queue->spares[i]);
}
