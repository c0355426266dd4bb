/* daemon_link.h: the viewer's connection to the daemon. The viewer reads the store's file, and
 * needs the daemon only to say where that is, and to commit promptly while a tab follows. */
#pragma once

#include "cli/daemon_conn.h"
#include "view/view.h"

/* Start it zeroed. */
struct daemon_link {
    struct daemon_conn *conn; /* or NULL */
    bool follows;
    int64_t next_try_us;
};

/* Connects or leaves, as the tabs need. Then it waits, usually for a few hundredths of a second. */
void daemon_link_step(struct daemon_link *link, struct view *view);
void daemon_link_clear(struct daemon_link *link);
