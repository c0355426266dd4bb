/* tail: a subscription's events, a line each. */
#include "base/map.h"
#include "base/text.h"
#include "cli/ask.h"
#include "cli/daemon_conn.h"
#include "proto/message.h"
#include "stream/subscription.h"
#include "table/packed_table.h"
#include "tail/tail_line.h"

#include <errno.h>

struct tail {
    struct stream_sink sink; /* for a file, whose subscription runs here */
    msgpack_sbuffer packed;
    bool as_json;
    int64_t lines_left;
};

static void read_source(GArray *fields, GStringChunk *texts, const msgpack_object *source) {
    msgpack_object_map map = message_map(source);
    for (uint32_t i = 0; i < map.size; i++) {
        struct cell key = packed_cell_read(texts, &map.ptr[i].key);
        struct field field = {key.text, packed_cell_read(texts, &map.ptr[i].val)};
        if (key.type == CELL_TEXT && field.value.type != CELL_NULL)
            g_array_append_val(fields, field);
    }
}

static void read_keys(GArray *fields, GStringChunk *texts, const msgpack_object *source) {
    msgpack_object_array keys = message_list(message_get(source, "keys"));
    for (uint32_t i = 0; i < keys.size; i++) {
        struct cell key = packed_cell_read(texts, &keys.ptr[i]);
        struct field field = {key.type == CELL_TEXT ? key.text : "", CELL_NONE};
        g_array_append_val(fields, field);
    }
}

static void print_events(struct tail *tail, const msgpack_object *reply) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(16384);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)tail_line_free);
    msgpack_object_array sources = message_list(message_get(reply, "sources"));
    for (uint32_t i = 0; i < sources.size; i++) {
        struct tail_line *line = tail_line_new();
        read_source(line->shared, texts, &sources.ptr[i]);
        read_keys(line->own, texts, &sources.ptr[i]);
        g_ptr_array_add(lines, line);
    }
    msgpack_object_array events = message_list(message_get(reply, "events"));
    for (uint32_t i = 0; i < events.size && tail->lines_left > 0; i++, tail->lines_left--) {
        msgpack_object_array event = message_list(&events.ptr[i]);
        uint64_t source = event.size ? (uint64_t)message_integer(&event.ptr[0]) : UINT64_MAX;
        if (source >= lines->len)
            continue;
        struct tail_line *line = lines->pdata[source];
        uint32_t place = 1;
        ARRAY_FOR_EACH(struct field, field, line->own)
            field->value =
                place < event.size ? packed_cell_read(texts, &event.ptr[place++]) : CELL_NONE;
        (tail->as_json ? tail_line_print_json : tail_line_print_text)(line, stdout);
    }
}

/* Fails with -EPIPE once no more lines are wanted. */
static int print_reply(struct tail *tail, const msgpack_object *reply) {
    print_events(tail, reply);
    if (fflush(stdout) != 0 || ferror(stdout))
        return -(errno ? errno : EIO);
    g_autoptr(GPtrArray) notes = notes_new();
    packed_notes_read(notes, reply);
    POINTERS_FOR_EACH(const struct note, note, notes)
        log_line("%s", note->text);
    return tail->lines_left > 0 ? 0 : -EPIPE;
}

static int explain_output(int result, struct error *err) {
    return result == -EPIPE
               ? 0
               : error_set(err, result, "cannot write the output: %s", g_strerror(-result));
}

static int follow_daemon(struct tail *tail, struct daemon_conn *conn, GHashTable *options,
                         struct error *err) {
    daemon_conn_send(conn, SUBSCRIPTION_ASK, options);
    for (;;) {
        const msgpack_object *reply;
        int result = daemon_conn_receive(conn, &reply, err);
        if (result == -ECONNRESET)
            return error_set(err, result, "the daemon in %s has stopped", conn->folder);
        TRY(result);
        if ((result = print_reply(tail, reply)) < 0)
            return explain_output(result, err);
        const msgpack_object *done = message_get(reply, "done");
        if (done->type != MSGPACK_OBJECT_BOOLEAN || done->via.boolean)
            return 0;
    }
}

static int print_packed(struct stream_sink *sink) {
    struct tail *tail = (struct tail *)sink;
    __attribute__((cleanup(msgpack_unpacked_destroy))) msgpack_unpacked reply = {0};
    if (msgpack_unpack_next(&reply, tail->packed.data, tail->packed.size, NULL) !=
        MSGPACK_UNPACK_SUCCESS)
        return -ENOMEM;
    int result = print_reply(tail, &reply.data);
    msgpack_sbuffer_clear(&tail->packed);
    return result;
}

static int read_file(struct tail *tail, const struct question *question, const char *path,
                     struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_store(&database, path, err));
    msgpack_packer packer;
    msgpack_packer_init(&packer, &tail->packed, msgpack_sbuffer_write);
    tail->sink = (struct stream_sink){.packer = &packer, .send = print_packed};
    int result = subscription_run(question, database, &tail->sink, err);
    msgpack_sbuffer_destroy(&tail->packed);
    return result == -EPIPE ? 0 : result;
}

static int run_tail(const struct command *command, struct command_line *line, struct error *err) {
    const char *path = command_line_take(line, "db"), *count = command_line_take(line, "count");
    struct tail tail = {.lines_left = INT64_MAX};
    int format;
    TRY(format = question_choice("format", command_line_take(line, "format"), "table json", err));
    tail.as_json = format == 1;
    if (count)
        TRY(flag_set(flag_find(command->flags, "count"), &tail.lines_left, count, err));
    CLEANUP(question_free) struct question *question = question_new(NULL);
    TRY(question_set_options(question, line->values, err));

    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = path ? -ENOENT : daemon_conn_new(&conn, NULL, err);
    if (connected == 0)
        return follow_daemon(&tail, conn, line->values, err);
    const struct filter *filter = &question->filter;
    if (connected == -ENOENT && (path || filter->since.set || filter->until.set))
        return read_file(&tail, question, path, err);
    struct error why = *err;
    return connected != -ENOENT
               ? connected
               : error_set(
                     err, connected,
                     "%s; `profd` starts one, and `profctl %s --since 0` prints what is stored",
                     why.text, command->name);
}

static void print_kinds(void) {
    g_autoptr(GString) usual = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    for (enum event_group group = EVENT_GROUP_ZONE; group < EVENT_GROUPS; group++)
        g_string_append_printf(event_groups[group].only_if_asked ? others : usual, "%s, ",
                               event_groups[group].name);
    printf("\nKinds:\n");
    command_print_entry("by default", g_string_append(usual, "of which loss is always shown")->str);
    command_print_entry(
        "if asked",
        g_string_append(others, "or all; begin is a zone's, and vital is CPU and memory use")->str);
}

const struct command command_tail = {
    .name = "tail",
    .summary = "print events as they happen; it follows every running program and every later "
               "one, from now unless given --since",
    .examples = "profctl tail --kind message --severity warning\n"
                "profctl tail --process game --kind zone,frame --over 20ms\n"
                "profctl tail --since -10s --format json | jq .name",
    .flags =
        (const struct flag[]){
            {"count", 'n', "N", "stop after this many events", .parse = flag_parse_positive},
            {"format", 0, "FORMAT", "table (the default) or json (an object to a line)"},
            {"db", 0, "FILE", "print this store's events, and stop"},
            {0},
        },
    .engine_options = SUBSCRIPTION_OPTIONS,
    .print_more_help = print_kinds,
    .run = run_tail,
};
