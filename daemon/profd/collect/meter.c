#include "collect/meter.h"

#include "base/map.h"

#define SECOND INT64_C(1000000000)

static int64_t ring_bytes(const struct drain *drain) {
    uint64_t capacity = (uint64_t)drain->view->identity.block_capacity * ARENA_BLOCK_BYTES, sum = 0;
    for (guint i = 0; i < drain->rings->len; i++) {
        const struct arena_ring *ring = &drain->view->rings[i];
        uint64_t bytes = atomic_load(&ring->head) - atomic_load(&ring->tail);
        sum += MIN(bytes, capacity);
    }
    return (int64_t)MIN(sum, capacity);
}

/* Losses that are pending already are an earlier daemon's, or of a time with none: they count, but
 * are no part of a rate. */
void meter_start(struct meter *meter, int64_t pending_losses, int64_t now) {
    *meter = (struct meter){.latest = {.time = now, .lost = pending_losses}};
    meter->earlier[0] = meter->latest;
}

int64_t meter_lost(const struct meter *meter, int64_t pending_losses) {
    return MAX(meter->recorded_losses + pending_losses, meter->latest.lost);
}

void meter_count(struct meter *meter, const struct batch *batch, const struct drain *drain,
                 int64_t pending_losses, int64_t now) {
    struct meter_reading *latest = &meter->latest;
    POINTERS_FOR_EACH(const struct chunk, chunk, batch->chunks)
        latest->zones += chunk->extent.zones;
    MAP_FOR_EACH(const struct loss_record, loss, batch->losses)
        meter->recorded_losses += loss->count;
    latest->lost = meter_lost(meter, pending_losses);
    int64_t waiting = ring_bytes(drain);
    latest->ring_bytes = MAX(latest->ring_bytes, waiting);
    latest->time = now;
    if (now - meter->earlier[0].time < SECOND)
        return;
    memmove(meter->earlier + 1, meter->earlier, sizeof(meter->earlier) - sizeof(*latest));
    meter->earlier[0] = *latest;
    latest->ring_bytes = 0;
}

struct meter_rates meter_rates(const struct meter *meter, const struct drain *drain,
                               int64_t pending_losses, int64_t now) {
    int64_t since = now - METER_SECONDS * SECOND, peak = ring_bytes(drain);
    const struct meter_reading *base = &meter->latest;
    for (size_t i = 0; i < G_N_ELEMENTS(meter->earlier) && base->time > since; i++) {
        peak = MAX(peak, base->ring_bytes);
        if (meter->earlier[i].time)
            base = &meter->earlier[i];
    }
    /* Events are committed within a second, so a much older reading held until the span began. */
    double seconds = (double)CLAMP(now - base->time, 1, (METER_SECONDS + 1) * SECOND) / SECOND;
    return (struct meter_rates){(double)(meter->latest.zones - base->zones) / seconds,
                                (double)(meter_lost(meter, pending_losses) - base->lost) / seconds,
                                peak};
}
