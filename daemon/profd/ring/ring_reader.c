#include "ring/ring_reader.h"

#include "base/compress.h"
#include "base/map.h"
#include "proto/record.h"
#include "ring/record_decoder.h"

#include <errno.h>

/* Rows of sites and tracks take far longer to store than to read. */
enum { RING_TURN_BYTES = 512 << 10, TURN_ROWS = 4096 };

struct ring_reader *ring_reader_new(struct arena_view *view, struct builder *builder,
                                    const struct clock *clock) {
    struct ring_reader *ring_reader = g_new(struct ring_reader, 1);
    *ring_reader = (struct ring_reader){
        .view = view,
        .builder = builder,
        .clock = clock,
        .rings = g_array_new(FALSE, TRUE, sizeof(struct ring_cursor)),
        .fibers = map_new(g_free),
        .moved = g_array_new(FALSE, FALSE, sizeof(struct moved_zone)),
    };
    site_map_init(&ring_reader->sites, view, builder);
    note_joiner_init(&ring_reader->notes);
    return ring_reader;
}

void ring_reader_free(struct ring_reader *ring_reader) {
    if (!ring_reader)
        return;
    site_map_clear(&ring_reader->sites);
    note_joiner_clear(&ring_reader->notes);
    g_array_unref(ring_reader->rings);
    g_hash_table_unref(ring_reader->fibers);
    g_array_unref(ring_reader->moved);
    g_free(ring_reader);
}

static struct ring_cursor *ring_at(const struct ring_reader *ring_reader, guint number) {
    return &g_array_index(ring_reader->rings, struct ring_cursor, number);
}

int ring_reader_look(struct ring_reader *ring_reader, struct error *err) {
    const struct arena_view *view = ring_reader->view;
    uint32_t used = atomic_load(&view->header->rings_used);
    if (used > view->identity.ring_capacity)
        return error_set(err, -EINVAL, "it claims %u rings of %u", used,
                         view->identity.ring_capacity);
    g_array_set_size(ring_reader->rings, MAX(used, ring_reader->rings->len));
    uint64_t capacity = (uint64_t)view->identity.block_capacity * ARENA_BLOCK_BYTES, backlog = 0;
    for (guint number = 0; number < ring_reader->rings->len; number++) {
        struct ring_cursor *ring = ring_at(ring_reader, number);
        /* Acquire pairs with the client's release of head: if we see the head, we see the
         * records. */
        uint64_t head = atomic_load_explicit(&view->rings[number].head, memory_order_acquire);
        if (head < ring->goal || head % 8 || head - ring->position > capacity - backlog)
            return error_set(err, -EINVAL, "the head of ring %u is at an impossible position",
                             number);
        if (ring->position == 0)
            ring->block = atomic_load(&view->rings[number].first_block);
        ring->goal = head;
        backlog += head - ring->position;
    }
    return 0;
}

uint64_t ring_reader_backlog(const struct ring_reader *ring_reader) {
    uint64_t backlog = 0;
    ARRAY_FOR_EACH(const struct ring_cursor, ring, ring_reader->rings)
        backlog += ring->goal - ring->position;
    return backlog;
}

void ring_reader_save_goals(struct ring_reader *ring_reader) {
    ARRAY_FOR_EACH(struct ring_cursor, ring, ring_reader->rings)
        ring->mark = ring->goal;
}

bool ring_reader_is_past_saved_goals(const struct ring_reader *ring_reader) {
    ARRAY_FOR_EACH(const struct ring_cursor, ring, ring_reader->rings)
        if (ring->position < ring->mark)
            return false;
    return true;
}

static bool turn_is_over(const struct ring_reader *ring_reader, int64_t deadline) {
    return builder_batch_rows(ring_reader->builder) >= TURN_ROWS || clock_now() > deadline;
}

/* Returns the bytes read, which are fewer than were there if the ring must wait for another. */
static int64_t read_ring(struct ring_reader *ring_reader, struct ring_cursor *ring,
                         int64_t deadline, struct error *err) {
    uint64_t start = ring->position, words[ARENA_BLOCK_WORDS];
    while (ring->position < ring->goal && ring->position - start < RING_TURN_BYTES) {
        size_t offset = ring->position % ARENA_BLOCK_BYTES;
        size_t bytes = MIN(ARENA_BLOCK_BYTES - offset, ring->goal - ring->position);
        if (!arena_view_read_block(ring_reader->view, ring->block, offset, words, bytes))
            return error_set(err, -EINVAL, "a ring runs through block %u, which does not exist",
                             ring->block);
        int outcome;
        TRY(outcome = record_decoder_read(ring_reader, ring, words, bytes / 8, err));
        if (outcome == RECORD_DECODER_WAIT || turn_is_over(ring_reader, deadline))
            break;
    }
    return (int64_t)(ring->position - start);
}

