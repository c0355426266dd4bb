#include "formats/import/conveyor.h"

static void take_tape(struct conveyor *conveyor, struct bytes *tape) {
    if (!atomic_load(&conveyor->is_stopped) &&
        !conveyor->take(conveyor->data, reader_of(tape->data, tape->length)))
        atomic_store(&conveyor->is_stopped, true);
    tape->length = 0;
}

/* The conveyor itself is the last item in the queue. */
static void *take_tapes(void *data) {
    struct conveyor *conveyor = data;
    for (void *tape; (tape = g_async_queue_pop(conveyor->full)) != conveyor;
         g_async_queue_push(conveyor->empty, tape))
        take_tape(conveyor, tape);
    return NULL;
}

static void hand_over(struct conveyor *conveyor) {
    if (!conveyor->taker) {
        conveyor->full = g_async_queue_new();
        conveyor->empty = g_async_queue_new();
        for (size_t i = 0; i < CONVEYOR_TAPES; i++)
            g_async_queue_push(conveyor->empty, &conveyor->spares[i]);
        conveyor->taker = g_thread_new("conveyor", take_tapes, conveyor);
    }
    struct bytes *slot = g_async_queue_pop(conveyor->empty), spent = *slot;
    *slot = conveyor->tape;
    conveyor->tape = spent;
    g_async_queue_push(conveyor->full, slot);
}

bool conveyor_offer(struct conveyor *conveyor) {
    if (conveyor->tape.length >= CONVEYOR_FULL_BYTES)
        hand_over(conveyor);
    return !atomic_load(&conveyor->is_stopped);
}

void conveyor_finish(struct conveyor *conveyor) {
    if (conveyor->taker) {
        g_async_queue_push(conveyor->full, conveyor);
        g_thread_join(conveyor->taker);
        g_async_queue_unref(conveyor->full);
        g_async_queue_unref(conveyor->empty);
    }
    take_tape(conveyor, &conveyor->tape);
    bytes_clear(&conveyor->tape);
    for (size_t i = 0; i < CONVEYOR_TAPES; i++)
        bytes_clear(&conveyor->spares[i]);
}
