#include "view/daemon_link.h"

#include "store/db/file_id.h"
#include "view/store_pool.h"

enum { STEP_MS = 40, RETRY_US = 200000, RETRY_OTHER_STORE_US = 5000000 };

void daemon_link_clear(struct daemon_link *link) {
    daemon_conn_free(STEAL(link->conn));
}

static bool is_same_file(const char *path, const char *other_path) {
    g_autofree char *identity = store_identity(path), *other = store_identity(other_path);
    return identity && g_strcmp0(identity, other) == 0;
}

static int connect_link(struct daemon_link *link, struct view *view, struct error *err) {
    const char *given = view->scope.store;
    pid_t writer = given ? store_pool_writer(view->store) : 0;
    if (given && !writer)
        return 0;
    /* Stay connected to the daemon of a `record -o`, to learn when it stops. Any other daemon is
     * left alone, since a connection keeps it from exiting when it is idle. */
    g_autofree char *folder = writer ? daemon_conn_private_folder(writer) : NULL;
    if (!folder && !link->follows)
        return 0;
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    TRY(daemon_conn_new(&conn, folder, err));
    g_autofree char *path = NULL;
    TRY(daemon_conn_locate_store(conn, &path, err));
    if (!given) {
        store_pool_set_path(view->store, path);
    } else if (!is_same_file(given, path)) {
        link->next_try_us += RETRY_OTHER_STORE_US;
        return 0;
    }
    if (link->follows)
        TRY(daemon_conn_follow(conn, err));
    link->conn = STEAL(conn);
    return 0;
}

void daemon_link_step(struct daemon_link *link, struct view *view) {
    int64_t now = g_get_monotonic_time();
    bool is_followed = now <= view->followed_until_us;
    if (link->follows != is_followed) {
        daemon_link_clear(link);
        *link = (struct daemon_link){.follows = is_followed};
    }
    if (!link->conn && now >= link->next_try_us) {
        link->next_try_us = now + RETRY_US;
        /* Without the daemon the page is still right. It is only up to a second late. */
        connect_link(link, view, &(struct error){0});
    }
    if (!link->conn) {
        g_usleep(STEP_MS * 1000UL);
    } else if (daemon_conn_wait_for_commit(link->conn, STEP_MS) < 0) {
        daemon_link_clear(link);
        store_pool_let_writer_finish(view->store);
    }
}
