#include "ring_reader.h"

#include "client/core/process/names.h"
#include "client/core/ring/blocks.h"
#include "support.h"

enum { MAX_RINGS = 64, MAX_BLOCKS = 256 };

static struct ring_cursor {
    uint64_t position, base_ticks, last_ticks, last_number;
    uint32_t block, depth;
    bool has_thread;
} readers[MAX_RINGS];

static struct block_user {
    const struct ring_cursor *ring;
    bool reading;
} users[MAX_BLOCKS];

static void enter_block(struct ring_cursor *ring, uint64_t block, struct ring_tally *tally) {
    CHECK(block < MAX_BLOCKS && !users[block].reading);
    const struct ring_cursor *previous = users[block].ring;
    ++*(!previous          ? &tally->blocks_seen
        : previous == ring ? &tally->blocks_reused
                           : &tally->blocks_stolen);
    users[block] = (struct block_user){ring, true};
    ring->block = (uint32_t)block;
}

static void check_time(struct ring_cursor *ring, uint64_t ticks) {
    /* An unordered read of the counter may be a little early. */
    enum { SKEW_TICKS = 10000 };
    CHECK(ticks + SKEW_TICKS >= ring->last_ticks);
    ring->last_ticks = ticks;
}

static void check_site(const struct process *process, uint32_t id, const char *prefix) {
    const struct arena_site *site = names_at(process, id);
    CHECK(id >= ARENA_SITE_FIRST && site && site->kind == ARENA_SITE_SOURCE);
    CHECK(memcmp(site + 1, prefix, strlen(prefix)) == 0);
}

/* A thread numbers its plots and messages in one rising series. */
static void check_number(struct ring_cursor *ring, uint64_t number) {
    CHECK(number > ring->last_number);
    ring->last_number = number;
}

static size_t read_event(const struct process *process, struct ring_cursor *ring,
                         const uint64_t *words, struct ring_tally *tally) {
    size_t text_bytes = record_event_text_bytes(words[0]);
    const char *text = (const char *)(words + RECORD_EVENT_WORDS);
    unsigned type = record_event_type(words[0]);
    CHECK(ring->has_thread == (type != RECORD_THREAD_START));
    if (type == RECORD_THREAD_START) {
        ring->has_thread = true;
        ring->last_number = 0;
        tally->threads++;
    } else if (type == RECORD_PLOT) {
        check_site(process, record_event_site(words[0]), "plot");
        check_number(ring, words[2]);
        tally->stored[ARENA_LOST_PLOTS]++;
    } else if (type == RECORD_MESSAGE) {
        check_number(ring, words[2]);
        CHECK(text_bytes == ring_message_length(words[2]));
        for (size_t i = 0; i < text_bytes; i++)
            CHECK(text[i] == ring_message_letter(words[2]));
        tally->stored[ARENA_LOST_MESSAGES]++;
    } else if (type == RECORD_LATE_END) {
        check_site(process, record_event_site(words[0]), "zone handed over");
        tally->late_ends++;
    } else {
        CHECK(type == RECORD_THREAD_NAME || type == RECORD_LOSS);
    }
    return RECORD_EVENT_WORDS + (text_bytes + 7) / 8;
}

/* Returns the record's words. */
static size_t read_record(const struct process *process, struct ring_cursor *ring,
                          const uint64_t *words, struct ring_tally *tally) {
    switch (record_kind_of(*words)) {
    case RECORD_EVENT:
        return read_event(process, ring, words, tally);
    case RECORD_BASE:
        ring->base_ticks = record_value_of(*words);
        break;
    case RECORD_BEGIN:
        CHECK(ring->has_thread);
        check_site(process, record_begin_site(*words), "zone");
        check_time(ring, ring->base_ticks + (*words >> 32));
        ring->depth++;
        tally->stored[ARENA_LOST_ZONES]++;
        break;
    case RECORD_END:
    case RECORD_ABANDON:
    case RECORD_MOVED:
        CHECK(ring->depth-- > 0);
        check_time(ring, record_value_of(*words));
        break;
    default:
        CHECK(record_kind_of(*words) == RECORD_THREAD_END && ring->has_thread && !ring->depth);
        ring->has_thread = false;
    }
    return 1;
}

static void read_ring(const struct process *process, struct ring_cursor *ring,
                      struct arena_ring *shared, struct ring_tally *tally) {
    uint64_t head = atomic_load_explicit(&shared->head, memory_order_acquire);
    CHECK(head >= ring->position);
    if (ring->position == 0 && head > 0)
        enter_block(ring, LOAD(&shared->first_block), tally);
    while (ring->position < head) {
        uint64_t *block = block_at(process, ring->block);
        size_t at = ring->position % ARENA_BLOCK_BYTES / 8;
        if (record_kind_of(block[at]) == RECORD_LINK) {
            uint64_t next = record_value_of(block[at]);
            /* So that a record read before it is written cannot pass for an old one. */
            memset(block, 0xff, ARENA_BLOCK_BYTES);
            users[ring->block].reading = false;
            enter_block(ring, next, tally);
            ring->position += (ARENA_BLOCK_WORDS - at) * 8;
        } else {
            size_t words = read_record(process, ring, block + at, tally);
            CHECK(at + words < ARENA_BLOCK_WORDS);
            ring->position += words * 8;
        }
    }
    CHECK(ring->position == head);
    atomic_store_explicit(&shared->tail, head, memory_order_release);
}

void ring_read(struct process *process, struct ring_tally *tally) {
    uint32_t n_rings = atomic_load(&process->header->rings_used);
    CHECK(n_rings <= MAX_RINGS);
    struct arena_ring *shared = region_at(process, &process->shared_rings, 0);
    for (uint32_t number = 0; number < n_rings; number++)
        read_ring(process, &readers[number], &shared[number], tally);
    atomic_fetch_add(&process->header->commits, 1);
    atomic_fetch_add(&process->header->heartbeat, 1);
}

void ring_check_ended(void) {
    for (int number = 0; number < MAX_RINGS; number++)
        CHECK(!readers[number].has_thread);
}
