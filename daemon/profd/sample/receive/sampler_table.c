#include "sample/receive/sampler_table.h"

#include "base/map.h"
#include "store/db/schema.h"

enum { PACKETS_PER_TURN = 16, ANSWER_S = 40 };
/* Stacks repeat, so a chunk of a few seconds takes far less for each sample than a short one. */
#define COMMIT_AGE_NS INT64_C(4000000000)
#define FOLLOWED_COMMIT_AGE_NS INT64_C(250000000)
enum { COMMIT_BYTES = 8 << 20 };

struct sampler_socket {
    uv_poll_t poll;
    struct sampler_table *sampler_table;
    struct sampler_conn *conn;
    bool awaits_status;
    int polled; /* the socket, even after the connection has ended */
    /* Under the mutex: */
    int socket; /* -1 once the connection has ended */
    uint64_t answered;
    bool is_stalled;
};

struct sampler_table {
    struct producer_table *producer_table;
    int64_t committed;
    size_t uncommitted_bytes;
    bool is_owed, store_fails;
    int failed_pid;
    struct error failure;

    GMutex mutex;
    GCond answered;
    GPtrArray *connections;
    uint64_t serial;
};

struct sampler_table *sampler_table_new(struct producer_table *producer_table) {
    struct sampler_table *sampler_table = g_new0(struct sampler_table, 1);
    sampler_table->producer_table = producer_table;
    sampler_table->connections = g_ptr_array_new();
    g_mutex_init(&sampler_table->mutex);
    g_cond_init(&sampler_table->answered);
    return sampler_table;
}

void sampler_table_free(struct sampler_table *sampler_table) {
    g_ptr_array_unref(sampler_table->connections);
    g_mutex_clear(&sampler_table->mutex);
    g_cond_clear(&sampler_table->answered);
    g_free(sampler_table);
}

static void disconnect(struct sampler_socket *connection, const char *state, const char *cause) {
    struct sampler_table *sampler_table = connection->sampler_table;
    if (connection->socket < 0)
        return;
    sampler_conn_end(connection->conn, state, cause);
    uv_poll_stop(&connection->poll);
    g_mutex_lock(&sampler_table->mutex);
    /* Closing the libuv handle removes its descriptor number from the loop, even if another file
     * has that number by then. So only shut the socket down here, and keep it open for as long as
     * the handle. */
    shutdown(steal_fd(&connection->socket), SHUT_RDWR);
    g_cond_broadcast(&sampler_table->answered);
    g_mutex_unlock(&sampler_table->mutex);
    sampler_table->is_owed = true;
    sampler_table->producer_table->on_change(sampler_table->producer_table);
}

static void fail(struct sampler_socket *connection, const char *why) {
    struct sampler_table *sampler_table = connection->sampler_table;
    sampler_table->failed_pid = connection->conn->settings.pid;
    error_format(&sampler_table->failure, "%s", why);
    log_line("the sampling of pid %d failed: %s", sampler_table->failed_pid, why);
    disconnect(connection, PROCESS_INCOMPLETE, "its sampler failed");
}

