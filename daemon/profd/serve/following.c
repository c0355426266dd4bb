#include "serve/following.h"

#include "formats/packed_table.h"

#include <errno.h>

enum { LEAVING_CHECK_MS = 200 };

struct follower {
    struct collector *collector;
    int socket;
    struct channel *channel;
    uint64_t commits_seen;
};

static int wait_for_commit(struct follower *follower) {
    while (!session_has_left(follower->socket))
        if (collector_wait_for_commit(follower->collector, &follower->commits_seen,
                                      LEAVING_CHECK_MS))
            return 0;
    return -EPIPE;
}

int following_announce_commits(const struct service *service, int socket, struct channel *channel,
                               struct error *err) {
    struct follower follower = {service->collector, socket, channel};
    collector_follow(service->collector, 1);
    collector_call(service->collector, NULL, NULL);
    do {
        msgpack_pack_map(channel_packer(channel), 1);
        packed_entry_write(channel_packer(channel), "done", CELL_BOOL(false));
    } while (session_send(channel) == 0 && wait_for_commit(&follower) == 0);
    collector_follow(service->collector, -1);
    return error_set(err, -EPIPE, "the viewer has left");
}