static void mark_moved_zones(struct ring_reader *ring_reader) {
    guint kept = 0;
    ARRAY_FOR_EACH(struct moved_zone, zone, ring_reader->moved) {
        if (builder_mark_moved(ring_reader->builder, zone->track, zone->depth, zone->site,
                               zone->time) ||
            zone->tried)
            continue;
        zone->tried = ring_reader_backlog(ring_reader) == 0;
        g_array_index(ring_reader->moved, struct moved_zone, kept++) = *zone;
    }
    g_array_set_size(ring_reader->moved, kept);
}

/* The limits keep the store's sums from overflowing, whatever the arena holds. */
static struct process_cost cost_of(const struct arena_header *header) {
    enum { MAX_ZONE_PS = 100000000 };
    const uint64_t max_ns = UINT64_C(1) << 54;
    uint32_t zone_ps = atomic_load(&header->zone_cost_ps);
    uint64_t extra_ns = atomic_load(&header->extra_cost_ns);
    uint64_t wait_ns = atomic_load(&header->ring_wait_ns);
    return (struct process_cost){MIN(zone_ps, MAX_ZONE_PS), (int64_t)MIN(extra_ns, max_ns),
                                 (int64_t)MIN(wait_ns, max_ns),
                                 atomic_load(&header->traces_functions)};
}

/* In a round without progress, every ring waits for a record in another. That was written before
 * the waiting one, so a second look at the heads must find it. Only a note may never come. */
static int end_stall(struct ring_reader *ring_reader, int idle_rounds, struct error *err) {
    if (idle_rounds == 1)
        return ring_reader_look(ring_reader, err);
    if (idle_rounds == 2)
        ARRAY_FOR_EACH(struct ring_cursor, ring, ring_reader->rings)
            ring->stops_waiting = ring->position < ring->goal;
    return idle_rounds > 2 ? error_set(err, -EINVAL, "a fiber was entered out of turn") : 0;
}

int ring_reader_read(struct ring_reader *ring_reader, uint64_t budget, struct error *err) {
    builder_set_cost(ring_reader->builder, cost_of(ring_reader->view->header));
    int idle_rounds = 0;
    int64_t deadline = clock_now() + RING_READER_TURN_NS;
    for (uint64_t total = 0; total < budget && ring_reader_backlog(ring_reader) > 0;) {
        uint64_t before = total;
        for (guint i = 0; i < ring_reader->rings->len && total < budget; i++) {
            ring_reader->first_ring = (ring_reader->first_ring + 1) % ring_reader->rings->len;
            int64_t bytes = read_ring(ring_reader, ring_at(ring_reader, ring_reader->first_ring),
                                      deadline, err);
            if (bytes < 0)
                return (int)bytes;
            total += (uint64_t)bytes;
            if (bytes > 0 && turn_is_over(ring_reader, deadline))
                budget = total;
        }
        idle_rounds = total == before ? idle_rounds + 1 : 0;
        TRY(end_stall(ring_reader, idle_rounds, err));
    }
    mark_moved_zones(ring_reader);
    return 0;
}

void ring_reader_release(const struct ring_reader *ring_reader) {
    for (guint number = 0; number < ring_reader->rings->len; number++) {
        _Atomic uint64_t *tail = &ring_reader->view->rings[number].tail;
        /* Release pairs with the client's acquire of tail: a block is copied out before reuse. */
        if (atomic_load_explicit(tail, memory_order_relaxed) !=
            ring_at(ring_reader, number)->position)
            atomic_store_explicit(tail, ring_at(ring_reader, number)->position,
                                  memory_order_release);
    }
    atomic_fetch_add(&ring_reader->view->header->commits, 1);
}

static void add_pending(GArray *losses, struct loss_record loss, _Atomic uint64_t *counted,
                        const uint64_t *told, int64_t *room) {
    for (loss.kind = 0; (int)loss.kind < ARENA_LOSS_KINDS; loss.kind++) {
        int64_t untold = (int64_t)(atomic_load(&counted[loss.kind]) - told[loss.kind]);
        loss.count = CLAMP(untold, 0, *room);
        *room -= loss.count;
        if (loss.count > 0)
            g_array_append_val(losses, loss);
    }
}

