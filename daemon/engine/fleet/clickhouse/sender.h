/* sender.h: a batch of rows, and the checkpoints that cover them, sent on a thread of its own so
 * that the next can be made meanwhile. Nobody else may use the server until it is finished. */
#pragma once

#include "fleet/clickhouse/clickhouse.h"

struct shipped {
    int64_t summaries, zones;
};

struct sender {
    struct clickhouse *server;
    struct bytes windows, zones, checkpoints;
    struct shipped count;
    GPtrArray *warnings; /* sentences, logged once the checkpoints that record them have arrived */
    GThread *thread;
    int result;
    struct error error;
};

void sender_init(struct sender *sender, struct clickhouse *server);
void sender_clear(struct sender *sender);
void sender_start(struct sender *sender);
/* Waits, if it was started. On success it adds to @total, and is empty again. */
int sender_finish(struct sender *sender, struct shipped *total, struct error *err);
