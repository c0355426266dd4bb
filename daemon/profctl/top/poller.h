/* poller.h: asks for the panes repeatedly, on its own thread, so that the keys keep working while a
 * daemon is slow, stopped or remote. It pauses long enough to leave the daemon most of its time,
 * however slow the answers are. It reconnects after the daemon restarts. */
#pragma once

#include "query/questions/activity.h"
#include "top/pane_data.h"

struct poll_result {
    struct pane_data *pane_data[PANES]; /* NULL for those that were not wanted, or after trouble */
    char *trouble;                      /* why there is nothing new, or NULL */
    char *file;                         /* the store that was read, if no daemon was asked */
};

void reading_free(struct poll_result *reading);
DEFINE_CLEANUP(struct poll_result *, reading_free)

struct poller;

/* Reads the store at @path, or asks the daemon if that is NULL. */
struct poller *poller_new(const char *path, int64_t interval_ns);
void poller_free(struct poller *poller);
DEFINE_CLEANUP(struct poller *, poller_free)
/* Takes the options of each pane that is wanted; the rest are NULL. Asks at once. */
void poller_want(struct poller *poller, GHashTable *options[PANES]);
/* The latest reading of what is wanted, for the caller to free; NULL if there has been none since.
 */
struct poll_result *poller_take(struct poller *poller);
/* How long the present request has gone unanswered, or 0. */
int64_t poller_waited_ns(struct poller *poller);

/* Asks once, on the caller's thread. The table is not finished. */
int poller_ask_once(const char *path, GHashTable *options, struct table *table, struct error *err);
