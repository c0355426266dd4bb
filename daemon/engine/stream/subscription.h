/* subscription.h: sends a subscription's events as replies on the viewer socket; docs/protocol.md
 * has the format. A subscription keeps no queue. It reads the store only as fast as its replies are
 * taken, and has no transaction open while it waits. So a stalled reader costs only one reply and
 * the chunks that are being read. */
#pragma once

#include "query/question.h"

#include <msgpack.h>

#define SUBSCRIPTION_OPTIONS OPTIONS_OF_EVENTS "kind severity grep over "
#define SUBSCRIPTION_ASK "subscribe"

struct stream_sink {
    msgpack_packer *packer;
    /* Sends the reply that has been packed, however long that takes. */
    int (*send)(struct stream_sink *sink);
    /* Returns 1 after a commit, 0 after a while without one, or -errno if the reader has left. NULL
     * for a store that is not followed: then the subscription gives what is stored, and ends. */
    int (*wait)(struct stream_sink *sink);
    /* Asked now and then during long reads; may be NULL. */
    bool (*has_left)(struct stream_sink *sink);
    /* Why the store is not being written, for the caller to free, or NULL; may be NULL itself. */
    char *(*trouble)(struct stream_sink *sink);
};

/* Returns 0 once the last reply is sent. */
int subscription_run(const struct question *question, struct database *database,
                     struct stream_sink *sink, struct error *err);
