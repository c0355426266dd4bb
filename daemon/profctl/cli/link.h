/* link.h: profctl's connection to a daemon, and finding or starting one. */
#pragma once

#include "base/error.h"
#include "table/table.h"

#include <msgpack.h>
#include <sys/types.h>

struct link {
    char *folder;
    int socket;
    struct channel *channel;
    /* Wait without limit: the daemon has read a request, or the socket has a time-out. */
    bool may_wait;
    bool is_abandoned; /* we have given up waiting for an answer */
};

/* Connects in @folder, or where programs would if that is NULL. Fails with -ENOENT if no daemon is
 * there. */
int link_new(struct link **out, const char *folder, struct error *err);
/* Connects where programs would. Even on failure, *@folder is the last one tried; the caller frees
 * it. */
int link_search(struct link **out, char **folder, struct error *err);
void link_free(struct link *link);
DEFINE_CLEANUP(struct link *, link_free)
/* Adds the answer to @table, but does not finish the table. @options maps names to texts, or is
 * NULL.
 *
 * After stops_hold(), a stop signal makes this fail with -EINTR. The daemon still carries out the
 * request when it can. Later requests are then sent without waiting for an answer, and also fail
 * with -EINTR. */
int link_ask(struct link *link, const char *ask, GHashTable *options, struct table *table,
             struct error *err);
/* Sending and receiving apart, for a request whose replies are not a table. A reply is valid until
 * the next one. */
void link_send(struct link *link, const char *ask, GHashTable *options);
int link_receive(struct link *link, const msgpack_object **reply, struct error *err);

/* These two fail, and say why, if the socket was forwarded from another machine.
 * link_locate_store() returns once what programs have written is stored, with the file's @path for
 * the caller to free. */
int link_locate_store(struct link *link, char **path, struct error *err);
int link_check_takes_programs(const struct link *link, struct error *err);

/* For a reader of the store's file. Returns once what programs have written is stored. From then on
 * the daemon commits promptly until the link is freed, and the link can be used only for
 * link_wait_for_commit(). */
int link_follow(struct link *link, struct error *err);
/* Returns 1 if there has been a commit since the last call; 0 if the time ran out, or a signal
 * came; -ECONNRESET if the daemon has left, perhaps to store a little more as it stops. The link's
 * socket is readable when this would not wait. */
int link_wait_for_commit(struct link *link, int timeout_ms);

/* Starts the daemon that programs would find; it exits when idle. */
int link_start_users_daemon(struct link **out, struct error *err);
/* Starts a daemon that stops when this process does. Returns its pid. */
pid_t link_start_private_daemon(const char *folder, const char *store_path, struct error *err);
/* The path of a file that is installed with profctl, or built beside it. */
char *link_find_companion(const char *installed, const char *built);
