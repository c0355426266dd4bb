/* link.h: profctl's connection to a daemon, and finding or starting one. */
#pragma once

#include "base/error.h"
#include "query/table.h"

#include <sys/types.h>

struct link {
    char *folder;
    int socket;
    struct channel *channel;
};

/* Connects in @folder, or where programs would if that is NULL. Fails with -ENOENT if no daemon is
 * there. */
int link_new(struct link **out, const char *folder, struct error *err);
void link_free(struct link *link);
DEFINE_CLEANUP(struct link *, link_free)
/* Adds the answer to @table, but does not finish it. @options maps names to texts, or is NULL. */
int link_ask(struct link *link, const char *ask, GHashTable *options, struct table *table,
             struct error *err);

/* Starts the daemon that programs would find; it exits when idle. */
int link_start_users_daemon(struct link **out, struct error *err);
/* Starts a daemon that stops when this process does. Returns its pid. */
pid_t link_start_private_daemon(const char *folder, const char *store_path, struct error *err);
/* The path of a file that is installed with profctl, or built beside it. */
char *link_find_companion(const char *installed, const char *built);
