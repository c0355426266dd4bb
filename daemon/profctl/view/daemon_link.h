/* daemon_link.h: the viewer's tie to the daemon. The viewer reads the store's file, and needs the
 * daemon only to say where that is, and to commit promptly while a tab follows. */
#pragma once

#include "cli/daemon_conn.h"
#include "view/view.h"

struct daemon_link {
    struct daemon_conn *conn; /* while a tab follows, and a daemon writes our store */
    int64_t next_try_us;
};

/* Connects or lets go, as the tabs need. Then it waits, for a few hundredths of a second at most.
 */
void daemon_link_step(struct daemon_link *link, struct view *view);
void daemon_link_clear(struct daemon_link *link);
