#include "serve/following.h"

#include "formats/packed_table.h"
#include "formats/subscription/subscription.h"

#include <errno.h>
#include <sys/resource.h>

enum { LEAVING_CHECK_MS = 250, SUBSCRIBERS_NICENESS = 10 };

struct follower {
    struct outlet outlet;
    struct collector *collector;
    int socket;
    struct channel *channel;
    uint64_t commits_seen;
    bool is_counted;
};

static void count_follower(struct follower *follower, bool is_counted) {
    if (follower->is_counted != is_counted)
        collector_follow(follower->collector, is_counted ? 1 : -1);
    follower->is_counted = is_counted;
}

static bool has_left(struct outlet *outlet) {
    return session_has_left(((struct follower *)outlet)->socket);
}

static int wait_for_commit(struct outlet *outlet) {
    struct follower *follower = (struct follower *)outlet;
    count_follower(follower, true);
    bool committed =
        collector_wait_for_commit(follower->collector, &follower->commits_seen, LEAVING_CHECK_MS);
    return has_left(outlet) ? -EPIPE : committed;
}

/* Prompt commits make small chunks, which are not worth making for a viewer that has stalled. */
static int send_reply(struct outlet *outlet) {
    struct follower *follower = (struct follower *)outlet;
    int result = channel_send(follower->channel);
    if (result != -EAGAIN)
        return result;
    count_follower(follower, false);
    return session_send(follower->channel);
}

static void copy_trouble(const struct collector_state *state, void *trouble) {
    *(char **)trouble = g_strdup(state->store_trouble);
}

static char *ask_trouble(struct outlet *outlet) {
    char *trouble = NULL;
    collector_call_at_once(((struct follower *)outlet)->collector, copy_trouble, &trouble);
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
    count_follower(follower, false);
}

int following_announce_commits(const struct service *service, int socket, struct channel *channel,
                               struct error *err) {
    __attribute__((cleanup(follower_stop))) struct follower follower =
        follower_start(service, socket, channel);
    for (int result = 1; result >= 0; result = wait_for_commit(&follower.outlet)) {
        if (result == 0)
            continue;
        msgpack_pack_map(channel_packer(channel), 1);
        packed_entry_write(channel_packer(channel), "done", CELL_BOOL(false));
        if (send_reply(&follower.outlet) < 0)
            break;
    }
    return error_set(err, -EPIPE, "the viewer has left");
}

int following_send_events(const struct service *service, int socket, struct channel *channel,
                          const struct question *question, struct error *err) {
    /* A viewer that falls behind loses nothing, where a collector that does may. */
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, MAX(getpriority(PRIO_PROCESS, thread), SUBSCRIBERS_NICENESS));
    __attribute__((cleanup(follower_stop))) struct follower follower =
        follower_start(service, socket, channel);
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, service->store_path, err));
    return subscription_run(question, database, &follower.outlet, err);
}
