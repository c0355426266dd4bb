/* conveyor.h: lets a second thread take what the first one writes, in order, a tape at a time. The
 * thread starts when a tape has filled, so a small job has none. Only the writer calls these. */
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

enum { CONVEYOR_TAPES = 16, CONVEYOR_FULL_BYTES = 256 << 10 };

/* Set the first two, and leave the rest zero. Once @take returns false it is given no more. */
struct conveyor {
    bool (*take)(void *data, struct reader tape);
    void *data;
    struct bytes tape; /* the one to append to */
    struct bytes spares[CONVEYOR_TAPES];
    GThread *taker;
    GAsyncQueue *full, *empty;
    atomic_bool is_stopped;
};

/* Call it between records. It hands the tape over if that is full, and returns false if the taker
 * has stopped. */
bool conveyor_offer(struct conveyor *conveyor);
/* Returns when all has been taken, and frees the tapes. */
void conveyor_finish(struct conveyor *conveyor);
