/* process.h: one process image's arena and the private state beside it. Any thread may use it and
 * none takes a lock. It lies in memory that fork() wipes, so a child starts afresh. */
#pragma once

#include "client/core/system/system.h"
#include "client/core/system/tables.h"
#include "proto/arena.h"
#include "proto/ticks.h"

#include <sys/types.h>
#include <sys/un.h>

enum { POOL_PIECE_BYTES = 64 << 10, POOL_MAX_PIECES = 1024 };

enum { RECENT_NAMES = 2048 };

/* A part of the arena, mapped piece by piece, because mlockall(MCL_CURRENT) counts every mapped
 * byte against RLIMIT_MEMLOCK. A piece is a multiple of ARENA_ALIGN. */
struct region {
    uint64_t offset, size;
    void *_Atomic *pieces;
};

/* A pool of numbered objects in private memory. They are reused, and never unmapped. */
struct pool {
    size_t object_bytes;
    uint32_t capacity;
    _Atomic uint32_t used;
    _Atomic uint64_t free; /* turn : 32 | number + 1 : 32 */
    void *_Atomic pieces[POOL_MAX_PIECES];
};

/* Each change to a free list increments its turn, so that a stale compare-and-swap fails (the ABA
 * problem). */
static inline uint64_t list_with(uint64_t list, uint32_t first) {
    return ((list | UINT32_MAX) + 1) | first;
}

/* Every pooled object begins with this. */
struct pooled {
    uint32_t number;
    _Atomic uint32_t next_free;
};

/* What the process last knew of its daemon. */
struct connection {
    struct sockaddr_un address;
    _Atomic uint64_t next_check_ms;
    _Atomic uint64_t beat_seen_ms;
    _Atomic uint64_t patience_ms;
    _Atomic uint64_t socket_identity;       /* of the daemon that has been sent the arena */
    _Atomic uint64_t retry_ms, retry_at_ms; /* 0 unless the daemon's queue was too long */
    _Atomic uint64_t daemon_id;
    _Atomic uint64_t full_since_ms;
    _Atomic uint32_t heartbeat, heartbeat_when_full;
};

struct process {
    struct arena_header *header;
    uint64_t epoch; /* shifted to GENERATION_EPOCH_SHIFT; differs for each arena */
    bool uses_counter;
    int64_t clock_offset_ns; /* of its time namespace */
    uint32_t block_capacity;
    int memfd;
    dev_t memfd_device;
    ino_t memfd_inode;
    struct connection connection;
    struct region shared_rings, names, blocks;
    _Atomic uint32_t *block_successors;

    _Atomic uint32_t blocks_used, tracks_used, names_interned, functions_seen, modules_used;
    _Atomic uint32_t variables_seen;
    _Atomic uint32_t first_returns_seen, stacks_written, next_victim, next_ring_to_check;
    _Atomic uint32_t skip_cost_ps;      /* of one hook of a function that is not traced */
    _Atomic uint32_t function_extra_ns; /* as the latest profd_function gave it */
    _Atomic uint64_t returned_blocks;   /* as a pool's free list */
    _Atomic uint64_t names_used, spans_begun;
    _Atomic uint64_t blocks_begun;
    /* blocks_begun + 1 when a wait timed out; no thread waits again until blocks_begun changes. */
    _Atomic uint64_t stalled_at_block;
    _Atomic uint32_t n_waiting; /* threads that wait for room in their rings */
    struct tables tables;
    struct pool rings, stacks;
    size_t mapped_bytes;
    _Atomic uint64_t recent_names[RECENT_NAMES];
};

/* Makes an arena that no daemon knows yet. Returns NULL if there is no memory to be had. */
struct process *process_new(size_t ring_bytes, size_t stack_bytes);
/* Fills in @identity for a process that failed to make an arena. */
void process_describe_without_arena(struct arena_identity *identity);
/* Call it only if no thread has used @process. */
void process_free(struct process *process);
/* Closes the memfd of the previous arena, which was inherited from the parent or has been
 * abandoned. Then remembers the memfd of @process, which may be NULL. */
void process_succeed(const struct process *process);
/* Gives back the memory of rings that nobody will read. Threads may still write to them. */
void process_discard_rings(const struct process *process);
/* False once the program has closed the descriptor, even if another file now has its number. */
bool process_holds_memfd(const struct process *process);

/* The byte at @offset of the region, or NULL if its piece cannot be mapped. */
void *region_at(const struct process *process, const struct region *region, uint64_t offset);

void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, struct pooled *object);
/* NULL if that object was never made. */
void *pool_at(struct pool *pool, uint32_t number);

/* From this process's CLOCK_MONOTONIC to the host's. */
static inline uint64_t process_host_ns(const struct process *process, uint64_t ns) {
    uint64_t host_ns;
    if (__builtin_sub_overflow(ns, process->clock_offset_ns, &host_ns))
        return process->clock_offset_ns > 0 ? 0 : UINT64_MAX;
    return host_ns;
}

static inline uint64_t process_ticks(const struct process *process) {
    return process->uses_counter ? ticks_counter()
                                 : process_host_ns(process, clock_ns(CLOCK_MONOTONIC));
}

/* For an event that must not be dated before what it saw another thread do. */
static inline uint64_t process_ticks_ordered(const struct process *process) {
    return process->uses_counter ? ticks_counter_ordered() : process_ticks(process);
}
