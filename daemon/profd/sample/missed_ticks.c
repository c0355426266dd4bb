#include "sample/missed_ticks.h"

void missed_ticks_clear(struct missed_ticks *ticks) {
    g_clear_pointer(&ticks->unsampled_ns, g_array_unref);
}

int64_t missed_ticks_next(struct missed_ticks *ticks, int64_t period, int64_t now) {
    if (!ticks->since)
        return 0;
    int64_t *unsampled = &g_array_index(ticks->unsampled_ns, int64_t, ticks->cpu);
    /* A sample may come up to half a period late. */
    bool is_missed = *unsampled + (now - ticks->since) >= period + period / 2;
    int64_t until = is_missed ? ticks->since + MAX(period - *unsampled, 0) : now;
    *unsampled += until - ticks->since - (is_missed ? period : 0);
    ticks->since = until;
    return is_missed ? until : 0;
}

void missed_ticks_run(struct missed_ticks *ticks, uint32_t cpu, int64_t now, int64_t sampled_ns) {
    if (!ticks->unsampled_ns)
        ticks->unsampled_ns = g_array_new(FALSE, TRUE, sizeof(int64_t));
    if (cpu >= ticks->unsampled_ns->len)
        g_array_set_size(ticks->unsampled_ns, cpu + 1);
    /* The result may be negative, since threads that follow each other on a CPU share a timer. */
    if (ticks->since)
        g_array_index(ticks->unsampled_ns, int64_t, cpu) -= sampled_ns;
    ticks->since = now;
    ticks->cpu = cpu;
}
