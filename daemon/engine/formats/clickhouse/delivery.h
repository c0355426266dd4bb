/* delivery.h: a batch of rows, and the marks that cover them, sent on a thread of its own so that
 * the next can be made meanwhile. Nobody else may use the server until it is finished. */
#pragma once

#include "formats/clickhouse/clickhouse.h"

struct shipped {
    int64_t summaries, zones;
};

struct delivery {
    struct clickhouse *server;
    struct bytes windows, zones, marks;
    struct shipped count;
    GPtrArray *news; /* sentences, logged once the marks that record them have arrived */
    GThread *thread;
    int result;
    struct error error;
};

void delivery_init(struct delivery *delivery, struct clickhouse *server);
void delivery_clear(struct delivery *delivery);
void delivery_start(struct delivery *delivery);
/* Waits, if it was started. On success it adds to @total, and is empty again. */
int delivery_finish(struct delivery *delivery, struct shipped *total, struct error *err);
