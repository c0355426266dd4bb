/* counting-viewer KIND COUNT: subscribes, prints "ready", and waits for a line on its input. Then
 * it decodes replies until it has COUNT events, and prints how many it had and how many gaps. For
 * each plot, whose value must be the time of its writing, it first prints the ns that it took to
 * come. */
#include "proto/folder.h"
#include "proto/message.h"
#include "proto/ticks.h"

#include <inttypes.h>
#include <stdio.h>

static void subscribe(struct channel *channel, const char *kind) {
    msgpack_packer *packer = channel_packer(channel);
    msgpack_pack_map(packer, 3);
    message_pack_text(packer, "version");
    msgpack_pack_int(packer, VIEWER_PROTOCOL_VERSION);
    message_pack_text(packer, "ask");
    message_pack_text(packer, "subscribe");
    message_pack_text(packer, "options");
    msgpack_pack_map(packer, 1);
    message_pack_text(packer, "kind");
    message_pack_text(packer, kind);
    channel_send(channel);
}

int main(int argc, char **argv) {
    struct sockaddr_un address;
    const char *folder = getenv("PROFD_DIR");
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (argc != 3 || !folder || !folder_address(&address, folder, FOLDER_VIEWERS) ||
        connect(connection, (struct sockaddr *)&address, sizeof(address)) != 0)
        return 2;
    struct channel *channel = channel_new(connection, 1 << 24);
    subscribe(channel, argv[1]);
    const msgpack_object *reply;
    if (channel_receive(channel, &reply) <= 0 || puts("ready") < 0 || fflush(stdout) != 0 ||
        getchar() == EOF)
        return 2;
    int64_t wanted = strtoll(argv[2], NULL, 10), count = 0, gaps = 0;
    while (count < wanted && channel_receive(channel, &reply) > 0) {
        int64_t now = (int64_t)clock_ns(CLOCK_MONOTONIC);
        msgpack_object_array events = message_list(message_get(reply, "events"));
        for (uint32_t i = 0; strcmp(argv[1], "plot") == 0 && i < events.size; i++)
            printf("%" PRId64 "\n", now - message_integer(&message_list(&events.ptr[i]).ptr[2]));
        count += events.size;
        gaps += message_get(reply, "gap")->via.boolean;
    }
    printf("%" PRId64 " %" PRId64 "\n", count, gaps);
    channel_free(channel);
}
