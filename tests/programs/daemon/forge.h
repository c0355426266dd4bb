/* forge.h: an arena written by hand, without the client, so that it can hold anything. Blocks are
 * never used again. These abort if the system refuses them. */
#pragma once

#include "proto/arena.h"
#include "proto/hello.h"
#include "proto/record.h"

#include <stdbool.h>

struct forge {
    int fd;
    struct arena_layout layout;
    uint8_t *memory;
    struct arena_header *header;
    struct arena_ring *rings;
    uint32_t block_capacity, blocks_used, next_site;
    struct forge_ring {
        uint64_t head;
        uint32_t block;
    } * places;
};

struct forged_event {
    enum record_type type;
    unsigned flags;
    uint32_t site;
    uint64_t ticks, a, b;
    const void *text;
    size_t text_bytes;
};

/* Its clock is CLOCK_MONOTONIC. It is not sealed yet. */
struct forge *forge_new(uint32_t rings, uint32_t blocks, uint32_t names_bytes);
void forge_free(struct forge *forge);
void forge_seal(const struct forge *forge);
/* Returns the id. The length of the name is filled in. */
uint32_t forge_site(struct forge *forge, struct arena_site head, const char *name);

/* These publish what they write, and return where it lies, or NULL if the arena is full. */
uint64_t *forge_words(struct forge *forge, uint32_t ring, const void *words, size_t count);
uint64_t *forge_word(struct forge *forge, uint32_t ring, uint64_t word);
uint64_t *forge_event(struct forge *forge, uint32_t ring, struct forged_event event);
/* Starts track @ring + 1. Begins count from @ticks. */
void forge_thread(struct forge *forge, uint32_t ring, uint64_t ticks);
/* Fills @words, which has room for a block, and returns how many it used. */
size_t forge_encode(uint64_t *words, struct forged_event event);

struct hello forge_hello(const struct forge *forge);
int forge_connect(const char *folder);
/* Up to four descriptors. Returns false if the peer has gone. */
bool forge_send(int socket, const void *bytes, size_t length, const int *fds, size_t n_fds);
/* Seals the arena and gives it to the daemon in @folder. */
void forge_join(const struct forge *forge, const char *folder);
