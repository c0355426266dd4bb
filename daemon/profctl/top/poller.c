#include "top/poller.h"

#include "cli/ask.h"
#include "cli/daemon_conn.h"

#include <errno.h>
#include <sys/socket.h>

/* The pause after a reading is at least this many times as long as the reading took. */
enum { REST_FACTOR = 4 };

struct poller {
    const char *path;
    int64_t interval_us;
    GThread *thread;
    bool had_daemon;

    GMutex mutex;
    GCond changed;
    struct daemon_conn *conn; /* only the thread changes it */
    GHashTable *wanted[PANES];
    unsigned wishes; /* how often @wanted has changed */
    struct poll_result *latest;
    int64_t asked_us;
    bool stopping;
};

void reading_free(struct poll_result *reading) {
    if (!reading)
        return;
    for (int pane = 0; pane < PANES; pane++)
        pane_data_free(reading->pane_data[pane]);
    g_free(reading->trouble);
    g_free(reading->file);
    g_free(reading);
}

static bool is_stopping(void *data) {
    struct poller *poller = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&poller->mutex);
    return poller->stopping;
}

static void set_link(struct poller *poller, struct daemon_conn *conn) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&poller->mutex);
    daemon_conn_free(poller->conn);
    poller->conn = conn;
    poller->had_daemon |= conn != NULL;
}

/* Once a daemon has answered, never fall back to the user's own store, because that daemon may have
 * been on another machine. */
static int ask_pane(struct poller *poller, GHashTable *options, struct table *table, char **file,
                    struct error *err) {
    if (!poller->path && !poller->conn) {
        struct daemon_conn *conn = NULL;
        int connected = daemon_conn_new(&conn, NULL, err);
        if (connected < 0 && (connected != -ENOENT || poller->had_daemon))
            return connected;
        set_link(poller, conn);
    }
    if (is_stopping(poller))
        return error_set(err, -EINTR, "interrupted");
    if (poller->conn) {
        int result = daemon_conn_ask(poller->conn, question_activity.name, options, table, err);
        if (result < 0 && result != -EREMOTEIO)
            set_link(poller, NULL);
        return result;
    }
    CLEANUP(question_free) struct question *question = question_new(&question_activity);
    TRY(question_set_options(question, options, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_store(&database, poller->path, err));
    g_free(*file);
    *file = g_strdup(database->path);
    return question_answer(question, database, table, is_stopping, poller, err);
}

int poller_ask_once(const char *path, GHashTable *options, struct table *table, struct error *err) {
    struct poller poller = {.path = path};
    g_autofree char *file = NULL;
    g_mutex_init(&poller.mutex);
    int result = ask_pane(&poller, options, table, &file, err);
    daemon_conn_free(poller.conn);
    g_mutex_clear(&poller.mutex);
    return result;
}

/* Takes @options. */
static struct poll_result *read_panes(struct poller *poller, GHashTable *options[PANES]) {
    struct poll_result *reading = g_new0(struct poll_result, 1);
    for (int pane = 0; pane < PANES; pane++) {
        g_autoptr(GHashTable) own = options[pane];
        if (!own || reading->trouble)
            continue;
        CLEANUP(pane_data_free) struct pane_data *pane_data = pane_data_new();
        struct error err;
        if (ask_pane(poller, own, pane_data->table, &reading->file, &err) < 0)
            reading->trouble = g_strdup(err.text);
        else if (table_finish(pane_data->table) == 0)
            reading->pane_data[pane] = STEAL(pane_data);
    }
    return reading;
}

static void *keep_asking(void *data) {
    struct poller *poller = data;
    int64_t took_before = 0;
    g_mutex_lock(&poller->mutex);
    while (!poller->stopping) {
        unsigned wishes = poller->wishes;
        GHashTable *options[PANES];
        for (int pane = 0; pane < PANES; pane++)
            options[pane] = poller->wanted[pane] ? g_hash_table_ref(poller->wanted[pane]) : NULL;
        int64_t start = poller->asked_us = g_get_monotonic_time();
        g_mutex_unlock(&poller->mutex);
        CLEANUP(reading_free) struct poll_result *reading = read_panes(poller, options);
        g_mutex_lock(&poller->mutex);
        poller->asked_us = 0;
        if (wishes == poller->wishes && wishes > 0) {
            reading_free(poller->latest);
            poller->latest = STEAL(reading);
        }
        /* Base the pause on the shorter of the last two answers. A single slow answer may only mean
         * that the daemon was stopped. */
        int64_t now = g_get_monotonic_time(), rest = REST_FACTOR * MIN(now - start, took_before);
        took_before = now - start;
        while (!poller->stopping && wishes == poller->wishes &&
               g_cond_wait_until(&poller->changed, &poller->mutex,
                                 MAX(start + poller->interval_us, now + rest)))
            continue;
    }
    g_mutex_unlock(&poller->mutex);
    return NULL;
}

struct poller *poller_new(const char *path, int64_t interval_ns) {
    struct poller *poller = g_new(struct poller, 1);
    *poller = (struct poller){.path = path, .interval_us = interval_ns / 1000};
    g_mutex_init(&poller->mutex);
    g_cond_init(&poller->changed);
    poller->thread = g_thread_new("poller", keep_asking, poller);
    return poller;
}

void poller_want(struct poller *poller, GHashTable *options[PANES]) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&poller->mutex);
    for (int pane = 0; pane < PANES; pane++) {
        g_clear_pointer(&poller->wanted[pane], g_hash_table_unref);
        poller->wanted[pane] = options[pane];
    }
    g_clear_pointer(&poller->latest, reading_free);
    poller->wishes++;
    g_cond_signal(&poller->changed);
}

struct poll_result *poller_take(struct poller *poller) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&poller->mutex);
    return STEAL(poller->latest);
}

int64_t poller_waited_ns(struct poller *poller) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&poller->mutex);
    return poller->asked_us ? 1000 * (g_get_monotonic_time() - poller->asked_us) : 0;
}

void poller_free(struct poller *poller) {
    if (!poller)
        return;
    g_mutex_lock(&poller->mutex);
    poller->stopping = true;
    if (poller->conn)
        shutdown(poller->conn->socket, SHUT_RDWR);
    g_mutex_unlock(&poller->mutex);
    poller_want(poller, (GHashTable *[PANES]){0});
    g_thread_join(poller->thread);
    daemon_conn_free(poller->conn);
    g_mutex_clear(&poller->mutex);
    g_cond_clear(&poller->changed);
    g_free(poller);
}
