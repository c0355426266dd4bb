#include "ring_reader.h"

#include "client/core/process/names.h"
#include "client/core/ring/blocks.h"
#include "support.h"

enum { MAX_LANES = 64, MAX_BLOCKS = 256 };

static struct lane_reader {
    uint64_t position, base_ticks, last_ticks, last_number;
    uint32_t block, depth;
    bool has_thread;
} readers[MAX_LANES];

static struct block_user {
    const struct lane_reader *lane;
    bool reading;
} users[MAX_BLOCKS];

static void enter_block(struct lane_reader *lane, uint64_t block, struct ring_tally *tally) {
    CHECK(block < MAX_BLOCKS && !users[block].reading);
    const struct lane_reader *previous = users[block].lane;
    ++*(!previous          ? &tally->blocks_seen
        : previous == lane ? &tally->blocks_reused
                           : &tally->blocks_stolen);
    users[block] = (struct block_user){lane, true};
    lane->block = (uint32_t)block;
}

static void check_time(struct lane_reader *lane, uint64_t ticks) {
    /* An unordered read of the counter may be a little early. */
    enum { SKEW_TICKS = 10000 };
    CHECK(ticks + SKEW_TICKS >= lane->last_ticks);
    lane->last_ticks = ticks;
}

static void check_site(const struct process *process, uint32_t id, const char *prefix) {
    const struct arena_site *site = names_at(process, id);
    CHECK(id >= ARENA_SITE_FIRST && site && site->kind == ARENA_SITE_SOURCE);
    CHECK(memcmp(site + 1, prefix, strlen(prefix)) == 0);
}

/* A thread numbers its plots and messages in one rising series. */
static void check_number(struct lane_reader *lane, uint64_t number) {
    CHECK(number > lane->last_number);
    lane->last_number = number;
}

static size_t read_event(const struct process *process, struct lane_reader *lane,
                         const uint64_t *words, struct ring_tally *tally) {
    size_t text_bytes = record_event_text_bytes(words[0]);
    const char *text = (const char *)(words + RECORD_EVENT_WORDS);
    unsigned type = record_event_type(words[0]);
    CHECK(lane->has_thread == (type != RECORD_THREAD_START));
    if (type == RECORD_THREAD_START) {
        lane->has_thread = true;
        lane->last_number = 0;
        tally->threads++;
    } else if (type == RECORD_PLOT) {
        check_site(process, record_event_site(words[0]), "plot");
        check_number(lane, words[2]);
        tally->stored[ARENA_LOST_PLOTS]++;
    } else if (type == RECORD_MESSAGE) {
        check_number(lane, words[2]);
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
static size_t read_record(const struct process *process, struct lane_reader *lane,
                          const uint64_t *words, struct ring_tally *tally) {
    switch (record_kind_of(*words)) {
    case RECORD_EVENT:
        return read_event(process, lane, words, tally);
    case RECORD_BASE:
        lane->base_ticks = record_value_of(*words);
        break;
    case RECORD_BEGIN:
        CHECK(lane->has_thread);
        check_site(process, record_begin_site(*words), "zone");
        check_time(lane, lane->base_ticks + (*words >> 32));
        lane->depth++;
        tally->stored[ARENA_LOST_ZONES]++;
        break;
    case RECORD_END:
    case RECORD_ABANDON:
    case RECORD_MOVED:
        CHECK(lane->depth-- > 0);
        check_time(lane, record_value_of(*words));
        break;
    default:
        CHECK(record_kind_of(*words) == RECORD_THREAD_END && lane->has_thread && !lane->depth);
        lane->has_thread = false;
    }
    return 1;
}

static void read_lane(const struct process *process, struct lane_reader *lane,
                      struct arena_lane *shared, struct ring_tally *tally) {
    uint64_t head = atomic_load_explicit(&shared->head, memory_order_acquire);
    CHECK(head >= lane->position);
    if (lane->position == 0 && head > 0)
        enter_block(lane, LOAD(&shared->first_block), tally);
    while (lane->position < head) {
        uint64_t *block = block_at(process, lane->block);
        size_t at = lane->position % ARENA_BLOCK_BYTES / 8;
        if (record_kind_of(block[at]) == RECORD_LINK) {
            uint64_t next = record_value_of(block[at]);
            /* So that a record read before it is written cannot pass for an old one. */
            memset(block, 0xff, ARENA_BLOCK_BYTES);
            users[lane->block].reading = false;
            enter_block(lane, next, tally);
            lane->position += (ARENA_BLOCK_WORDS - at) * 8;
        } else {
            size_t words = read_record(process, lane, block + at, tally);
            CHECK(at + words < ARENA_BLOCK_WORDS);
            lane->position += words * 8;
        }
    }
    CHECK(lane->position == head);
    atomic_store_explicit(&shared->tail, head, memory_order_release);
}

void ring_read(struct process *process, struct ring_tally *tally) {
    uint32_t n_lanes = atomic_load(&process->header->lanes_used);
    CHECK(n_lanes <= MAX_LANES);
    struct arena_lane *shared = region_at(process, &process->shared_lanes, 0);
    for (uint32_t number = 0; number < n_lanes; number++)
        read_lane(process, &readers[number], &shared[number], tally);
    atomic_fetch_add(&process->header->commits, 1);
    atomic_fetch_add(&process->header->heartbeat, 1);
}

void ring_check_ended(void) {
    for (int number = 0; number < MAX_LANES; number++)
        CHECK(!readers[number].has_thread);
}
