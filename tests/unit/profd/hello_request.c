#include "collect/listener.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NO_SOCKET = -1, STOP = -2 };

static void *say_hellos(void *data) {
    atomic_int *next = data;
    for (int socket; (socket = atomic_exchange(next, NO_SOCKET)) != STOP;) {
        if (socket == NO_SOCKET)
            continue;
        send(socket, &(struct hello){HELLO_MAGIC, HELLO_VERSION}, sizeof(struct hello),
             MSG_NOSIGNAL);
        close(socket);
    }
    return NULL;
}

/* About one try in ten thousand meets the moment, given two cores. */
Test(hello_request, a_hello_is_heard_even_if_its_sender_closes_while_it_is_being_read,
     .timeout = 60) {
    atomic_int next = NO_SOCKET;
    GThread *sender = g_thread_new("sender", say_hellos, &next);
    int result = 1;
    for (gint64 end = g_get_monotonic_time() + 3L * G_USEC_PER_SEC;
         result == 1 && g_get_monotonic_time() < end;) {
        int ends[2];
        if ((result = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)) != 0)
            break;
        atomic_store(&next, ends[1]);
        struct hello_request hello_request = {.socket = ends[0]};
        while ((result = hello_request_receive(&hello_request, &(struct error){0})) == -EAGAIN)
            continue;
        close(ends[0]);
    }
    atomic_store(&next, STOP);
    g_thread_join(sender);
    cr_assert_eq(result, 1);
}
