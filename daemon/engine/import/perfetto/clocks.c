/* A snapshot reads several clocks at one moment. For each clock of a machine, this keeps its
 * offsets from the trace's clock. For each clock that is private to a sequence, it keeps the offset
 * from one of the machine's clocks. */
#include "import/perfetto/parser.h"

#include "base/map.h"

// clang-format off
enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2 };
enum { READING_ID = 1, READING_TIME = 2, READING_IS_INCREMENTAL = 3, READING_UNIT = 4 };
enum { SYNC_PAIR = 1, PAIR_REMOTE = 2, PAIR_HOST = 3 };
// clang-format on

struct clock_reading {
    uint64_t id;
    int64_t ns, unit;
    bool is_incremental;
};

struct offset {
    int64_t since, ns;
};

struct own_clock {
    struct clock_reading last;
    uint64_t base_id;
    int64_t offset;
};

static bool is_a_sequences_own(uint64_t id) {
    return id >= 64 && id < 128;
}

static bool next_reading(struct reader *snapshot, struct clock_reading *out) {
    for (struct wire_field field; wire_next(snapshot, &field);) {
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        uint64_t unit = MAX(wire_find(field.bytes, READING_UNIT).value, 1);
        *out = (struct clock_reading){wire_find(field.bytes, READING_ID).value,
                                      (int64_t)(wire_find(field.bytes, READING_TIME).value * unit),
                                      (int64_t)unit,
                                      wire_find(field.bytes, READING_IS_INCREMENTAL).value};
        return true;
    }
    return false;
}

/* Uses the last snapshot before that time, or else the first snapshot. */
static bool to_trace_time(const struct perfetto_parser *perfetto, uint64_t id, int64_t ns,
                          int64_t *out) {
    *out = ns;
    if (id == perfetto->trace_clock)
        return true;
    const GArray *offsets = map_get(perfetto->machine->clocks, id);
    if (!offsets)
        return false;
    guint low = 0;
    for (guint high = offsets->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        *(g_array_index(offsets, struct offset, middle).since <= ns ? &low : &high) = middle;
    }
    *out += g_array_index(offsets, struct offset, low).ns;
    return true;
}

static void add_offset(struct perfetto_parser *perfetto, const struct clock_reading *reading,
                       int64_t now) {
    GArray *offsets = map_get(perfetto->machine->clocks, reading->id);
    if (!offsets)
        map_set(perfetto->machine->clocks, reading->id,
                offsets = g_array_new(FALSE, FALSE, sizeof(struct offset)));
    else if (g_array_index(offsets, struct offset, offsets->len - 1).since >= reading->ns)
        return;
    g_array_append_vals(offsets, &(struct offset){reading->ns, now - reading->ns}, 1);
    perfetto_charge(perfetto, 8 * sizeof(struct offset));
}

/* Chooses the clock that the machine's other clocks are measured against: the trace's clock, or
 * else one that is already tied to that, or else any. Its id is 0 if there is none. */
static struct clock_reading choose_base(const struct perfetto_parser *perfetto,
                                        struct reader snapshot) {
    struct clock_reading base = {0};
    int best = 0;
    for (struct clock_reading reading; next_reading(&snapshot, &reading);) {
        int worth = reading.id == perfetto->trace_clock ? 3
                    : map_get(perfetto->machine->clocks, reading.id)
                        ? 2
                        : !is_a_sequences_own(reading.id);
        if (worth > best) {
            best = worth;
            base = reading;
        }
    }
    return base;
}

void perfetto_add_snapshot(struct perfetto_parser *perfetto, struct sequence *sequence,
                           struct reader snapshot) {
    uint64_t primary = wire_find(snapshot, SNAPSHOT_PRIMARY).value;
    if (primary && primary != perfetto->trace_clock && !is_a_sequences_own(primary) &&
        !perfetto->clock_is_fixed) {
        perfetto->trace_clock = primary;
        MAP_FOR_EACH(struct machine, machine, perfetto->machines)
            g_hash_table_remove_all(machine->clocks);
    }
    struct clock_reading base = choose_base(perfetto, snapshot);
    int64_t now;
    bool is_tied = to_trace_time(perfetto, base.id, base.ns, &now);
    for (struct clock_reading reading; base.id && next_reading(&snapshot, &reading);) {
        if (is_a_sequences_own(reading.id)) {
            struct own_clock *clock = map_ensure(sequence->clocks, reading.id, sizeof(*clock));
            perfetto_charge(perfetto, clock->base_id ? 0 : 2 * sizeof(*clock));
            *clock = (struct own_clock){reading, base.id, base.ns - reading.ns};
        } else if (is_tied && reading.id != base.id) {
            add_offset(perfetto, &reading, now);
        }
    }
}

/* 0 if the snapshot lacks the trace's clock. */
static int64_t trace_clock_in(const struct perfetto_parser *perfetto, struct reader snapshot) {
    for (struct clock_reading reading; next_reading(&snapshot, &reading);)
        if (reading.id == perfetto->trace_clock)
            return reading.ns;
    return 0;
}

/* The remote machine and the host read their clocks in turn, in rounds that are far apart. Within a
 * round, each reading is taken to lie midway between the other side's two, as in NTP. */
void perfetto_sync_clocks(struct perfetto_parser *perfetto, struct sequence *sequence,
                          struct reader sync) {
    const int64_t longest_round = INT64_C(30000000000);
    __int128 sum = 0, remote_before = 0, host_before = 0;
    int64_t estimates = 0;
    for (struct wire_field pair; wire_next(&sync, &pair);) {
        if (pair.number != SYNC_PAIR)
            continue;
        struct reader snapshot = wire_find(pair.bytes, PAIR_REMOTE).bytes;
        perfetto_add_snapshot(perfetto, sequence, snapshot);
        __int128 remote = trace_clock_in(perfetto, snapshot),
                 host = trace_clock_in(perfetto, wire_find(pair.bytes, PAIR_HOST).bytes);
        if (remote && host && remote_before && host_before &&
            remote - remote_before < longest_round) {
            sum += (remote_before + remote) / 2 - host_before + remote - (host_before + host) / 2;
            estimates += 2;
        }
        remote_before = remote;
        host_before = host;
    }
    /* Do not change the offset once the machine has events, since that would change their
     * durations. */
    struct machine *machine = perfetto->machine;
    if (estimates && !machine->has_events) {
        machine->ahead = (int64_t)(sum / estimates);
        machine->is_synced = true;
    }
}

bool perfetto_convert_time(struct perfetto_parser *perfetto, struct sequence *sequence,
                           uint64_t clock_id, uint64_t timestamp, int64_t *out) {
    int64_t ns = (int64_t)timestamp;
    if (is_a_sequences_own(clock_id)) {
        struct own_clock *clock = map_get(sequence->clocks, clock_id);
        if (!clock)
            return false;
        ns *= clock->last.unit;
        if (clock->last.is_incremental)
            ns = clock->last.ns += ns;
        ns += clock->offset;
        clock_id = clock->base_id;
    }
    /* A packet that names no clock is in the trace's. */
    return to_trace_time(perfetto, clock_id ? clock_id : perfetto->trace_clock, ns, out);
}
