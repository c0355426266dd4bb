#include "serve/session.h"

#include "proto/message.h"
#include "query/questions/activity.h"
#include "sample/receive/sampler_table.h"
#include "serve/controls/controls.h"
#include "serve/streaming.h"
#include "stream/subscription.h"
#include "table/packed_table.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

enum { MAX_REQUEST_BYTES = 1 << 20, STALL_CHECK_US = 100000 };
/* A query is stopped when the WAL is over MAX_WAL_BYTES, and has grown by WAL_GRACE_BYTES during
 * the query's transaction. */
enum { MAX_WAL_BYTES = 128 << 20, WAL_GRACE_BYTES = 16 << 20 };

/* Returned by an answer that has sent its own last reply, and left the table empty. */
enum { REPLIED = INT_MAX };

DEFINE_CLEANUP(struct channel *, channel_free)

struct session {
    struct sink sink;
    const struct service *service;
    int socket;
    struct channel *channel;
    struct database *database; /* of the question being answered */
    int64_t wal_bytes_before;  /* before the question's read transaction began */
    bool holds_up_wal;
};

/* A WAL cannot restart while a read transaction needs it, so a long query could fill the disk. */
static bool holds_up_wal(struct session *session) {
    if (!session->database)
        return false;
    int64_t bytes = collector_wal_bytes(session->service->collector);
    if (sqlite3_txn_state(session->database->handle, NULL) == SQLITE_TXN_NONE ||
        bytes < session->wal_bytes_before)
        session->wal_bytes_before = bytes;
    session->holds_up_wal |=
        bytes > MAX_WAL_BYTES && bytes - session->wal_bytes_before > WAL_GRACE_BYTES;
    return session->holds_up_wal;
}

int session_send(struct channel *channel) {
    int result;
    while ((result = channel_send(channel)) == -EAGAIN)
        continue;
    return result;
}

static int send_error(struct channel *channel, const char *text, const char *suggestion) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    msgpack_packer *packer = channel_packer(channel);
    msgpack_pack_map(packer, 3);
    packed_entry_write(packer, "done", CELL_BOOL(true));
    packed_entry_write(packer, "error", CELL_STRING(valid));
    packed_entry_write(packer, "suggestion", CELL_STRING(suggestion));
    return session_send(channel);
}

static int send_rows(struct sink *sink, const struct table *table, bool last) {
    struct session *session = (struct session *)sink;
    packed_table_write(channel_packer(session->channel), table, last);
    int result;
    while ((result = channel_send(session->channel)) == -EAGAIN && !holds_up_wal(session))
        continue;
    return result;
}

bool session_has_left(int socket) {
    return poll(&(struct pollfd){.fd = socket}, 1, 0) > 0;
}

static bool must_stop(void *data) {
    struct session *session = data;
    return session_has_left(session->socket) || holds_up_wal(session);
}

/* Options are parsed from text, as the command line's are. Returns NULL for any other type. */
static char *text_of(const msgpack_object *object) {
    switch (object->type) {
    case MSGPACK_OBJECT_STR:
        return object->via.str.size ? g_strndup(object->via.str.ptr, object->via.str.size)
                                    : g_strdup("");
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return g_strdup_printf("%" PRId64, object->via.i64);
    case MSGPACK_OBJECT_BOOLEAN:
        return g_strdup(object->via.boolean ? "true" : "false");
    default:
        return NULL;
    }
}

static int read_options(const msgpack_object *request, GHashTable *options, struct error *err) {
    msgpack_object_map given = message_map(message_get(request, "options"));
    for (uint32_t i = 0; i < given.size; i++) {
        g_autofree char *name = text_of(&given.ptr[i].key);
        g_autofree char *value = text_of(&given.ptr[i].val);
        if (!name || !value)
            return error_set(err, -EINVAL, "an option must be a string, an integer or a boolean");
        g_hash_table_insert(options, STEAL(name), STEAL(value));
    }
    return 0;
}

struct store_report {
    struct table *table;
    struct error loss; /* empty if there was none */
};

