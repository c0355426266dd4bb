#include "sample/receive/feeds.h"

#include "base/map.h"
#include "store/db/schema.h"

enum { PACKETS_PER_TURN = 16, ANSWER_S = 40 };
/* Stacks repeat, so a chunk of a few seconds takes far less for each sample than a short one. */
#define COMMIT_AGE_NS INT64_C(4000000000)
#define FOLLOWED_COMMIT_AGE_NS INT64_C(250000000)
enum { COMMIT_BYTES = 8 << 20 };

struct sampler_socket {
    uv_poll_t poll;
    struct feeds *feeds;
    struct feed *feed;
    bool awaits_verdict;
    int polled; /* the socket, even after the feed has ended */
    /* Under the mutex: */
    int socket; /* -1 once the feed has ended */
    uint64_t answered;
    bool is_stalled;
};

struct feeds {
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

struct feeds *feeds_new(struct producer_table *producer_table) {
    struct feeds *feeds = g_new0(struct feeds, 1);
    feeds->producer_table = producer_table;
    feeds->connections = g_ptr_array_new();
    g_mutex_init(&feeds->mutex);
    g_cond_init(&feeds->answered);
    return feeds;
}

void feeds_free(struct feeds *feeds) {
    g_ptr_array_unref(feeds->connections);
    g_mutex_clear(&feeds->mutex);
    g_cond_clear(&feeds->answered);
    g_free(feeds);
}

static void disconnect(struct sampler_socket *connection, const char *state, const char *cause) {
    struct feeds *feeds = connection->feeds;
    if (connection->socket < 0)
        return;
    feed_end(connection->feed, state, cause);
    uv_poll_stop(&connection->poll);
    g_mutex_lock(&feeds->mutex);
    /* Closing the libuv handle removes its descriptor number from the loop, even if another file
     * has that number by then. So only shut the socket down here, and keep it open for as long as
     * the handle. */
    shutdown(steal_fd(&connection->socket), SHUT_RDWR);
    g_cond_broadcast(&feeds->answered);
    g_mutex_unlock(&feeds->mutex);
    feeds->is_owed = true;
    feeds->producer_table->on_change(feeds->producer_table);
}

static void fail(struct sampler_socket *connection, const char *why) {
    struct feeds *feeds = connection->feeds;
    feeds->failed_pid = connection->feed->settings.pid;
    error_format(&feeds->failure, "%s", why);
    log_line("the sampling of pid %d failed: %s", feeds->failed_pid, why);
    disconnect(connection, PROCESS_INCOMPLETE, "its sampler failed");
}

static int take_packet(struct sampler_socket *connection, struct reader packet, struct error *err) {
    if (!connection->awaits_verdict)
        return feed_read_packet(connection->feed, packet, err);
    connection->awaits_verdict = false;
    struct sampler_verdict verdict = {0};
    memcpy(&verdict, packet.at, MIN(reader_left(&packet), sizeof(verdict) - 1));
    return verdict.failure ? error_set(err, verdict.failure, "%s", verdict.why) : 0;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct sampler_socket *connection = (struct sampler_socket *)poll;
    struct feeds *feeds = connection->feeds;
    g_autofree void *packet = g_malloc(FEED_PACKET_BYTES);
    for (int turn = 0; turn < PACKETS_PER_TURN && connection->socket >= 0; turn++) {
        ssize_t length = recv(connection->socket, packet, FEED_PACKET_BYTES, MSG_DONTWAIT);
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
                 (connection->awaits_verdict || g_hash_table_size(connection->feed->running) > 0))
            fail(connection, "the sampler has gone");
        else if (length <= 0)
            disconnect(connection, PROCESS_EXITED, NULL);
        feeds->uncommitted_bytes += (size_t)MAX(length, 0);
    }
    /* libuv stops a poll that has reported an error. */
    if (connection->socket >= 0)
        uv_poll_start(poll, UV_READABLE, on_readable);
    g_mutex_lock(&feeds->mutex);
    connection->is_stalled &= connection->answered == connection->feed->serial;
    connection->answered = connection->feed->serial;
    g_cond_broadcast(&feeds->answered);
    g_mutex_unlock(&feeds->mutex);
    if (feeds->uncommitted_bytes >= COMMIT_BYTES)
        feeds->producer_table->on_change(feeds->producer_table);
}

void feeds_add(struct feeds *feeds, struct feed *feed, int socket, bool awaits_verdict) {
    struct sampler_socket *connection = g_new(struct sampler_socket, 1);
    *connection = (struct sampler_socket){.feeds = feeds,
                                          .feed = feed,
                                          .awaits_verdict = awaits_verdict,
                                          .polled = socket,
                                          .socket = socket};
    uv_poll_init(feeds->producer_table->loop, &connection->poll, socket);
    uv_poll_start(&connection->poll, UV_READABLE, on_readable);
    if (feeds->failed_pid == feed->settings.pid)
        feeds->failed_pid = 0;
    g_mutex_lock(&feeds->mutex);
    connection->answered = feed->serial = feeds->serial;
    g_ptr_array_add(feeds->connections, connection);
    g_mutex_unlock(&feeds->mutex);
    feeds->producer_table->on_change(feeds->producer_table);
}

struct feed *feeds_find(struct feeds *feeds, int pid, bool anywhere) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, feeds->connections)
        if (connection->socket >= 0 &&
            (connection->feed->settings.pid == pid ||
             (anywhere && map_get(connection->feed->running, (uint64_t)pid))))
            return connection->feed;
    return NULL;
}