static int take_packet(struct sampler_socket *connection, struct reader packet, struct error *err) {
    if (!connection->awaits_status)
        return sampler_conn_read_packet(connection->conn, packet, err);
    connection->awaits_status = false;
    struct sampler_status status = {0};
    memcpy(&status, packet.at, MIN(reader_left(&packet), sizeof(status) - 1));
    return status.failure ? error_set(err, status.failure, "%s", status.why) : 0;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct sampler_socket *connection = (struct sampler_socket *)poll;
    struct sampler_table *sampler_table = connection->sampler_table;
    g_autofree void *packet = g_malloc(SAMPLER_PACKET_BYTES);
    for (int turn = 0; turn < PACKETS_PER_TURN && connection->socket >= 0; turn++) {
        ssize_t length = recv(connection->socket, packet, SAMPLER_PACKET_BYTES, MSG_DONTWAIT);
        struct error err;
        /* If a sampler exits with our request unread, the socket reports a reset before its last
         * packets. Read on. */
        if (length < 0 && errno == ECONNRESET)
            continue;
        if (length < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (length > 0 && take_packet(connection, reader_of(packet, (size_t)length), &err) < 0)
            fail(connection, err.text);
        else if (length <= 0 &&
                 (connection->awaits_status || g_hash_table_size(connection->conn->running) > 0))
            fail(connection, "the sampler has gone");
        else if (length <= 0)
            disconnect(connection, PROCESS_EXITED, NULL);
        sampler_table->uncommitted_bytes += (size_t)MAX(length, 0);
    }
    /* libuv stops a poll that has reported an error. */
    if (connection->socket >= 0)
        uv_poll_start(poll, UV_READABLE, on_readable);
    g_mutex_lock(&sampler_table->mutex);
    connection->is_stalled &= connection->answered == connection->conn->serial;
    connection->answered = connection->conn->serial;
    g_cond_broadcast(&sampler_table->answered);
    g_mutex_unlock(&sampler_table->mutex);
    if (sampler_table->uncommitted_bytes >= COMMIT_BYTES)
        sampler_table->producer_table->on_change(sampler_table->producer_table);
}

void sampler_table_add(struct sampler_table *sampler_table, struct sampler_conn *conn, int socket,
                       bool awaits_status) {
    struct sampler_socket *connection = g_new(struct sampler_socket, 1);
    *connection = (struct sampler_socket){.sampler_table = sampler_table,
                                          .conn = conn,
                                          .awaits_status = awaits_status,
                                          .polled = socket,
                                          .socket = socket};
    uv_poll_init(sampler_table->producer_table->loop, &connection->poll, socket);
    uv_poll_start(&connection->poll, UV_READABLE, on_readable);
    if (sampler_table->failed_pid == conn->settings.pid)
        sampler_table->failed_pid = 0;
    g_mutex_lock(&sampler_table->mutex);
    connection->answered = conn->serial = sampler_table->serial;
    g_ptr_array_add(sampler_table->connections, connection);
    g_mutex_unlock(&sampler_table->mutex);
    sampler_table->producer_table->on_change(sampler_table->producer_table);
}

struct sampler_conn *sampler_table_find(struct sampler_table *sampler_table, int pid,
                                        bool anywhere) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, sampler_table->connections)
        if (connection->socket >= 0 &&
            (connection->conn->settings.pid == pid ||
             (anywhere && map_get(connection->conn->running, (uint64_t)pid))))
            return connection->conn;
    return NULL;
}

void sampler_table_stop(struct sampler_table *sampler_table, struct sampler_conn *conn) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections) {
        g_mutex_lock(&sampler_table->mutex);
        bool is_stalled = connection->is_stalled;
        g_mutex_unlock(&sampler_table->mutex);
        if (connection->conn == conn && is_stalled)
            fail(connection, "the sampler does not answer");
        else if (connection->conn == conn)
            disconnect(connection, PROCESS_LEFT_RUNNING, NULL);
    }
}

void sampler_table_forget_stored(struct sampler_table *sampler_table) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections) {
        struct sampler_conn *conn = connection->conn;
        bool has_past = conn->run;
        conn->seen_process = 0;
        POINTERS_FOR_EACH(struct image, image, conn->images) {
            has_past |= image->target.process != 0;
            image->producer_process = 0;
        }
        if (has_past && connection->socket >= 0)
            fail(connection, "the store that had its samples was lost");
        if (has_past)
            g_ptr_array_set_size(conn->images, 0);
    }
}

const char *sampler_table_failure(const struct sampler_table *sampler_table, int pid) {
    return sampler_table->failed_pid == pid ? sampler_table->failure.text : NULL;
}

bool sampler_table_are_stalled(struct sampler_table *sampler_table) {
    bool any = false;
    g_mutex_lock(&sampler_table->mutex);
    POINTERS_FOR_EACH(const struct sampler_socket, connection, sampler_table->connections)
        any |= connection->is_stalled;
    g_mutex_unlock(&sampler_table->mutex);
    return any;
}

bool sampler_table_are_idle(const struct sampler_table *sampler_table) {
    return sampler_table->connections->len == 0;
}

static void on_closed(uv_handle_t *handle) {
    close(((struct sampler_socket *)handle)->polled);
    sampler_conn_free(((struct sampler_socket *)handle)->conn);
    g_free(handle);
}

