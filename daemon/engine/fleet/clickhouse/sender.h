/* sender.h: sends a batch of rows, and then the checkpoints that cover them, on a thread of its
 * own, so that the next batch can be built meanwhile. Nothing else may use the server until
 * sender_finish() returns. */
#pragma once

#include "fleet/clickhouse/clickhouse.h"

struct shipped {
    int64_t summaries, zones;
};

struct sender {
    struct clickhouse *server;
    struct bytes windows, zones, checkpoints;
    bool has_attributes; /* whether the zones have that column */
    struct shipped count;
    GPtrArray *warnings; /* logged once their checkpoints have arrived */
    GThread *thread;
    int result;
    struct error error;
};

void sender_init(struct sender *sender, struct clickhouse *server);
void sender_clear(struct sender *sender);
void sender_start(struct sender *sender);
/* Waits for the batch, if one was started. On success, adds its counts to @total and empties
 * @sender. */
int sender_finish(struct sender *sender, struct shipped *total, struct error *err);
