/* message.h: msgpack maps over the viewer socket, with blocking calls. Unknown keys are ignored, so
 * old and new peers keep talking. */
#pragma once

#include <msgpack.h>
#include <stdint.h>

enum { VIEWER_PROTOCOL_VERSION = 1 };

struct channel;

/* Does not own @fd. A message over @max_bytes is an error. Returns NULL if memory is short. */
struct channel *channel_new(int fd, size_t max_bytes);
void channel_free(struct channel *channel);
/* Pack a message with this, then send it. */
msgpack_packer *channel_packer(struct channel *channel);
/* After -EAGAIN, from a socket with a time-out, the next call carries on where this one was. */
int channel_send(struct channel *channel);
/* Returns 1 and a message that is good until the next call, 0 at the end of the stream, or -errno:
 * -EMSGSIZE for a message that is too large, -EBADMSG for one that is not msgpack. */
int channel_receive(struct channel *channel, const msgpack_object **message);

/* A copy of @fd, which must stay open until then, goes with the next message that is sent. */
void channel_attach(struct channel *channel, int fd);
/* The last descriptor that came with a message, for the caller to close, or -1. */
int channel_take_attached(struct channel *channel);

/* NULL is packed as nil. */
void message_pack_text(msgpack_packer *packer, const char *text);
/* These take any object, and give nil, 0 or an empty one for the wrong type or a missing key. */
const msgpack_object *message_get(const msgpack_object *map, const char *key);
int64_t message_integer(const msgpack_object *object);
msgpack_object_array message_list(const msgpack_object *object);
msgpack_object_map message_map(const msgpack_object *object);
