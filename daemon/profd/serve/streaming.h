/* streaming.h: the requests that last until the viewer leaves. While one does, commits are prompt.
 */
#pragma once

#include "proto/message.h"
#include "query/question.h"
#include "serve/session.h"

/* `follow`: an empty reply at once, and another after each commit. */
int streaming_announce_commits(const struct service *service, int socket, struct channel *channel,
                               struct error *err);
/* `subscribe`. Returns 0 if it has come to an end, and sent its last reply. */
int streaming_send_events(const struct service *service, int socket, struct channel *channel,
                          const struct question *question, struct error *err);