GArray *ring_reader_pending_losses(const struct ring_reader *ring_reader, int64_t now) {
    static const uint64_t none[ARENA_LOSS_KINDS];
    GArray *losses = g_array_new(FALSE, FALSE, sizeof(struct loss_record));
    int64_t room = RING_READER_MAX_LOSSES;
    for (guint number = 0; number < ring_reader->rings->len; number++) {
        struct arena_ring *shared = &ring_reader->view->rings[number];
        int64_t start = ring_reader_time(ring_reader, atomic_load(&shared->loss_ticks[0]));
        int64_t end = ring_reader_time(ring_reader, atomic_load(&shared->loss_ticks[1]));
        add_pending(losses,
                    (struct loss_record){.track = atomic_load(&shared->track),
                                         .start = MIN(start, end),
                                         .end = MAX(start, end)},
                    shared->lost, ring_at(ring_reader, number)->lost, &room);
    }
    int64_t started = ring_reader_time(ring_reader, ring_reader->view->identity.started_ticks);
    add_pending(losses, (struct loss_record){.start = MIN(started, now), .end = now},
                ring_reader->view->header->lost, none, &room);
    return losses;
}

void ring_reader_save(const struct ring_reader *ring_reader, struct bytes *out) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    bytes_add_unsigned(&plain, ring_reader->rings->len);
    ARRAY_FOR_EACH(const struct ring_cursor, ring, ring_reader->rings) {
        const uint64_t fields[] = {ring->position, ring->block,      ring->thread,
                                   ring->fiber,    ring->fiber_slot, ring->inline_site,
                                   ring->tid,      ring->base_ticks};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            bytes_add_unsigned(&plain, fields[i]);
        for (int kind = 0; kind < ARENA_LOSS_KINDS; kind++)
            bytes_add_unsigned(&plain, ring->lost[kind]);
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, ring_reader->fibers);
    for (void *slot, *value; g_hash_table_iter_next(&iter, &slot, &value);) {
        const struct fiber_slot *fiber = value;
        bytes_add_unsigned(&plain, GPOINTER_TO_UINT(slot));
        bytes_add_unsigned(&plain, fiber->next_turn);
        bytes_add_unsigned(&plain, fiber->track);
        bytes_add_unsigned(&plain, fiber->name);
        bytes_add_unsigned(&plain, fiber->is_timeline);
        bytes_add_signed(&plain, fiber->entered);
    }
    compress_append(out, plain.data, plain.length, COMPRESS_REPEATS);
    note_joiner_save(&ring_reader->notes, out);
}

bool ring_reader_load(struct ring_reader *ring_reader, struct reader saved) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&saved, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    g_array_set_size(ring_reader->rings,
                     (guint)reader_at_most(&in, ring_reader->view->identity.ring_capacity));
    ARRAY_FOR_EACH(struct ring_cursor, ring, ring_reader->rings) {
        ring->position = ring->goal = reader_unsigned(&in);
        uint32_t *fields[] = {&ring->block,      &ring->thread,      &ring->fiber,
                              &ring->fiber_slot, &ring->inline_site, &ring->tid};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            *fields[i] = (uint32_t)reader_unsigned(&in);
        ring->base_ticks = reader_unsigned(&in);
        for (int kind = 0; kind < ARENA_LOSS_KINDS; kind++)
            ring->lost[kind] = reader_unsigned(&in);
        const struct track *thread =
            ring->thread ? builder_track(ring_reader->builder, ring->thread) : NULL;
        ring->last_time =
            thread ? track_zone_tracker(thread)->time - RING_READER_CLOCK_SLACK_NS : 0;
    }
    while (reader_left(&in) && !in.broken) {
        struct fiber_slot *fiber =
            map_ensure(ring_reader->fibers, reader_unsigned(&in), sizeof(*fiber));
        fiber->next_turn = (uint32_t)reader_unsigned(&in);
        fiber->track = (uint32_t)reader_unsigned(&in);
        fiber->name = (uint32_t)reader_unsigned(&in);
        fiber->is_timeline = reader_unsigned(&in);
        fiber->entered = reader_signed(&in);
    }
    return !in.broken && note_joiner_load(&ring_reader->notes, saved);
}

bool ring_reader_has_past(const struct ring_reader *ring_reader) {
    const struct arena_view *view = ring_reader->view;
    uint32_t used = MIN(atomic_load(&view->header->rings_used), view->identity.ring_capacity);
    for (uint32_t number = 0; number < used; number++)
        if (atomic_load(&view->rings[number].tail) >
            (number < ring_reader->rings->len ? ring_at(ring_reader, number)->position : 0))
            return true;
    return false;
}
