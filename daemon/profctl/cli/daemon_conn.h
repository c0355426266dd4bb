/* daemon_conn.h: profctl's connection to a daemon, and finding or starting one. */
#pragma once

#include "base/error.h"
#include "table/table.h"

#include <msgpack.h>
#include <sys/types.h>

struct daemon_conn {
    char *folder;
    int socket;
    struct channel *channel;
    /* Wait without limit: the daemon has read a request, or the socket has a time-out. */
    bool may_wait;
    bool is_abandoned; /* we have given up waiting for an answer */
};

/* Connects in @folder, or where programs would if that is NULL. Fails with -ENOENT if no daemon is
 * there. */
int daemon_conn_new(struct daemon_conn **out, const char *folder, struct error *err);
/* Connects where programs would. Even on failure, *@folder is the last one tried; the caller frees
 * it. */
int daemon_conn_search(struct daemon_conn **out, char **folder, struct error *err);
void daemon_conn_free(struct daemon_conn *conn);
DEFINE_CLEANUP(struct daemon_conn *, daemon_conn_free)
/* Adds the answer to @table, but does not finish the table. @options maps names to texts, or is
 * NULL.
 *
 * After stops_hold(), a stop signal makes this fail with -EINTR. The daemon still carries out the
 * request when it can. Later requests are then sent without waiting for an answer, and also fail
 * with -EINTR. */
int daemon_conn_ask(struct daemon_conn *conn, const char *ask, GHashTable *options,
                    struct table *table, struct error *err);
/* Sending and receiving apart, for a request whose replies are not a table. A reply is valid until
 * the next one. */
void daemon_conn_send(struct daemon_conn *conn, const char *ask, GHashTable *options);
int daemon_conn_receive(struct daemon_conn *conn, const msgpack_object **reply, struct error *err);

/* These two fail, and say why, if the socket was forwarded from another machine.
 * daemon_conn_locate_store() returns once what programs have written is stored, with the file's
 * @path for the caller to free. */
int daemon_conn_locate_store(struct daemon_conn *conn, char **path, struct error *err);
int daemon_conn_check_takes_programs(const struct daemon_conn *conn, struct error *err);

/* For a reader of the store's file. Returns once what programs have written is stored. From then on
 * the daemon commits promptly until the connection is freed, and the connection can be used only
 * for daemon_conn_wait_for_commit(). */
int daemon_conn_follow(struct daemon_conn *conn, struct error *err);
/* Returns 1 if there has been a commit since the last call; 0 if the time ran out, or a signal
 * came; -ECONNRESET if the daemon has left, perhaps to store a little more as it stops. The
 * connection's socket is readable when this would not wait. */
int daemon_conn_wait_for_commit(struct daemon_conn *conn, int timeout_ms);

/* Starts the daemon that programs would find; it exits when idle. */
int daemon_conn_start_users_daemon(struct daemon_conn **out, struct error *err);
/* Starts a daemon that stops when this process does. Returns its pid. */
pid_t daemon_conn_start_private_daemon(const char *folder, const char *store_path,
                                       struct error *err);
/* The folder of the daemon with this pid, if the call above started it; else NULL. The caller frees
 * it. */
char *daemon_conn_private_folder(pid_t daemon);
/* The path of a file that is installed with profctl, or built beside it. */
char *daemon_conn_find_companion(const char *installed, const char *built);
