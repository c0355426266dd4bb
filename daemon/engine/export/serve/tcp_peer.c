#include "export/serve/tcp_peer.h"

#include "base/cleanup.h"
#include "base/procfs.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>

struct endpoint {
    uint8_t family;
    in_port_t port;
    uint32_t address[4];
};

/* A dual-stack socket shows an IPv4 address as an IPv4-mapped IPv6 one. This converts it back. */
static int find_endpoint(struct endpoint *out, int socket, bool of_peer) {
    struct sockaddr_in6 six = {0};
    socklen_t length = sizeof(six);
    if ((of_peer ? getpeername(socket, (struct sockaddr *)&six, &length)
                 : getsockname(socket, (struct sockaddr *)&six, &length)) != 0)
        return -errno;
    struct sockaddr_in four;
    memcpy(&four, &six, sizeof(four));
    if (six.sin6_family == AF_INET) {
        *out = (struct endpoint){AF_INET, four.sin_port, {four.sin_addr.s_addr}};
    } else if (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) {
        *out = (struct endpoint){AF_INET, six.sin6_port, {six.sin6_addr.s6_addr32[3]}};
    } else {
        *out = (struct endpoint){AF_INET6, six.sin6_port};
        memcpy(out->address, &six.sin6_addr, sizeof(out->address));
    }
    return 0;
}

static bool is_loopback(const struct endpoint *endpoint) {
    return endpoint->family == AF_INET
               ? ntohl(endpoint->address[0]) >> 24 == IN_LOOPBACKNET
               : memcmp(endpoint->address, &in6addr_loopback, sizeof(endpoint->address)) == 0;
}

/* Finds the socket at @source that is connected to @target, or else one that listens at @source.
 * Fails with -ENOENT if there is neither. */
static int look_up(struct inet_diag_msg *out, const struct endpoint *source,
                   const struct endpoint *target) {
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof(request),
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = source->family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = UINT32_MAX,
         .id = {.idiag_sport = source->port,
                .idiag_dport = target->port,
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    memcpy(request.body.id.idiag_src, source->address, sizeof(source->address));
    memcpy(request.body.id.idiag_dst, target->address, sizeof(target->address));
    struct {
        struct nlmsghdr head;
        union {
            struct inet_diag_msg found;
            struct nlmsgerr failure;
        };
    } reply = {0};
    CLEANUP(close) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    /* The kernel answers before send() returns. What does not fit in @reply is of no use here. */
    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
        recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) < 0)
        return -errno;
    if (reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return reply.head.nlmsg_type == NLMSG_ERROR && reply.failure.error < 0 ? reply.failure.error
                                                                               : -EBADMSG;
    *out = reply.found;
    return 0;
}

/* In a user namespace, every user from outside it has this one uid. */
static bool is_shared_by_outsiders(uid_t uid) {
    g_autofree char *map = NULL;
    return uid == procfs_setting("overflowuid") &&
           g_file_get_contents("/proc/self/uid_map", &map, NULL, NULL) &&
           !strstr(map, " 4294967295");
}

int tcp_peer_check_support(int listener, struct error *err) {
    struct endpoint own = {0};
    struct inet_diag_msg found = {0};
    int result = find_endpoint(&own, listener, false);
    if (result == 0)
        result = look_up(&found, &own, &(struct endpoint){0});
    if (result < 0)
        return error_set(err, result,
                         "cannot keep other users out, since the kernel does not say who connects "
                         "(sock_diag: %s); it needs the module tcp_diag, and netlink sockets",
                         g_strerror(-result));
    if (geteuid() != 0 && is_shared_by_outsiders(geteuid()))
        return error_set(err, -EPERM,
                         "cannot keep other users out, since in this user namespace they all have "
                         "our uid, %u",
                         geteuid());
    return 0;
}

enum tcp_peer tcp_peer_identify(int connection, uid_t *uid) {
    struct endpoint own = {0}, peer = {0};
    if (find_endpoint(&own, connection, false) < 0 || find_endpoint(&peer, connection, true) < 0)
        return TCP_PEER_UNKNOWN;
    struct inet_diag_msg found = {0};
    int result = look_up(&found, &peer, &own);
    if (result == -ENOENT || (result == 0 && found.idiag_state == TCP_LISTEN))
        return is_loopback(&own) || is_loopback(&peer) ? TCP_PEER_UNKNOWN : TCP_PEER_REMOTE;
    /* A socket that its program has closed has no inode, and is reported as root's. */
    if (result < 0 || found.idiag_inode == 0)
        return TCP_PEER_UNKNOWN;
    *uid = found.idiag_uid;
    return *uid == 0 || *uid == geteuid() ? TCP_PEER_OWNER : TCP_PEER_STRANGER;
}
