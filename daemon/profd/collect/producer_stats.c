#include "collect/producer_stats.h"

#include "base/map.h"

#define SECOND INT64_C(1000000000)

static int64_t ring_bytes(const struct ring_reader *ring_reader) {
    uint64_t capacity = (uint64_t)ring_reader->view->identity.block_capacity * ARENA_BLOCK_BYTES,
             sum = 0;
    for (guint i = 0; i < ring_reader->rings->len; i++) {
        const struct arena_ring *ring = &ring_reader->view->rings[i];
        uint64_t bytes = atomic_load(&ring->head) - atomic_load(&ring->tail);
        sum += MIN(bytes, capacity);
    }
    return (int64_t)MIN(sum, capacity);
}

/* Losses that are already pending happened under an earlier daemon, or with no daemon. They count
 * in the total, but not in the rate. */
void producer_stats_start(struct producer_stats *producer_stats, int64_t pending_losses,
                          int64_t now) {
    *producer_stats = (struct producer_stats){.latest = {.time = now, .lost = pending_losses}};
    producer_stats->earlier[0] = producer_stats->latest;
}

int64_t producer_stats_lost(const struct producer_stats *producer_stats, int64_t pending_losses) {
    return MAX(producer_stats->recorded_losses + pending_losses, producer_stats->latest.lost);
}

void producer_stats_count(struct producer_stats *producer_stats, const struct batch *batch,
                          const struct ring_reader *ring_reader, int64_t pending_losses,
                          int64_t now) {
    struct producer_stats_reading *latest = &producer_stats->latest;
    POINTERS_FOR_EACH(const struct chunk, chunk, batch->chunks)
        latest->zones += chunk->extent.zones;
    MAP_FOR_EACH(const struct loss_record, loss, batch->losses)
        producer_stats->recorded_losses += loss->count;
    latest->lost = producer_stats_lost(producer_stats, pending_losses);
    int64_t waiting = ring_bytes(ring_reader);
    latest->ring_bytes = MAX(latest->ring_bytes, waiting);
    latest->time = now;
    if (now - producer_stats->earlier[0].time < SECOND)
        return;
    memmove(producer_stats->earlier + 1, producer_stats->earlier,
            sizeof(producer_stats->earlier) - sizeof(*latest));
    producer_stats->earlier[0] = *latest;
    latest->ring_bytes = 0;
}

struct producer_stats_rates producer_stats_rates(const struct producer_stats *producer_stats,
                                                 const struct ring_reader *ring_reader,
                                                 int64_t pending_losses, int64_t now) {
    int64_t since = now - PRODUCER_STATS_SECONDS * SECOND, peak = ring_bytes(ring_reader);
    const struct producer_stats_reading *base = &producer_stats->latest;
    for (size_t i = 0; i < G_N_ELEMENTS(producer_stats->earlier) && base->time > since; i++) {
        peak = MAX(peak, base->ring_bytes);
        if (producer_stats->earlier[i].time)
            base = &producer_stats->earlier[i];
    }
    /* Events are committed within a second. So if the base reading is much older than the period,
     * its counts were still current when the period began. */
    double seconds =
        (double)CLAMP(now - base->time, 1, (PRODUCER_STATS_SECONDS + 1) * SECOND) / SECOND;
    return (struct producer_stats_rates){
        (double)(producer_stats->latest.zones - base->zones) / seconds,
        (double)(producer_stats_lost(producer_stats, pending_losses) - base->lost) / seconds, peak};
}