void feeds_stop(struct feeds *feeds, struct feed *feed) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections) {
        g_mutex_lock(&feeds->mutex);
        bool is_stalled = connection->is_stalled;
        g_mutex_unlock(&feeds->mutex);
        if (connection->feed == feed && is_stalled)
            fail(connection, "the sampler does not answer");
        else if (connection->feed == feed)
            disconnect(connection, PROCESS_LEFT_RUNNING, NULL);
    }
}

void feeds_forget_stored(struct feeds *feeds) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections) {
        struct feed *feed = connection->feed;
        bool has_past = feed->run;
        feed->seen_process = 0;
        POINTERS_FOR_EACH(struct image, image, feed->images) {
            has_past |= image->target.process != 0;
            image->producer_process = 0;
        }
        if (has_past && connection->socket >= 0)
            fail(connection, "the store that had its samples was lost");
        if (has_past)
            g_ptr_array_set_size(feed->images, 0);
    }
}

const char *feeds_failure(const struct feeds *feeds, int pid) {
    return feeds->failed_pid == pid ? feeds->failure.text : NULL;
}

bool feeds_are_stalled(struct feeds *feeds) {
    bool any = false;
    g_mutex_lock(&feeds->mutex);
    POINTERS_FOR_EACH(const struct sampler_socket, connection, feeds->connections)
        any |= connection->is_stalled;
    g_mutex_unlock(&feeds->mutex);
    return any;
}

bool feeds_are_idle(const struct feeds *feeds) {
    return feeds->connections->len == 0;
}

static void on_closed(uv_handle_t *handle) {
    close(((struct sampler_socket *)handle)->polled);
    feed_free(((struct sampler_socket *)handle)->feed);
    g_free(handle);
}

static void remove_ended(struct feeds *feeds, bool even_unstored) {
    g_mutex_lock(&feeds->mutex);
    for (guint i = feeds->connections->len; i-- > 0;) {
        struct sampler_socket *connection = feeds->connections->pdata[i];
        if (connection->socket < 0 && (even_unstored || connection->feed->images->len == 0))
            uv_close(g_ptr_array_steal_index(feeds->connections, i), on_closed);
    }
    g_mutex_unlock(&feeds->mutex);
}

/* While the store fails, nothing is read. The kernel's buffers then fill, and it counts the loss.
 */
static void note_store(struct feeds *feeds, bool fails, const struct error *why) {
    if (fails && !feeds->store_fails)
        log_line("cannot store samples: %s", why->text);
    feeds->store_fails = fails;
    g_mutex_lock(&feeds->mutex);
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections) {
        connection->is_stalled |= fails;
        if (connection->socket >= 0)
            uv_poll_start(&connection->poll, fails ? 0 : UV_READABLE, on_readable);
    }
    g_cond_broadcast(&feeds->answered);
    g_mutex_unlock(&feeds->mutex);
}

static bool commit(struct feeds *feeds) {
    struct database *database = feeds->producer_table->database;
    database_begin_writing(database);
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections)
        feed_write_batches(connection->feed);
    struct error err;
    bool fails = database_commit(database, &err) < 0;
    if (fails || feeds->store_fails)
        note_store(feeds, fails, &err);
    if (!fails)
        POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections)
            feed_batches_committed(connection->feed);
    return !fails;
}

void feeds_close_window(struct feeds *feeds, int64_t process) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, feeds->connections)
        POINTERS_FOR_EACH(struct image, image, connection->feed->images)
            if (image->target.process == process && !image->target.is_shared)
                feeds->is_owed = image->closes_window = true;
}

bool feeds_pass(struct feeds *feeds, bool syncing, bool followed) {
    int64_t now = clock_now();
    if (!syncing && !feeds->is_owed && feeds->uncommitted_bytes < COMMIT_BYTES &&
        now - feeds->committed < (followed ? FOLLOWED_COMMIT_AGE_NS : COMMIT_AGE_NS))
        return false;
    bool any = false, postponed = false;
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections)
        any |= feed_take_batches(connection->feed, syncing, &postponed);
    bool committed = any && commit(feeds);
    feeds->is_owed = postponed && (syncing || feeds->is_owed);
    feeds->committed = now;
    feeds->uncommitted_bytes = 0;
    remove_ended(feeds, false);
    return committed;
}

void feeds_close(struct feeds *feeds) {
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections)
        disconnect(connection, PROCESS_INCOMPLETE, "the recording stopped while it was running");
    feeds_pass(feeds, true, false);
    remove_ended(feeds, true);
}

static bool is_behind(const struct sampler_socket *connection, uint64_t serial) {
    return connection->socket >= 0 && connection->answered < serial;
}

static bool any_is_awaited(const struct feeds *feeds, uint64_t serial) {
    POINTERS_FOR_EACH(const struct sampler_socket, connection, feeds->connections)
        if (is_behind(connection, serial) && !connection->is_stalled)
            return true;
    return false;
}

void feeds_wait(struct feeds *feeds) {
    gint64 deadline = g_get_monotonic_time() + (gint64)ANSWER_S * G_TIME_SPAN_SECOND;
    g_mutex_lock(&feeds->mutex);
    uint64_t serial = ++feeds->serial;
    POINTERS_FOR_EACH(const struct sampler_socket, connection, feeds->connections)
        if (connection->socket >= 0)
            send(connection->socket, &serial, sizeof(serial), MSG_DONTWAIT | MSG_NOSIGNAL);
    while (any_is_awaited(feeds, serial) &&
           g_cond_wait_until(&feeds->answered, &feeds->mutex, deadline))
        continue;
    POINTERS_FOR_EACH(struct sampler_socket, connection, feeds->connections)
        connection->is_stalled |= is_behind(connection, serial);
    g_mutex_unlock(&feeds->mutex);
}
