#include "view/daemon_link.h"

#include "store/db/file_id.h"
#include "view/store_pool.h"

enum { STEP_MS = 40, RETRY_US = 200000, RETRY_FOR_A_FILE_US = 2000000 };

void daemon_link_clear(struct daemon_link *link) {
    daemon_conn_free(STEAL(link->conn));
}

static bool is_same_file(const char *path, const char *other_path) {
    g_autofree char *identity = store_identity(path), *other = store_identity(other_path);
    return identity && g_strcmp0(identity, other) == 0;
}

static int follow_daemon(struct daemon_link *link, struct view *view, struct error *err) {
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    g_autofree char *path = NULL;
    TRY(daemon_conn_new(&conn, NULL, err));
    TRY(daemon_conn_locate_store(conn, &path, err));
    if (!view->scope.store)
        store_pool_set_path(view->store, path);
    else if (!is_same_file(view->scope.store, path))
        return 0;
    TRY(daemon_conn_follow(conn, err));
    link->conn = STEAL(conn);
    return 0;
}

void daemon_link_step(struct daemon_link *link, struct view *view) {
    int64_t now = g_get_monotonic_time();
    if (now > view->followed_until_us) {
        daemon_link_clear(link);
    } else if (!link->conn && now >= link->next_try_us) {
        /* Without a daemon the page is still right. It is only up to a second late. */
        follow_daemon(link, view, &(struct error){0});
        link->next_try_us = now + (view->scope.store ? RETRY_FOR_A_FILE_US : RETRY_US);
    }
    if (!link->conn)
        g_usleep(STEP_MS * 1000UL);
    else if (daemon_conn_wait_for_commit(link->conn, STEP_MS) < 0)
        daemon_link_clear(link);
}
