/* arena-file save COMMAND... > FILE: stands in for the daemon in $PROFD_DIR, and writes out the
 * command's hello and its arena as they are when it has ended.
 * arena-file send FILE: gives those bytes to the daemon, as the same client would today. */
#include "../daemon/forge.h"
#include "proto/folder.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

static void require(bool holds, const char *what) {
    if (holds)
        return;
    perror(what);
    exit(1);
}

static void save(char **command) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof(address.sun_path), "%s" FOLDER_PRODUCERS,
               getenv("PROFD_DIR"));
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                listen(listener, 64) == 0,
            address.sun_path);
    require(g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                         NULL, NULL, NULL, NULL, NULL, NULL),
            command[0]);
    struct hello hello;
    alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof(hello)},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    require(recvmsg(accept(listener, NULL, NULL), &message, 0) == sizeof(hello), "the hello");
    int arena;
    memcpy(&arena, CMSG_DATA((struct cmsghdr *)control), sizeof(arena));
    GMappedFile *file = g_mapped_file_new_from_fd(arena, FALSE, NULL);
    uint32_t hello_bytes = sizeof(hello);
    fwrite(&hello_bytes, sizeof(hello_bytes), 1, stdout);
    fwrite(&hello, sizeof(hello), 1, stdout);
    fwrite(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), 1, stdout);
    g_mapped_file_unref(file);
}

static void send_saved(const char *path) {
    g_autofree char *bytes = NULL;
    gsize length;
    uint32_t hello_bytes;
    require(g_file_get_contents(path, &bytes, &length, NULL), path);
    memcpy(&hello_bytes, bytes, sizeof(hello_bytes));
    size_t start = sizeof(hello_bytes) + hello_bytes;
    int arena = memfd_create("arena", MFD_ALLOW_SEALING);
    require(write(arena, bytes + start, length - start) == (ssize_t)(length - start) &&
                fcntl(arena, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0,
            "the arena");
    require(forge_send(forge_connect(getenv("PROFD_DIR")), bytes + sizeof(hello_bytes), hello_bytes,
                       &arena, 1),
            "the hello");
}

int main(int argc, char **argv) {
    require(argc > 2, "usage");
    if (strcmp(argv[1], "save") == 0)
        save(argv + 2);
    else
        send_saved(argv[2]);
    return 0;
}
