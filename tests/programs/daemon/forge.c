#include "forge.h"

#include "proto/folder.h"
#include "proto/ticks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>

static void require(bool done, const char *what) {
    if (done)
        return;
    perror(what);
    abort();
}

struct forge *forge_new(uint32_t rings, uint32_t blocks, uint32_t names_bytes) {
    struct arena_identity identity = {.magic = ARENA_MAGIC,
                                      .version = ARENA_VERSION,
                                      .clock = ARENA_CLOCK_MONOTONIC,
                                      .started_ticks = clock_ns(CLOCK_MONOTONIC),
                                      .pid = getpid(),
                                      .ring_capacity = rings,
                                      .block_capacity = blocks,
                                      .names_bytes = names_bytes,
                                      .name = "forged"};
    require(getrandom(&identity.id, sizeof(identity.id), 0) > 0, "getrandom");
    identity.run_token = (uint64_t)identity.pid;
    struct forge *forge = malloc(sizeof(*forge));
    require(forge, "malloc");
    *forge = (struct forge){.fd = memfd_create("forged", MFD_ALLOW_SEALING | MFD_CLOEXEC),
                            .layout = arena_layout_of(&identity),
                            .block_capacity = blocks,
                            .next_site = ARENA_SITE_FIRST,
                            .places = calloc(rings, sizeof(*forge->places))};
    require(forge->places && ftruncate(forge->fd, (off_t)forge->layout.size) == 0, "memfd");
    forge->memory =
        mmap(NULL, forge->layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, forge->fd, 0);
    require(forge->memory != MAP_FAILED, "mmap");
    forge->header = (struct arena_header *)forge->memory;
    forge->rings = (struct arena_ring *)(forge->memory + forge->layout.rings);
    forge->header->identity = identity;
    return forge;
}

void forge_free(struct forge *forge) {
    munmap(forge->memory, forge->layout.size);
    close(forge->fd);
    free(forge->places);
    free(forge);
}

void forge_seal(const struct forge *forge) {
    require(fcntl(forge->fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0, "seal");
}

uint32_t forge_site(struct forge *forge, struct arena_site head, const char *name) {
    uint32_t id = forge->next_site;
    head.lengths[SITE_NAME] = (uint16_t)strlen(name);
    uint8_t *entry = forge->memory + forge->layout.names + (size_t)id * ARENA_SITE_ALIGN;
    memcpy(mempcpy(entry, &head, sizeof(head)), name, head.lengths[SITE_NAME]);
    forge->next_site += (arena_site_bytes(&head) + ARENA_SITE_ALIGN - 1) / ARENA_SITE_ALIGN;
    return id;
}

static uint64_t *word_at(const struct forge *forge, const struct forge_ring *place) {
    return (uint64_t *)(forge->memory + forge->layout.blocks +
                        (size_t)place->block * ARENA_BLOCK_BYTES + place->head % ARENA_BLOCK_BYTES);
}

uint64_t *forge_words(struct forge *forge, uint32_t ring, const void *words, size_t count) {
    struct forge_ring *place = &forge->places[ring];
    bool fits = place->head % ARENA_BLOCK_BYTES / 8 + count < ARENA_BLOCK_WORDS;
    if (count == 0 || count >= ARENA_BLOCK_WORDS ||
        ((place->head == 0 || !fits) && forge->blocks_used == forge->block_capacity))
        return NULL;
    if (place->head == 0) {
        forge->rings[ring].first_block = place->block = forge->blocks_used++;
    } else if (!fits) {
        *word_at(forge, place) = record_word(RECORD_LINK, forge->blocks_used);
        place->block = forge->blocks_used++;
        place->head += ARENA_BLOCK_BYTES - place->head % ARENA_BLOCK_BYTES;
    }
    uint64_t *written = memcpy(word_at(forge, place), words, count * 8);
    if (forge->header->rings_used <= ring)
        forge->header->rings_used = ring + 1;
    atomic_store_explicit(&forge->rings[ring].head, place->head += count * 8, memory_order_release);
    return written;
}

uint64_t *forge_word(struct forge *forge, uint32_t ring, uint64_t word) {
    return forge_words(forge, ring, &word, 1);
}

size_t forge_encode(uint64_t *words, struct forged_event event) {
    size_t count = RECORD_EVENT_WORDS + (event.text_bytes + 7) / 8;
    words[count - 1] = 0;
    words[0] = record_event(event.type, event.flags, event.site, event.text_bytes);
    words[1] = event.ticks;
    words[2] = event.a;
    words[3] = event.b;
    if (event.text_bytes)
        memcpy(words + RECORD_EVENT_WORDS, event.text, event.text_bytes);
    return count;
}

uint64_t *forge_event(struct forge *forge, uint32_t ring, struct forged_event event) {
    uint64_t words[ARENA_BLOCK_WORDS];
    return forge_words(forge, ring, words, forge_encode(words, event));
}

void forge_thread(struct forge *forge, uint32_t ring, uint64_t ticks) {
    forge_event(forge, ring,
                (struct forged_event){RECORD_THREAD_START, .ticks = ticks, ring + 1, ring + 1});
    forge_word(forge, ring, record_word(RECORD_BASE, ticks));
}

struct hello forge_hello(const struct forge *forge) {
    return (struct hello){HELLO_MAGIC, HELLO_VERSION, forge->header->identity.id, HELLO_HAS_ARENA};
}

int forge_connect(const char *folder) {
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    require(folder && folder_address(&address, folder, FOLDER_PRODUCERS) &&
                connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0,
            "connect");
    return fd;
}

bool forge_send(int socket, const void *bytes, size_t length, const int *fds, size_t n_fds) {
    union {
        char bytes[CMSG_SPACE(4 * sizeof(int))];
        struct cmsghdr header;
    } control = {0};
    control.header = (struct cmsghdr){CMSG_LEN(n_fds * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    if (n_fds)
        memcpy(control.bytes + CMSG_LEN(0), fds, n_fds * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = n_fds ? CMSG_SPACE(n_fds * sizeof(int)) : 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

void forge_join(const struct forge *forge, const char *folder) {
    forge_seal(forge);
    struct hello hello = forge_hello(forge);
    int socket = forge_connect(folder);
    require(forge_send(socket, &hello, sizeof(hello), &forge->fd, 1), "sendmsg");
    close(socket);
}
