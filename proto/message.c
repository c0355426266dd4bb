#include "proto/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { READ_BYTES = 64 << 10 };

struct channel {
    int fd;
    size_t max_bytes;
    msgpack_sbuffer outgoing;
    msgpack_packer packer;
    msgpack_unpacker unpacker;
    msgpack_unpacked received;
};

struct channel *channel_new(int fd, size_t max_bytes) {
    struct channel *channel = calloc(1, sizeof(*channel));
    if (!channel || !msgpack_unpacker_init(&channel->unpacker, READ_BYTES)) {
        free(channel);
        return NULL;
    }
    channel->fd = fd;
    channel->max_bytes = max_bytes;
    msgpack_sbuffer_init(&channel->outgoing);
    msgpack_packer_init(&channel->packer, &channel->outgoing, msgpack_sbuffer_write);
    msgpack_unpacked_init(&channel->received);
    return channel;
}

void channel_free(struct channel *channel) {
    if (!channel)
        return;
    msgpack_unpacked_destroy(&channel->received);
    msgpack_unpacker_destroy(&channel->unpacker);
    msgpack_sbuffer_destroy(&channel->outgoing);
    free(channel);
}

msgpack_packer *channel_packer(struct channel *channel) {
    return &channel->packer;
}

int channel_send(struct channel *channel) {
    size_t size = channel->outgoing.size;
    msgpack_sbuffer_clear(&channel->outgoing);
    for (size_t sent = 0; sent < size;) {
        ssize_t length =
            send(channel->fd, channel->outgoing.data + sent, size - sent, MSG_NOSIGNAL);
        if (length < 0 && errno != EINTR)
            return -errno;
        sent += length < 0 ? 0 : (size_t)length;
    }
    return 0;
}

int channel_receive(struct channel *channel, const msgpack_object **message) {
    msgpack_unpacker *unpacker = &channel->unpacker;
    for (;;) {
        msgpack_unpack_return result = msgpack_unpacker_next(unpacker, &channel->received);
        *message = &channel->received.data;
        if (result != MSGPACK_UNPACK_CONTINUE)
            return result == MSGPACK_UNPACK_SUCCESS ? 1 : -EBADMSG;
        if (msgpack_unpacker_message_size(unpacker) > channel->max_bytes)
            return -EMSGSIZE;
        if (!msgpack_unpacker_reserve_buffer(unpacker, READ_BYTES))
            return -ENOMEM;
        ssize_t length = recv(channel->fd, msgpack_unpacker_buffer(unpacker), READ_BYTES, 0);
        if (length == 0 || (length < 0 && errno != EINTR))
            return length == 0 ? 0 : -errno;
        msgpack_unpacker_buffer_consumed(unpacker, length < 0 ? 0 : (size_t)length);
    }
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
