#include "import/common/losses.h"

#include "import/common/decimal.h"
#include "import/common/wire.h"

enum { STATS_BUFFER = 1, STATS_FINAL_FLUSH = 15, FINAL_FLUSH_FAILED = 2 };

/* Chromium copies Perfetto's counters into its JSON, under the trace processor's names. */
static const struct {
    const char *key;
    uint8_t in_stats, in_buffer; /* fields of TraceStats and of its BufferStats, or 0 */
} counters[] = {
    {"chunks_overwritten", 0, 3},
    {"chunks_discarded", 0, 18},
    {"patches_failed", 0, 6},
    {"abi_violations", 0, 9},
    {"trace_writer_packet_loss", 0, 19},
    {"traced_chunks_discarded", 8},
    {"traced_patches_discarded", 9},
    {"invalid_packets", 10},
    {"traced_flushes_failed", 14},
    {"traced_final_flush_failed"},
    {"sequence_packet_loss"},
    {"incremental_sequences_dropped"},
    {"overflow"}, /* VizTracer's */
};

/* Caps a count, so that a sum of counts cannot overflow. */
static int64_t bounded(uint64_t count) {
    return (int64_t)MIN(count, INT32_MAX);
}

static int64_t sum_counters(struct reader message, bool is_buffer) {
    int64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        sum += bounded(
            wire_find(message, is_buffer ? counters[i].in_buffer : counters[i].in_stats).value);
    return sum;
}

int64_t losses_in_trace_stats(struct reader stats) {
    int64_t sum = sum_counters(stats, false) +
                  (wire_find(stats, STATS_FINAL_FLUSH).value == FINAL_FLUSH_FAILED);
    for (struct wire_field field; wire_next(&stats, &field);)
        if (field.number == STATS_BUFFER)
            sum += sum_counters(field.bytes, true);
    return sum;
}

bool losses_are_named(struct text key) {
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        if (text_is(key, counters[i].key))
            return true;
    return false;
}

int64_t losses_in_json(struct text value) {
    int64_t count;
    return decimal_integer(value, &count) ? bounded(MAX(count, 0)) : text_is(value, "true");
}
