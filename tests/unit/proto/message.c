#include "proto/message.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <glib.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static struct channel *sender, *receiver;

static void connect_ends(void) {
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    sender = channel_new(ends[0], 0);
    receiver = channel_new(ends[1], 1 << 20);
}

static void free_ends(void) {
    channel_free(sender);
    channel_free(receiver);
}

TestSuite(message, .init = connect_ends, .fini = free_ends);

static void pack_every_format(msgpack_packer *packer) {
    static const size_t lengths[] = {0, 1, 2, 3, 4, 8, 15, 16, 31, 32, 256, 65536};
    static const char body[65536];
    msgpack_pack_array(packer, 5 * G_N_ELEMENTS(lengths) + 2 * 63 + 4);
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        msgpack_pack_str_with_body(packer, body, lengths[i]);
        msgpack_pack_bin_with_body(packer, body, lengths[i]);
        msgpack_pack_ext_with_body(packer, body, lengths[i], 1);
        for (size_t members = 1; members <= 2; members++) {
            (members == 1 ? msgpack_pack_array : msgpack_pack_map)(packer, lengths[i]);
            for (size_t left = members * lengths[i]; left > 0; left--)
                msgpack_pack_nil(packer);
        }
    }
    for (int bit = 0; bit < 63; bit++) {
        msgpack_pack_int64(packer, INT64_C(1) << bit);
        msgpack_pack_int64(packer, -(INT64_C(1) << bit));
    }
    msgpack_pack_float(packer, 1.5F);
    msgpack_pack_double(packer, 1.5);
    msgpack_pack_true(packer);
    message_pack_text(packer, "last");
}

Test(message, every_format_is_framed_and_a_send_that_stalls_is_carried_on) {
    const msgpack_object *message;
    pack_every_format(channel_packer(sender));
    msgpack_pack_int(channel_packer(sender), 42);
    cr_assert_eq(channel_send(sender), -EAGAIN);
    int result;
    while ((result = channel_receive(receiver, &message)) == -EAGAIN)
        channel_send(sender);
    cr_assert_eq(result, 1);
    msgpack_object_array list = message_list(message);
    cr_assert_eq(memcmp(list.ptr[list.size - 1].via.str.ptr, "last", 4), 0);
    cr_assert_eq(channel_send(sender), 0);
    cr_assert_eq(channel_receive(receiver, &message), 1);
    cr_assert_eq(message_integer(message), 42);
}

Test(message, one_that_comes_a_byte_at_a_time_is_given_only_when_whole) {
    static const char bytes[] = "\xde\0\1\xd9\1k\xcd\1\2";
    const msgpack_object *message;
    for (size_t i = 0; i + 1 < sizeof(bytes); i++) {
        cr_assert_eq(channel_receive(receiver, &message), -EAGAIN);
        cr_assert_eq(write(ends[0], bytes + i, 1), 1);
    }
    cr_assert_eq(channel_receive(receiver, &message), 1);
    cr_assert_eq(message_integer(message_get(message, "k")), 0x102);
    close(ends[0]);
    cr_assert_eq(channel_receive(receiver, &message), 0);
}

Test(message, a_head_that_declares_too_much_is_refused_before_any_body_comes) {
    const msgpack_object *message;
    cr_assert_eq(write(ends[0], "\xdd\xff\xff\xff\xff", 5), 5);
    cr_assert_eq(channel_receive(receiver, &message), -EMSGSIZE);
}