static void remove_ended(struct sampler_table *sampler_table, bool even_unstored) {
    g_mutex_lock(&sampler_table->mutex);
    for (guint i = sampler_table->connections->len; i-- > 0;) {
        struct sampler_socket *connection = sampler_table->connections->pdata[i];
        if (connection->socket < 0 && (even_unstored || connection->conn->images->len == 0))
            uv_close(g_ptr_array_steal_index(sampler_table->connections, i), on_closed);
    }
    g_mutex_unlock(&sampler_table->mutex);
}

/* While the store fails, nothing is read. The kernel's buffers then fill, and it counts the loss.
 */
static void note_store(struct sampler_table *sampler_table, bool fails, const struct error *why) {
    if (fails && !sampler_table->store_fails)
        log_line("cannot store samples: %s", why->text);
    sampler_table->store_fails = fails;
    g_mutex_lock(&sampler_table->mutex);
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections) {
        connection->is_stalled |= fails;
        if (connection->socket >= 0)
            uv_poll_start(&connection->poll, fails ? 0 : UV_READABLE, on_readable);
    }
    g_cond_broadcast(&sampler_table->answered);
    g_mutex_unlock(&sampler_table->mutex);
}

static bool commit(struct sampler_table *sampler_table) {
    struct database *database = sampler_table->producer_table->database;
    database_begin_writing(database);
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections)
        sampler_conn_write_batches(connection->conn);
    struct error err;
    bool fails = database_commit(database, &err) < 0;
    if (fails || sampler_table->store_fails)
        note_store(sampler_table, fails, &err);
    if (!fails)
        POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections)
            sampler_conn_batches_committed(connection->conn);
    return !fails;
}

void sampler_table_close_window(struct sampler_table *sampler_table, int64_t process) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, sampler_table->connections)
        POINTERS_FOR_EACH(struct image, image, connection->conn->images)
            if (image->target.process == process && !image->target.is_shared)
                sampler_table->is_owed = image->closes_window = true;
}

bool sampler_table_pass(struct sampler_table *sampler_table, bool syncing, bool followed) {
    int64_t now = clock_now();
    if (!syncing && !sampler_table->is_owed && sampler_table->uncommitted_bytes < COMMIT_BYTES &&
        now - sampler_table->committed < (followed ? FOLLOWED_COMMIT_AGE_NS : COMMIT_AGE_NS))
        return false;
    bool any = false, postponed = false;
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections)
        any |= sampler_conn_take_batches(connection->conn, syncing, &postponed);
    bool committed = any && commit(sampler_table);
    sampler_table->is_owed = postponed && (syncing || sampler_table->is_owed);
    sampler_table->committed = now;
    sampler_table->uncommitted_bytes = 0;
    remove_ended(sampler_table, false);
    return committed;
}

void sampler_table_close(struct sampler_table *sampler_table) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections)
        disconnect(connection, PROCESS_INCOMPLETE, "the recording stopped while it was running");
    sampler_table_pass(sampler_table, true, false);
    remove_ended(sampler_table, true);
}

static bool is_behind(const struct sampler_socket *connection, uint64_t serial) {
    return connection->socket >= 0 && connection->answered < serial;
}

static bool any_is_awaited(const struct sampler_table *sampler_table, uint64_t serial) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, sampler_table->connections)
        if (is_behind(connection, serial) && !connection->is_stalled)
            return true;
    return false;
}

void sampler_table_wait(struct sampler_table *sampler_table) {
    gint64 deadline = g_get_monotonic_time() + (gint64)ANSWER_S * G_TIME_SPAN_SECOND;
    g_mutex_lock(&sampler_table->mutex);
    uint64_t serial = ++sampler_table->serial;
    POINTERS_FOR_EACH(const struct sampler_socket, connection, sampler_table->connections)
        if (connection->socket >= 0)
            send(connection->socket, &serial, sizeof(serial), MSG_DONTWAIT | MSG_NOSIGNAL);
    while (any_is_awaited(sampler_table, serial) &&
           g_cond_wait_until(&sampler_table->answered, &sampler_table->mutex, deadline))
        continue;
    POINTERS_FOR_EACH(struct sampler_socket, connection, sampler_table->connections)
        connection->is_stalled |= is_behind(connection, serial);
    g_mutex_unlock(&sampler_table->mutex);
}
