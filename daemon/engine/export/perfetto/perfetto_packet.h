/* perfetto_packet.h: what export_perfetto.c shares with the writers of samples and switches. */
#pragma once

#include "base/protobuf.h"
#include "export/timeline/timeline.h"

// clang-format off
enum { TRACE_PACKET = 1 };
enum { PACKET_CLOCKS = 6, PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
       PACKET_FLAGS = 13, PACKET_CLOCK_ID = 58, PACKET_DEFAULTS = 59, PACKET_TRACK = 60, PACKET_SAMPLE = 66 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { REALTIME_CLOCK = 1, MONOTONIC_CLOCK = 3, BOOT_CLOCK = 6, SEQUENCE_CLOCK = 64 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
/* Sequence 1 is Perfetto's own. */
enum { SEQUENCE_OF_TRACKS = 2, SEQUENCE_OF_SAMPLES, FIRST_ROW_SEQUENCE };
// clang-format on

static inline size_t open_packet(struct bytes *out, uint64_t sequence, unsigned flags) {
    size_t packet = protobuf_open(out, TRACE_PACKET);
    protobuf_number(out, PACKET_SEQUENCE, sequence);
    if (flags)
        protobuf_number(out, PACKET_FLAGS, flags);
    return packet;
}

static inline void intern_text(struct bytes *out, unsigned table, uint64_t id, const char *text) {
    size_t entry = protobuf_open(out, table);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_text(out, ENTRY_TEXT, text);
    protobuf_close(out, entry);
}

struct perfetto_writer {
    struct bytes *out;
    /* The ids of what samples have interned; all NULL before the first. */
    GHashTable *stacks, *frames, *modules;
};

void perfetto_add_sample(void *data, struct timeline_row *row, struct sample_cursor *samples,
                         const struct sample *sample);
void perfetto_forget_samples(struct perfetto_writer *perfetto);
void perfetto_add_switch(void *data, struct timeline_row *row, int64_t time, uint32_t cpu,
                         enum cpu_state state);
