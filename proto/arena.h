/* arena.h: the sealed memfd that one process shares with the daemon.
 *
 *     header | rings | names | blocks
 *
 * Each thread has a ring: a chain of blocks, with a head that the thread moves and a tail that
 * the daemon moves once the events before it are committed. Names are appended and never change.
 * Statically linked clients outlive releases, so a change here needs a new ARENA_VERSION, unless it
 * gives a meaning to bytes that were zero. Later versions keep the identity and the status where
 * they are, so that an older daemon can name the program and tell it to stop. */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define ARENA_MAGIC UINT64_C(0x616e657261647270)

enum {
    ARENA_VERSION = 1,
    ARENA_ALIGN = 64 << 10, /* the largest page size in use */
    ARENA_BLOCK_BYTES = 16 << 10,
    ARENA_BLOCK_WORDS = ARENA_BLOCK_BYTES / 8,
    ARENA_MAX_BLOCKS = 1 << 18,
    ARENA_MAX_RINGS = 1 << 14,
    ARENA_MAX_NAMES_BYTES = 32 << 20,
    ARENA_MAX_DEPTH = 1 << 16,
    ARENA_MAX_FIBERS = 1 << 14,
    ARENA_MAX_MODULES = 1024,
    ARENA_RULES_BYTES = 2048,
    ARENA_LABELS_BYTES = 256,
};

enum arena_clock { ARENA_CLOCK_COUNTER = 1, ARENA_CLOCK_MONOTONIC };

enum arena_status {
    ARENA_ACCEPTED,
    ARENA_START_OVER, /* this daemon lacks the arena's earlier events; make a new one */
    ARENA_REFUSED,    /* stop recording */
};

enum arena_loss {
    ARENA_LOST_ZONES,
    ARENA_LOST_FRAMES,
    ARENA_LOST_PLOTS,
    ARENA_LOST_MESSAGES,
    ARENA_LOST_MEMORY,
    ARENA_LOST_LOCKS,
    ARENA_LOST_FLOWS,
    ARENA_LOST_OTHER,
    ARENA_LOSS_KINDS,
};

/* A site caches its state: the header's generation, SITE_STATE_OFF, and its id. The generation is
 * the arena's epoch and a count of changes to the rules. A site whose state has an older generation
 * is looked up again, so new rules act at once. */
enum { SITE_STATE_ID_BITS = 24, GENERATION_RULES_SHIFT = 25, GENERATION_EPOCH_SHIFT = 44 };
#define SITE_STATE_ID_MASK ((UINT64_C(1) << SITE_STATE_ID_BITS) - 1)
#define SITE_STATE_OFF (UINT64_C(1) << SITE_STATE_ID_BITS)
#define GENERATION_RULES_MASK                                                                      \
    ((UINT64_C(1) << GENERATION_EPOCH_SHIFT) - (UINT64_C(1) << GENERATION_RULES_SHIFT))

/* Written once, before the hello. */
struct arena_identity {
    uint64_t magic;
    uint32_t version;
    uint32_t clock;
    uint64_t id;
    uint64_t run_token; /* from `profctl record`, else random and shared with forks */
    uint64_t started_ticks;
    uint32_t image; /* differs after exec */
    int32_t pid;    /* as the process sees it */
    uint32_t ring_capacity;
    uint32_t block_capacity;
    uint32_t names_bytes;
    uint32_t reserved;
    uint64_t min_duration_ns;
    char name[64];
    char command[888];
    char labels[ARENA_LABELS_BYTES]; /* "key=value,key=value" */
};

struct arena_header {
    struct arena_identity identity;

    /* Written by the client. */
    alignas(64) _Atomic uint32_t rings_used;
    _Atomic uint32_t exited;
    /* Blocks in the smallest reserved ring; such rings never wake the daemon. */
    _Atomic uint32_t reserved_blocks;
    _Atomic uint64_t exited_ticks; /* set before exited; older clients leave it 0 */
    /* What measuring costs; older clients leave these 0. */
    _Atomic uint64_t ring_wait_ns;  /* that threads have waited for room */
    _Atomic uint64_t extra_cost_ns; /* of tracing functions, beside that of their zones */
    _Atomic uint32_t zone_cost_ps;
    _Atomic uint32_t traces_functions;
    alignas(64) _Atomic uint64_t lost[ARENA_LOSS_KINDS]; /* by threads that found no ring */

