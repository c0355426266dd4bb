#include "proto/message.h"

#include "proto/passing.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10 };

struct channel {
    int fd, to_attach, attached;
    size_t max_bytes;
    msgpack_sbuffer outgoing, incoming;
    size_t sent;
    size_t taken; /* the incoming bytes of messages that have been returned */
    msgpack_packer packer;
    msgpack_unpacked received;
};

/* The bytes of a message that have been scanned, and the number of objects that are still to
 * come. */
struct extent {
    uint64_t bytes, owed;
};

struct channel *channel_new(int fd, size_t max_bytes) {
    struct channel *channel = calloc(1, sizeof(*channel));
    if (!channel)
        return NULL;
    channel->fd = fd;
    channel->to_attach = channel->attached = -1;
    channel->max_bytes = max_bytes;
    msgpack_packer_init(&channel->packer, &channel->outgoing, msgpack_sbuffer_write);
    return channel;
}

void channel_free(struct channel *channel) {
    if (!channel)
        return;
    msgpack_unpacked_destroy(&channel->received);
    msgpack_sbuffer_destroy(&channel->incoming);
    msgpack_sbuffer_destroy(&channel->outgoing);
    if (channel->attached >= 0)
        close(channel->attached);
    free(channel);
}

msgpack_packer *channel_packer(struct channel *channel) {
    return &channel->packer;
}

void channel_attach(struct channel *channel, int fd) {
    channel->to_attach = fd;
}

int channel_take_attached(struct channel *channel) {
    int fd = channel->attached;
    channel->attached = -1;
    return fd;
}

int channel_send(struct channel *channel) {
    msgpack_sbuffer *outgoing = &channel->outgoing;
    while (channel->sent < outgoing->size) {
        ssize_t length = passing_send(channel->fd, outgoing->data + channel->sent,
                                      outgoing->size - channel->sent, channel->to_attach);
        if (length > 0)
            channel->to_attach = -1;
        if (length < 0 && errno != EINTR)
            return -errno;
        channel->sent += length < 0 ? 0 : (size_t)length;
    }
    msgpack_sbuffer_clear(outgoing);
    channel->sent = 0;
    return 0;
}

/* Passes over one object's head and body, but not its members. False if the head is not whole. */
static bool pass_object(struct extent *extent, const uint8_t *head, size_t available) {
    /* For each type byte from 0xc0: the size of its length field, the fixed bytes after that, and
     * the member objects per unit of length. */
    static const struct format {
        uint8_t length_bytes, fixed_bytes, members;
    } formats[32] = {
        /* clang-format off */
        [0x04] = {1}, {2}, {4}, {1, 1}, {2, 1}, {4, 1}, {0, 4}, {0, 8}, /* bin, ext, float */
        [0x0c] = {0, 1}, {0, 2}, {0, 4}, {0, 8}, {0, 1}, {0, 2}, {0, 4}, {0, 8}, /* integers */
        [0x14] = {0, 2}, {0, 3}, {0, 5}, {0, 9}, {0, 17}, {1}, {2}, {4}, /* fixext, str */
        [0x1c] = {2, 0, 1}, {4, 0, 1}, {2, 0, 2}, {4, 0, 2}, /* array, map */
        /* clang-format on */
    };
    struct format format = {0};
    uint64_t length = 0;
    if (head[0] >= 0xc0 && head[0] < 0xe0) {
        format = formats[head[0] - 0xc0];
    } else if (head[0] >= 0x80 && head[0] < 0xc0) {
        format.members = head[0] < 0x90 ? 2 : head[0] < 0xa0;
        length = head[0] & (format.members ? 15 : 31);
    }
    if (available <= format.length_bytes)
        return false;
    for (int i = 1; i <= format.length_bytes; i++)
        length = length << 8 | head[i];
    extent->bytes += 1U + format.length_bytes + format.fixed_bytes + (format.members ? 0 : length);
    extent->owed += format.members * length - 1;
    return true;
}

static int read_more(struct channel *channel) {
    msgpack_sbuffer *incoming = &channel->incoming;
    if (channel->taken)
        memmove(incoming->data, incoming->data + channel->taken, incoming->size -= channel->taken);
    channel->taken = 0;
    char bytes[READ_BYTES];
    ssize_t length;
    while ((length = passing_receive(channel->fd, bytes, sizeof(bytes), 0, &channel->attached)) <
               0 &&
           errno == EINTR)
        continue;
    if (length <= 0)
        return length == 0 ? 0 : -errno;
    return msgpack_sbuffer_write(incoming, bytes, (size_t)length) == 0 ? 1 : -ENOMEM;
}

/* msgpack-c allocates room for as many members as a header declares, which can be 100 GB for five
 * bytes of input. So a message is given to msgpack-c only once all of it has arrived. */
int channel_receive(struct channel *channel, const msgpack_object **message) {
    const msgpack_sbuffer *incoming = &channel->incoming;
    msgpack_unpacked_destroy(&channel->received);
    struct extent extent = {.owed = 1};
    for (;;) {
        if (extent.bytes + extent.owed > channel->max_bytes)
            return -EMSGSIZE;
        size_t at = channel->taken + extent.bytes;
        if (extent.owed == 0 && at <= incoming->size)
            break;
        if (at < incoming->size &&
            pass_object(&extent, (const uint8_t *)incoming->data + at, incoming->size - at))
            continue;
        int result = read_more(channel);
        if (result <= 0)
            return result;
    }
    *message = &channel->received.data;
    return msgpack_unpack_next(&channel->received, incoming->data, channel->taken + extent.bytes,
                               &channel->taken) == MSGPACK_UNPACK_SUCCESS
               ? 1
               : -EBADMSG;
}

void message_pack_text(msgpack_packer *packer, const char *text) {
    if (text)
        msgpack_pack_str_with_body(packer, text, strlen(text));
    else
        msgpack_pack_nil(packer);
}

const msgpack_object *message_get(const msgpack_object *map, const char *key) {
    static const msgpack_object nil = {.type = MSGPACK_OBJECT_NIL};
    msgpack_object_map entries = message_map(map);
    for (uint32_t i = 0; i < entries.size; i++) {
        const msgpack_object *name = &entries.ptr[i].key;
        if (name->type == MSGPACK_OBJECT_STR && name->via.str.size == strlen(key) &&
            memcmp(name->via.str.ptr, key, name->via.str.size) == 0)
            return &entries.ptr[i].val;
    }
    return &nil;
}

int64_t message_integer(const msgpack_object *object) {
    bool is_integer = object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
                      object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
    return is_integer ? object->via.i64 : 0;
}

msgpack_object_array message_list(const msgpack_object *object) {
    return object->type == MSGPACK_OBJECT_ARRAY ? object->via.array : (msgpack_object_array){0};
}

msgpack_object_map message_map(const msgpack_object *object) {
    return object->type == MSGPACK_OBJECT_MAP ? object->via.map : (msgpack_object_map){0};
}
