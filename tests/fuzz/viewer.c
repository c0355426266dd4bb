/* Viewers' requests. An input is all that a viewer sends, to a real collector and store. Whatever
 * it is, each reply must be a msgpack map that says whether it is the last. */
#include "fuzz.h"

#include "forge.h"
#include "proto/message.h"
#include "proto/ticks.h"
#include "query/questions/activity.h"
#include "runtime_dir.h"
#include "serve/session.h"

#include <errno.h>
#include <sys/socket.h>

enum { MAX_INPUT_BYTES = 32 << 10, MAX_REPLIES = 32, PATIENCE_US = 200000 };

static struct service service;
static GAsyncQueue *sockets, *finished;

/* It leaves after a while, which is what stops an endless SQL query. */
static void *read_replies(void *data) {
    for (;;) {
        const int *socket = g_async_queue_pop(sockets);
        setsockopt(*socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = PATIENCE_US},
                   sizeof(struct timeval));
        struct channel *channel = channel_new(*socket, SIZE_MAX / 2);
        const msgpack_object *reply;
        int result = 1;
        for (int i = 0; i < MAX_REPLIES && (result = channel_receive(channel, &reply)) > 0; i++)
            g_assert(message_get(reply, "done")->type == MSGPACK_OBJECT_BOOLEAN);
        g_assert(result != -EBADMSG);
        channel_free(channel);
        close(*socket);
        g_async_queue_push(finished, &service);
    }
    return data;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int ends[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    g_assert(write(ends[0], data, MIN(size, MAX_INPUT_BYTES)) >= 0 &&
             shutdown(ends[0], SHUT_WR) == 0);
    g_async_queue_push(sockets, &ends[0]);
    session_serve(&service, ends[1]);
    close(ends[1]);
    g_async_queue_pop(finished);
    return 0;
}

static void record_something(const char *folder) {
    static struct forge *forge;
    forge = forge_new(1, 4, 4096);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint32_t site = forge_site(forge, (struct arena_site){.kind = ARENA_SITE_SOURCE}, "zone");
    forge_thread(forge, 0, now);
    for (unsigned type = RECORD_SPAN_BEGIN; type <= RECORD_LOCK; type++) {
        forge_word(forge, 0, record_begin(site, type * 10));
        forge_event(forge, 0,
                    (struct forged_event){type, 0, site, now + type * 10, 1, now, "text", 4});
        if (type % 2)
            forge_word(forge, 0, record_word(RECORD_END, now + type * 10 + 5));
    }
    forge_join(forge, folder);
}

static void seed_request(const char *ask, const char *option, const char *value) {
    msgpack_sbuffer buffer = {0};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &buffer, msgpack_sbuffer_write);
    msgpack_pack_map(&packer, 3);
    message_pack_text(&packer, "version");
    msgpack_pack_int(&packer, VIEWER_PROTOCOL_VERSION);
    message_pack_text(&packer, "ask");
    message_pack_text(&packer, ask);
    message_pack_text(&packer, "options");
    msgpack_pack_map(&packer, option != NULL);
    if (option) {
        message_pack_text(&packer, option);
        message_pack_text(&packer, value);
    }
    struct bytes seed = {0};
    bytes_add(&seed, buffer.data, buffer.size);
    fuzz_add_seed(&seed);
    msgpack_sbuffer_destroy(&buffer);
}

void fuzz_start(void) {
    static struct runtime_dir *home;
    struct error err;
    g_autofree char *store = g_build_filename(fuzz_folder(), "store.db", NULL);
    g_assert(runtime_dir_new(&home, (struct runtime_dir_request){fuzz_folder(), store, -1, -1},
                             &err) == 0);
    service = (struct service){.store_path = home->store_path, .started = clock_now()};
    g_assert(collector_new(&service.collector, home, (struct collector_settings){0}, &err) == 0);
    record_something(fuzz_folder());
    sockets = g_async_queue_new();
    finished = g_async_queue_new();
    g_thread_unref(g_thread_new("replies", read_replies, NULL));

    for (const struct question_kind *const *kind = question_kinds; *kind; kind++) {
        seed_request((*kind)->name, NULL, NULL);
        for (const struct flag *option = question_options; option->name; option++)
            if (question_kind_takes(*kind, option->name))
                seed_request((*kind)->name, option->name,
                             g_strcmp0(option->value, "TIME") == 0 ? "1ms" : "1");
    }
    seed_request("sql", "sql", "SELECT *, x'00', 1.5 FROM processes, sites");
    seed_request("sql", "sql", "SELECT * FROM zones WHERE start_ns > 5 AND name = 'zone'");
    seed_request("subscribe", "until", "-0s");
    seed_request("subscribe", "since", "0");
    seed_request("follow", NULL, NULL);
    seed_request("locate", NULL, NULL);
    g_auto(GStrv) panes = g_strsplit(ACTIVITY_PANES, " ", -1);
    for (char **pane = panes; *pane; pane++)
        seed_request("activity", "by", *pane);
    seed_request("status", NULL, NULL);
    seed_request("enable", "pattern", "*");
    seed_request("disable", "pattern", "zo*");
    seed_request("start_run", "command", "make");
    seed_request("end_run", "signal", "9");
    struct bytes huge_array = {0};
    bytes_add(&huge_array, "\xdd\xff\xff\xff\xff", 5);
    fuzz_add_seed(&huge_array);
}