    /* Written by the daemon. Every event reads the generation, so it has a cache line to itself. */
    alignas(64) _Atomic uint64_t generation;
    alignas(64) _Atomic uint64_t daemon_id;
    _Atomic uint32_t heartbeat;
    _Atomic uint32_t commits;
    _Atomic uint32_t wants_wake; /* cleared by the thread that sends the wake */
    _Atomic uint32_t status;
    /* Two sets, chosen by the generation's lowest rules bit, so that one is rewritten while the
     * other is read. Each is "+pattern\0" or "-pattern\0", repeated; the last match wins. */
    alignas(64) char rules[2][ARENA_RULES_BYTES];
};

/* Positions are bytes since the ring began, ARENA_BLOCK_BYTES to each block of the chain. */
struct arena_ring {
    alignas(64) _Atomic uint64_t head;
    _Atomic uint32_t first_block;
    _Atomic uint32_t track; /* the thread that lost the events */
    /* The first and last loss that no RECORD_LOSS has reported yet. */
    _Atomic uint64_t loss_ticks[2];
    alignas(64) _Atomic uint64_t lost[ARENA_LOSS_KINDS]; /* totals; readable after a crash */
    alignas(128) _Atomic uint64_t tail;
};

enum arena_site_kind {
    ARENA_SITE_SOURCE = 1,
    ARENA_SITE_FUNCTION, /* module and address name it */
    ARENA_SITE_RETURN,   /* the same, for a frame of a call stack */
    ARENA_SITE_MODULE,   /* name is the path, function the build id, address the mtime or 0 */
    ARENA_SITE_VARIABLE, /* module and address name it */
};

enum arena_site_text { SITE_NAME, SITE_FUNCTION, SITE_FILE, SITE_CATEGORY, SITE_UNIT, SITE_TEXTS };

/* An entry of the names table; its id is its offset / ARENA_SITE_ALIGN. The texts follow it. */
struct arena_site {
    uint8_t kind;
    /* For a function, the verdict of a tracer and then of the daemon, which know the name. For a
     * source site, what the rules made of it at its latest use. */
    uint8_t switched_off;
    uint16_t lengths[SITE_TEXTS];
    uint32_t line;
    uint32_t color;
    uint32_t module;
    uint64_t address; /* as in the module's file */
};

enum {
    ARENA_SITE_ALIGN = 32,
    ARENA_SITE_NONE = 0,
    ARENA_SITE_INLINE = 1, /* the ring's latest RECORD_SITE */
    ARENA_SITE_FIRST = 2,
    ARENA_NAME_BYTES = 4096,
    ARENA_PATH_BYTES = 1024, /* a site's function or file */
    ARENA_LABEL_BYTES = 128, /* its category or unit */
    ARENA_SITE_MAX_BYTES = 32 + ARENA_NAME_BYTES + 2 * ARENA_PATH_BYTES + 2 * ARENA_LABEL_BYTES,
};

static_assert(sizeof(struct arena_identity) == 1280, "arena ABI changed");
static_assert(offsetof(struct arena_header, generation) == 1408, "arena ABI changed");
static_assert(offsetof(struct arena_header, status) == 1492, "arena ABI changed");
static_assert(offsetof(struct arena_header, rules) == 1536, "arena ABI changed");
static_assert(sizeof(struct arena_ring) == 256, "arena ABI changed");
static_assert(offsetof(struct arena_ring, tail) == 128, "arena ABI changed");
static_assert(sizeof(struct arena_site) == 32, "arena ABI changed");

struct arena_layout {
    uint64_t rings, names, blocks, size;
};

static inline uint64_t arena_round(uint64_t bytes) {
    return (bytes + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
}

static inline struct arena_layout arena_layout_of(const struct arena_identity *identity) {
    struct arena_layout layout = {.rings = ARENA_ALIGN};
    layout.names = layout.rings + arena_round(identity->ring_capacity * sizeof(struct arena_ring));
    layout.blocks = layout.names + arena_round(identity->names_bytes);
    layout.size =
        layout.blocks + arena_round((uint64_t)identity->block_capacity * ARENA_BLOCK_BYTES);
    return layout;
}

/* The backlog at which the daemon commits, and at which the client therefore wakes it. */
static inline uint64_t arena_commit_bytes(uint32_t block_capacity) {
    uint64_t share = (uint64_t)block_capacity * ARENA_BLOCK_BYTES / 16;
    return share < (1 << 20) ? share : (1 << 20);
}

static inline size_t arena_site_bytes(const struct arena_site *site) {
    size_t bytes = sizeof(*site);
    for (int text = 0; text < SITE_TEXTS; text++)
        bytes += site->lengths[text];
    return bytes;
}