static void note_store_trouble(const struct collector_state *state, void *data) {
    struct store_report *report = data;
    struct table *table = report->table;
    if (storage_recent_loss(state->storage)) {
        error_format(&report->loss, "%s", storage_recent_loss(state->storage));
        table_note(table, NOTE_STORE_LOST, "An earlier store was lost: %s.", report->loss.text);
    }
    if (!state->store_trouble && !sampler_table_are_stalled(state->sampler_table))
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    if (state->store_trouble)
        table_note_inexact(table, NOTE_STORE_ERROR, "the daemon cannot store new events: %s.",
                           state->store_trouble);
    else
        table_note_inexact(table, NOTE_UNFINISHED,
                           "a sampler has not answered, so its last samples are missing.");
}

static int subscribe(struct session *session, GHashTable *options, struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(NULL);
    TRY(question_set_options_of(question, SUBSCRIPTION_ASK, SUBSCRIPTION_OPTIONS, options, err));
    TRY(streaming_send_events(session->service, session->socket, session->channel, question, err));
    return REPLIED;
}

static int answer_question(struct session *session, const struct question_kind *kind,
                           GHashTable *options, struct table *table, struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(kind);
    TRY(question_set_options(question, options, err));
    struct store_report report = {table};
    collector_call(session->service->collector, note_store_trouble, &report);
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, session->service->store_path, err));
    session->database = database;
    session->wal_bytes_before = collector_wal_bytes(session->service->collector);
    session->holds_up_wal = false;
    int result = question_answer(question, database, table, must_stop, session, err);
    session->database = NULL;
    if (result < 0 && report.loss.text[0]) {
        struct error first = *err;
        error_format(err, "%.240s (an earlier store was lost: %.240s)", first.text,
                     report.loss.text);
        error_suggest(err, result, "%s", first.suggestion);
    }
    if (result >= 0 || !session->holds_up_wal)
        return result;
    log_line("stopped a query that kept the store's log from starting again");
    return error_set(err, -EINTR,
                     "the query was stopped because the store's log passed %d MiB while it "
                     "ran; ask for less, read the answer faster, or query a copy",
                     MAX_WAL_BYTES >> 20);
}

static int answer(struct session *session, const msgpack_object *request, struct table *table,
                  struct error *err) {
    int64_t version = message_integer(message_get(request, "version"));
    g_autofree char *ask = text_of(message_get(request, "ask"));
    if (version < 1 || !ask)
        return error_set(err, -EINVAL, "a request is a map with a \"version\" and an \"ask\"");
    if (version > VIEWER_PROTOCOL_VERSION)
        return error_set(err, -EPROTONOSUPPORT,
                         "the viewer speaks protocol %" PRId64
                         ", and this profd speaks up to %d; upgrade profd",
                         version, VIEWER_PROTOCOL_VERSION);
    g_autoptr(GHashTable) options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    TRY(read_options(request, options, err));
    if (strcmp(ask, "follow") == 0)
        return streaming_announce_commits(session->service, session->socket, session->channel, err);
    if (strcmp(ask, SUBSCRIPTION_ASK) == 0)
        return subscribe(session, options, err);
    const struct question_kind *kind =
        strcmp(ask, question_activity.name) == 0 ? &question_activity : question_kind_named(ask);
    CLEANUP(close) int attached = channel_take_attached(session->channel);
    struct service service = *session->service;
    service.attached = attached;
    return kind ? answer_question(session, kind, options, table, err)
                : controls_run(&service, ask, options, table, err);
}

void session_serve(const struct service *service, int socket) {
    CLEANUP(channel_free) struct channel *channel = channel_new(socket, MAX_REQUEST_BYTES);
    struct session session = {{send_rows}, service, socket, channel};
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_usec = STALL_CHECK_US},
               sizeof(struct timeval));
    for (int result = channel ? 0 : -ENOMEM; result == 0;) {
        const msgpack_object *request;
        result = channel_receive(channel, &request);
        if (result == -EMSGSIZE || result == -EBADMSG)
            send_error(channel,
                       result == -EMSGSIZE ? "a request may have 1 MiB at most"
                                           : "that is not msgpack",
                       "");
        if (result <= 0)
            return;
        CLEANUP(table_free) struct table *table = table_new(&session.sink);
        struct error err;
        result = answer(&session, request, table, &err);
        result = result < 0          ? send_error(channel, err.text, err.suggestion)
                 : result == REPLIED ? 0
                                     : table_finish(table);
    }
}

void session_refuse(int socket, const char *reason) {
    CLEANUP(channel_free) struct channel *channel = channel_new(socket, 0);
    if (channel)
        send_error(channel, reason, "");
}
