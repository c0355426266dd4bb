/* The hello and the arena's header. An input chooses the descriptors, the message, and the first
 * bytes of the memfd. No descriptor may be left open. */
#include "fuzz.h"

#include "collect/listener.h"
#include "forge.h"
#include "ring/ring_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { SEALED = 8, NO_WRITING = 16, PIPE_FIRST = 32, MAX_DESCRIPTORS = 16 };

static struct clock *the_clock;

static void use_arena(struct arena_view *view) {
    struct error err;
    CLEANUP(builder_free) struct builder *builder = builder_new();
    CLEANUP(ring_reader_free)
    struct ring_reader *ring_reader = ring_reader_new(view, builder, the_clock);
    if (!ring_reader_has_past(ring_reader) && ring_reader_look(ring_reader, &err) == 0)
        ring_reader_read(ring_reader, 1 << 16, &err);
    g_array_unref(ring_reader_pending_losses(ring_reader, 1));
    site_map_find(&ring_reader->sites, ARENA_SITE_FIRST, &err);
    arena_view_add_rule(view, "physics*", true);
    arena_view_discard(view);
}

static int make_memory(unsigned choices, struct reader *in) {
    int fd = memfd_create("fuzz", MFD_ALLOW_SEALING);
    g_assert(ftruncate(fd, (off_t)(reader_unsigned(in) % (UINT64_C(1) << 33))) == 0);
    struct reader identity = fuzz_part(in);
    g_assert(pwrite(fd, identity.at, reader_left(&identity), 0) >= 0);
    g_assert(pwrite(fd, in->at, reader_left(in), sizeof(struct arena_identity)) >= 0);
    fcntl(fd, F_ADD_SEALS,
          (choices & SEALED ? F_SEAL_SHRINK : 0) | (choices & NO_WRITING ? F_SEAL_WRITE : 0));
    return fd;
}

static int count_open(int from) {
    int count = 0;
    for (int fd = from; fd < from + MAX_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    unsigned choices = fuzz_byte(&in);
    struct reader message = fuzz_part(&in);
    int ends[2], pipe_ends[2], memory = make_memory(choices, &in);
    g_assert(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 && pipe(pipe_ends) == 0);
    int open_before = count_open(memory);
    const int fds[] = {choices & PIPE_FIRST ? pipe_ends[0] : memory, memory, pipe_ends[1], memory};
    g_assert(forge_send(ends[0], message.at, reader_left(&message), fds, MIN(choices & 7, 4)));

    struct hello_request hello_request = {.socket = ends[1]};
    struct error err;
    struct arena_view *view;
    bool is_heard = hello_request_receive(&hello_request, &err) > 0;
    if (is_heard && hello_request.hello.flags & HELLO_HAS_IDENTITY)
        arena_check_identity(&hello_request.identity, &err);
    if (is_heard && hello_request.arena_fd >= 0 &&
        arena_view_new(&view, steal_fd(&hello_request.arena_fd), &err) == 0) {
        use_arena(view);
        arena_view_free(view);
    }
    close_cleanup(&hello_request.arena_fd);
    close_cleanup(&hello_request.module_fd);
    g_assert(count_open(memory) == open_before);
    const int own[] = {memory, ends[0], ends[1], pipe_ends[0], pipe_ends[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        close(own[i]);
    return 0;
}

void fuzz_start(void) {
    the_clock = clock_new();
    struct forge *forge = forge_new(4, 4, 4096);
    struct arena_header *header = forge->header;
    header->identity.id = header->identity.run_token = header->identity.started_ticks = 1;
    header->identity.pid = 1;
    header->rings_used = 2;
    memcpy(header->rules[0], "-a*\0+ab", sizeof("-a*\0+ab"));
    for (unsigned flags = 0; flags < 4; flags++) {
        struct hello hello = forge_hello(forge);
        hello.flags = flags;
        struct bytes seed = {0};
        bytes_add_byte(&seed, SEALED | __builtin_popcount(flags));
        bytes_add_sized(&seed, &hello, sizeof(hello));
        bytes_add_unsigned(&seed, forge->layout.size);
        bytes_add_sized(&seed, header, offsetof(struct arena_identity, command));
        bytes_add(&seed, forge->memory + sizeof(header->identity),
                  flags == 3 ? sizeof(*header) - sizeof(header->identity) : 8);
        fuzz_add_seed(&seed);
    }
    struct {
        struct hello hello;
        struct arena_identity identity;
    } without_arena = {forge_hello(forge), header->identity};
    without_arena.hello.flags = HELLO_COULD_NOT_SEND;
    struct bytes seed = {0};
    bytes_add_byte(&seed, 0);
    bytes_add_sized(&seed, &without_arena, sizeof(without_arena));
    fuzz_add_seed(&seed);
    forge_free(forge);
}
