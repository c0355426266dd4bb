#include "serve/streaming.h"

#include "serve/decode_slots.h"
#include "stream/subscription.h"
#include "table/packed_table.h"

#include <errno.h>

enum { LEAVING_CHECK_MS = 250, TURN_US = 1000 };

struct follower {
    struct stream_sink sink;
    struct collector *collector;
    int socket;
    struct channel *channel;
    uint64_t commits_seen;
    bool is_counted, reads_events, has_turn;
    int64_t turn_ends_us;
};

static void count_follower(struct follower *follower, bool is_counted) {
    if (follower->is_counted != is_counted)
        collector_follow(follower->collector, is_counted ? 1 : -1);
    follower->is_counted = is_counted;
}

/* Gives up the decode slot. Call it before anything that may wait. */
static void step_aside(struct follower *follower) {
    if (follower->has_turn)
        decode_slots_give_back();
    follower->has_turn = false;
}

static void step_in(struct follower *follower) {
    follower->has_turn = follower->reads_events && decode_slots_take();
    follower->turn_ends_us = g_get_monotonic_time() + TURN_US;
}

/* This is called for each chunk, so even a long search for rare events gives up its slot
 * regularly. */
static bool has_left(struct stream_sink *sink) {
    struct follower *follower = (struct follower *)sink;
    if (g_get_monotonic_time() > follower->turn_ends_us) {
        step_aside(follower);
        step_in(follower);
    }
    return session_has_left(follower->socket);
}

static int wait_for_commit(struct stream_sink *sink) {
    struct follower *follower = (struct follower *)sink;
    step_aside(follower);
    count_follower(follower, true);
    bool committed =
        collector_wait_for_commit(follower->collector, &follower->commits_seen, LEAVING_CHECK_MS);
    if (session_has_left(follower->socket))
        return -EPIPE;
    step_in(follower);
    return committed;
}

static int send_reply(struct stream_sink *sink) {
    struct follower *follower = (struct follower *)sink;
    step_aside(follower);
    int result = channel_send(follower->channel);
    if (result == -EAGAIN) {
        /* Prompt commits make small chunks, so stop asking for them while the viewer is stalled. */
        count_follower(follower, false);
        result = session_send(follower->channel);
    }
    step_in(follower);
    return result;
}

static void copy_trouble(const struct collector_state *state, void *trouble) {
    *(char **)trouble = g_strdup(state->store_trouble);
}

static char *ask_trouble(struct stream_sink *sink) {
    struct follower *follower = (struct follower *)sink;
    char *trouble = NULL;
    step_aside(follower);
    collector_call_at_once(follower->collector, copy_trouble, &trouble);
    step_in(follower);
    return trouble;
}

static struct follower follower_start(const struct service *service, int socket,
                                      struct channel *channel) {
    struct follower follower = {
        {channel_packer(channel), send_reply, wait_for_commit, has_left, ask_trouble},
        service->collector,
        socket,
        channel};
    count_follower(&follower, true);
    collector_call(service->collector, NULL, NULL);
    return follower;
}

static void follower_stop(struct follower *follower) {
    step_aside(follower);
    count_follower(follower, false);
}

int streaming_announce_commits(const struct service *service, int socket, struct channel *channel,
                               struct error *err) {
    __attribute__((cleanup(follower_stop))) struct follower follower =
        follower_start(service, socket, channel);
    for (int result = 1; result >= 0; result = wait_for_commit(&follower.sink)) {
        if (result == 0)
            continue;
        msgpack_pack_map(channel_packer(channel), 1);
        packed_entry_write(channel_packer(channel), "done", CELL_BOOL(false));
        if (send_reply(&follower.sink) < 0)
            break;
    }
    return error_set(err, -EPIPE, "the viewer has left");
}

int streaming_send_events(const struct service *service, int socket, struct channel *channel,
                          const struct question *question, struct error *err) {
    __attribute__((cleanup(follower_stop))) struct follower follower =
        follower_start(service, socket, channel);
    follower.reads_events = true;
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, service->store_path, err));
    return subscription_run(question, database, &follower.sink, err);
}
