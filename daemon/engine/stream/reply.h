/* reply.h: builds one reply of a subscription. What many events share (their kind, process, thread
 * and site) is called a source. Each reply lists its own sources, once each, so that it can be
 * decoded without earlier replies. */
#pragma once

#include "store/read/cursor.h"
#include "stream/subscription.h"

struct stream_source {
    struct process *process;
    uint32_t track, site;
    enum event_group kind;
};

struct reply;

struct reply *reply_new(struct stream_sink *sink);
void reply_free(struct reply *reply);
DEFINE_CLEANUP(struct reply *, reply_free)

/* Sends the reply if that fills it. After a failure to send, these do nothing. */
void reply_add(struct reply *reply, struct stream_source source, int64_t time,
               const struct cell *values, size_t count);
#define REPLY_ADD(reply, source, time, ...)                                                        \
    reply_add(reply, source, time, (const struct cell[]){__VA_ARGS__},                             \
              sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell))
/* For stored events that can be sent without any other state. */
void reply_add_item(struct reply *reply, enum event_group kind, const struct item *item);
/* A table whose notes go out with the next reply. */
struct table *reply_notes(struct reply *reply);
/* Notes that some events will never be sent. */
void reply_mark_gap(struct reply *reply);
/* Ends a pass over the store, and must come before the catalog changes. Sends nothing if nothing
 * has happened since the last. */
void reply_catch_up(struct reply *reply, bool done);
/* Whether no event has ever been added. */
bool reply_is_blank(const struct reply *reply);
int reply_failure(const struct reply *reply);
