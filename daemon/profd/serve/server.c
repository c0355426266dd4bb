#include "serve/server.h"

#include "base/map.h"
#include "serve/session.h"

#include <errno.h>
#include <sys/socket.h>

enum { MAX_VIEWERS = 512, PAUSE_MS = 100 };

struct server {
    uv_poll_t poll;
    uv_timer_t pause;
    int socket, n_handles;
    struct service service;
    GMutex mutex;
    GCond viewer_left;
    GHashTable *viewers;
};

struct viewer {
    struct server *server;
    int socket;
};

static void *viewer_run(void *data) {
    g_autofree struct viewer *viewer = data;
    struct server *server = viewer->server;
    session_serve(&server->service, viewer->socket);
    g_mutex_lock(&server->mutex);
    g_hash_table_remove(server->viewers, viewer);
    close(viewer->socket);
    g_cond_signal(&server->viewer_left);
    g_mutex_unlock(&server->mutex);
    return NULL;
}

static void on_connection(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer) {
    struct server *server = timer->data;
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
}

static void on_connection(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct server *server = poll->data;
    int socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno != EAGAIN) {
        uv_poll_stop(poll);
        uv_timer_start(&server->pause, on_pause_over, PAUSE_MS, 0);
    }
    if (socket < 0)
        return;
    struct viewer *viewer = g_new(struct viewer, 1);
    *viewer = (struct viewer){server, socket};
    g_mutex_lock(&server->mutex);
    GThread *thread = g_hash_table_size(server->viewers) < MAX_VIEWERS
                          ? g_thread_try_new("viewer", viewer_run, viewer, NULL)
                          : NULL;
    if (thread)
        g_hash_table_add(server->viewers, viewer);
    g_mutex_unlock(&server->mutex);
    if (thread) {
        g_thread_unref(thread);
        return;
    }
    session_refuse(socket, "the daemon has too many viewers; try again");
    close(socket);
    g_free(viewer);
}

struct server *server_new(uv_loop_t *loop, int socket, struct collector *collector,
                          const char *store_path) {
    struct server *server = g_new0(struct server, 1);
    server->socket = socket;
    server->service = (struct service){collector, store_path, clock_now()};
    server->viewers = map_new(NULL);
    g_mutex_init(&server->mutex);
    g_cond_init(&server->viewer_left);
    server->poll.data = server->pause.data = server;
    if (uv_poll_init(loop, &server->poll, socket) != 0 || uv_timer_init(loop, &server->pause) != 0)
        g_error("cannot watch the viewers' socket");
    server->n_handles = 2;
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
    return server;
}

bool server_has_viewers(struct server *server) {
    g_mutex_lock(&server->mutex);
    bool any = g_hash_table_size(server->viewers) > 0;
    g_mutex_unlock(&server->mutex);
    return any;
}

static void on_closed(uv_handle_t *handle) {
    struct server *server = handle->data;
    if (--server->n_handles > 0)
        return;
    g_hash_table_unref(server->viewers);
    g_mutex_clear(&server->mutex);
    g_cond_clear(&server->viewer_left);
    g_free(server);
}

void server_close(struct server *server) {
    uv_close((uv_handle_t *)&server->poll, on_closed);
    uv_close((uv_handle_t *)&server->pause, on_closed);
    close(server->socket);
    g_mutex_lock(&server->mutex);
    MAP_FOR_EACH(const struct viewer, viewer, server->viewers)
        shutdown(viewer->socket, SHUT_RDWR);
    while (g_hash_table_size(server->viewers) > 0)
        g_cond_wait(&server->viewer_left, &server->mutex);
    g_mutex_unlock(&server->mutex);
}
