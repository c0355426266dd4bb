/* Perfetto's native trace: its packets, and the state of their sequences. */
#include "import/perfetto/parser.h"

#include "base/map.h"
#include "import/common/losses.h"
#include "import/parsers.h"

#include <inttypes.h>
#include <zstd.h>

// clang-format off
enum { PACKET_TAG = 1 << 3 | WIRE_SIZED };
enum { PACKET_CLOCKS = 6, PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
       PACKET_FLAGS = 13, PACKET_STATS = 35, PACKET_CLEARED = 41, PACKET_AFTER_DROP = 42, PACKET_PROCESS = 43,
       PACKET_THREAD = 44, PACKET_DEFLATED = 50, PACKET_CLOCK_ID = 58, PACKET_DEFAULTS = 59, PACKET_TRACK = 60,
       PACKET_MACHINE = 98, PACKET_CLOCK_SYNC = 107, PACKET_ZSTD = 133 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK_ID = 58, DEFAULTS_TRACK = 11, DEFAULTS_COUNTERS = 31,
       DEFAULTS_DOUBLE_COUNTERS = 45 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2, THREAD_REFERENCE_TIME = 6 };
// clang-format on

enum { MAX_PACKET_BYTES = 64 << 20, MAX_STATE_BYTES = 512 << 20, BYTES_OF_AN_ENTRY = 64 };

/* payload.number is 0 if the packet has no payload that profd reads. */
struct packet {
    struct wire_field payload, time;
    struct reader interned, defaults;
    uint64_t sequence, flags, clock_id;
    uint32_t machine;
    bool has_defaults, follows_a_drop, has_other_payload;
};

struct interned_entry {
    size_t length;
    uint8_t bytes[];
};

void perfetto_charge(struct perfetto_parser *perfetto, size_t bytes) {
    if ((perfetto->bytes += bytes) > MAX_STATE_BYTES)
        import_state_refuse(perfetto->state,
                            "has more than %d MiB of interned names, tracks and clocks",
                            MAX_STATE_BYTES >> 20);
}

static uint64_t entry_key(uint64_t table, uint64_t id) {
    return id * 32 + (id >> 59) * UINT64_C(0x9e3779b97f4a7c00) + table;
}

struct reader perfetto_interned(const struct sequence *sequence, enum interned_table table,
                                uint64_t id) {
    const struct interned_entry *entry = map_get(sequence->interned, entry_key(table, id));
    return entry ? reader_of(entry->bytes, entry->length) : reader_of(NULL, 0);
}

struct text perfetto_interned_text(const struct sequence *sequence, enum interned_table table,
                                   uint64_t id) {
    return wire_text(wire_find(perfetto_interned(sequence, table, id), ENTRY_TEXT));
}

static void intern(struct perfetto_parser *perfetto, struct sequence *sequence,
                   struct reader tables) {
    for (struct wire_field field; wire_next(&tables, &field);) {
        if (field.number > INTERNED_LOCATIONS && field.number != INTERNED_BODIES &&
            field.number != INTERNED_STRINGS)
            continue;
        uint64_t key = entry_key(field.number, wire_find(field.bytes, ENTRY_ID).value);
        if (map_get(sequence->interned, key))
            continue;
        size_t length = reader_left(&field.bytes);
        struct interned_entry *entry = g_malloc(sizeof(*entry) + length);
        memcpy(entry->bytes, field.bytes.at, entry->length = length);
        map_set(sequence->interned, key, entry);
        sequence->state_bytes += length + BYTES_OF_AN_ENTRY;
        perfetto_charge(perfetto, length + BYTES_OF_AN_ENTRY);
    }
}

static void set_defaults(struct sequence *sequence, struct reader defaults) {
    sequence->clock_id = wire_find(defaults, DEFAULTS_CLOCK_ID).value;
    sequence->track_uuid = sequence->counter_uuids[0].length = sequence->counter_uuids[1].length =
        0;
    struct reader event = wire_find(defaults, DEFAULTS_EVENT).bytes;
    for (struct wire_field field; wire_next(&event, &field);)
        if (field.number == DEFAULTS_TRACK)
            sequence->track_uuid = field.value;
        else if (field.number == DEFAULTS_COUNTERS || field.number == DEFAULTS_DOUBLE_COUNTERS)
            wire_add_numbers(&sequence->counter_uuids[field.number != DEFAULTS_COUNTERS], field,
                             false);
}

static void sequence_free(void *data) {
    struct sequence *sequence = data;
    g_hash_table_unref(sequence->interned);
    g_hash_table_unref(sequence->counter_sums);
    g_hash_table_unref(sequence->clocks);
    bytes_clear(&sequence->counter_uuids[0]);
    bytes_clear(&sequence->counter_uuids[1]);
    g_free(sequence);
}

static void clock_free(void *offsets) {
    g_array_unref(offsets);
}

static void machine_free(void *data) {
    struct machine *machine = data;
    g_hash_table_unref(machine->sequences);
    g_hash_table_unref(machine->tracks);
    g_hash_table_unref(machine->clocks);
    g_free(machine);
}

static struct machine *find_machine(struct perfetto_parser *perfetto, uint32_t id) {
    struct machine *machine = map_ensure(perfetto->machines, id, sizeof(*machine));
    if (!machine->sequences) {
        *machine = (struct machine){id, map_new(sequence_free), map_new(perfetto_track_free),
                                    map_new(clock_free)};
        perfetto_charge(perfetto, 16 * BYTES_OF_AN_ENTRY);
    }
    return machine;
}

static struct sequence *find_sequence(struct perfetto_parser *perfetto, uint64_t id) {
    struct sequence *sequence = map_ensure(perfetto->machine->sequences, id, sizeof(*sequence));
    if (G_UNLIKELY(!sequence->interned)) {
        sequence->interned = map_new(g_free);
        sequence->counter_sums = map_new(g_free);
        sequence->clocks = map_new(g_free);
        perfetto_charge(perfetto, 16 * BYTES_OF_AN_ENTRY);
    }
    return sequence;
}

static void update_state(struct perfetto_parser *perfetto, struct sequence *sequence,
                         const struct packet *packet) {
    /* Writers set this on their first packet too. */
    perfetto->state->counts[SKIPPED_GAPS] += packet->follows_a_drop && sequence->has_events;
    if (packet->flags & STATE_CLEARED) {
        g_hash_table_remove_all(sequence->interned);
        g_hash_table_remove_all(sequence->counter_sums);
        set_defaults(sequence, reader_of(NULL, 0));
        perfetto->bytes -= sequence->state_bytes;
        sequence->state_bytes = 0;
        sequence->has_state = true;
    } else if (packet->follows_a_drop) {
        sequence->has_state = false;
    }
    if (packet->has_defaults)
        set_defaults(sequence, packet->defaults);
    if (sequence->has_state)
        intern(perfetto, sequence, packet->interned);
}

static bool parse_packet(struct reader in, struct packet *packet) {
    for (struct wire_field field; wire_next(&in, &field);) {
        switch (field.number) {
        case PACKET_TIME:
            packet->time = field;
            break;
        case PACKET_SEQUENCE:
            packet->sequence = field.value;
            break;
        case PACKET_FLAGS:
            packet->flags |= field.value;
            break;
        case PACKET_CLEARED:
            packet->flags |= field.value ? STATE_CLEARED : 0;
            break;
        case PACKET_AFTER_DROP:
            packet->follows_a_drop = field.value;
            break;
        case PACKET_MACHINE:
            packet->machine = (uint32_t)field.value;
            break;
        case PACKET_CLOCK_ID:
            packet->clock_id = field.value;
            break;
        case PACKET_INTERNED:
            packet->interned = field.bytes;
            break;
        case PACKET_DEFAULTS:
            packet->defaults = field.bytes;
            packet->has_defaults = true;
            break;
        case PACKET_EVENT:
        case PACKET_TRACK:
        case PACKET_CLOCKS:
        case PACKET_CLOCK_SYNC:
        case PACKET_STATS:
        case PACKET_PROCESS:
        case PACKET_THREAD:
        case PACKET_DEFLATED:
        case PACKET_ZSTD:
            packet->payload = field;
            break;
        default:
            packet->has_other_payload |= field.type == WIRE_SIZED;
        }
    }
    return !in.broken;
}

static void take_payload(struct perfetto_parser *perfetto, struct sequence *sequence,
                         const struct packet *packet) {
    int64_t *counts = perfetto->state->counts, time;
    struct reader payload = packet->payload.bytes;
    uint64_t kind = packet->payload.number;
    if (kind == PACKET_CLOCKS) {
        perfetto_add_snapshot(perfetto, sequence, payload);
        return;
    }
    /* Any packet's time may advance an incremental clock. */
    bool has_time = packet->time.number &&
                    perfetto_convert_time(perfetto, sequence,
                                          packet->clock_id ? packet->clock_id : sequence->clock_id,
                                          packet->time.value, &time);
    if (kind == PACKET_EVENT && packet->time.number && !has_time) {
        counts[SKIPPED_CLOCKLESS]++;
    } else if (kind == PACKET_EVENT) {
        sequence->has_events = true;
        perfetto_add_event(perfetto, sequence, payload, has_time ? &time : NULL);
    } else if (kind == PACKET_CLOCK_SYNC) {
        perfetto_sync_clocks(perfetto, sequence, payload);
    } else if (kind == PACKET_STATS) {
        /* Each such packet counts from the start of the recording. */
        counts[SKIPPED_BY_RECORDER] =
            MAX(counts[SKIPPED_BY_RECORDER], losses_in_trace_stats(payload));
    } else if (kind == PACKET_TRACK) {
        perfetto_describe_track(perfetto, sequence, payload);
    } else if (kind == PACKET_PROCESS) {
        perfetto_describe_process(perfetto, payload);
    } else if (kind == PACKET_THREAD) {
        sequence->thread = perfetto_describe_thread(perfetto, sequence, payload);
        sequence->microseconds = (int64_t)wire_find(payload, THREAD_REFERENCE_TIME).value;
    } else {
        counts[SKIPPED_PACKETS] += kind || packet->has_other_payload;
    }
}

static void take_packet(struct perfetto_parser *perfetto, const struct packet *packet) {
    if (G_UNLIKELY(!perfetto->machine || perfetto->machine->id != packet->machine))
        perfetto->machine = find_machine(perfetto, packet->machine);
    struct sequence *sequence = find_sequence(perfetto, packet->sequence);
    update_state(perfetto, sequence, packet);
    if (packet->flags & NEEDS_STATE && !sequence->has_state)
        perfetto->state->counts[SKIPPED_STATELESS]++;
    else
        take_payload(perfetto, sequence, packet);
}

enum { INFLATE_STEP = 256 << 10 };

/* Both decompressors stop just past the size limit of a packet, and return false for a truncated or
 * damaged stream. */
static bool inflate_zlib(struct reader in, struct bytes *out) {
    z_stream stream = {.next_in = (Bytef *)in.at, .avail_in = (uInt)reader_left(&in)};
    int status = inflateInit2(&stream, MAX_WBITS + 32);
    for (; status == Z_OK && out->length <= MAX_PACKET_BYTES; out->length = stream.total_out) {
        stream.next_out = bytes_reserve(out, stream.avail_out = INFLATE_STEP);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool inflate_zstd(struct reader in, struct bytes *out) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer from = {in.at, reader_left(&in), 0};
    size_t status = 1;
    for (bool has_more = true; has_more && out->length <= MAX_PACKET_BYTES;) {
        ZSTD_outBuffer to = {bytes_reserve(out, INFLATE_STEP), INFLATE_STEP, 0};
        status = ZSTD_decompressStream(context, &to, &from);
        out->length += to.pos;
        has_more = !ZSTD_isError(status) && (from.pos < from.size || (status && to.pos == to.size));
    }
    ZSTD_freeDCtx(context);
    return status == 0;
}

static bool take_compressed(struct perfetto_parser *perfetto, struct wire_field payload) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    bool is_whole =
        (payload.number == PACKET_ZSTD ? inflate_zstd : inflate_zlib)(payload.bytes, &plain);
    if (!is_whole || plain.length > MAX_PACKET_BYTES)
        return false;
    struct reader packets = reader_of(plain.data, plain.length);
    for (struct wire_field field;
         !import_state_has_failed(perfetto->state) && wire_next(&packets, &field);) {
        struct packet packet = {0};
        if (!parse_packet(field.bytes, &packet))
            return false;
        take_packet(perfetto, &packet);
    }
    return !packets.broken;
}

/* Returns what is wrong with the next packet, or NULL. */
static const char *read_packet(struct perfetto_parser *perfetto, struct source *source) {
    enum { MAX_HEAD_BYTES = 11 };
    struct reader all = source_peek(source, MAX_HEAD_BYTES), in = all;
    if (*in.at++ != PACKET_TAG)
        return "is broken: no packet starts";
    uint64_t length = reader_unsigned(&in);
    size_t head_length = (size_t)(in.at - all.at);
    if (in.broken && head_length == MAX_HEAD_BYTES)
        return "is broken in the packet";
    if (length > MAX_PACKET_BYTES)
        return "has a packet of more than 64 MiB";
    all = source_peek(source, head_length + length);
    if (in.broken || reader_left(&all) < head_length + length)
        return "is cut short in the packet";
    struct packet packet = {0};
    if (!parse_packet(reader_of(all.at + head_length, length), &packet))
        return "is broken in the packet";
    if (packet.payload.number != PACKET_DEFLATED && packet.payload.number != PACKET_ZSTD)
        take_packet(perfetto, &packet);
    else if (!take_compressed(perfetto, packet.payload))
        return "is broken, or over 64 MiB, in the compressed packet";
    source_skip(source, head_length + length);
    return NULL;
}

/* The format has no header, so a file is recognised by a first packet that is valid as far as @head
 * shows it. */
static bool recognises(struct reader head) {
    if (reader_left(&head) < 2 || *head.at++ != PACKET_TAG)
        return false;
    uint64_t length = reader_unsigned(&head);
    if (length >= reader_left(&head))
        return !head.broken && (length > SCHAR_MAX || length == reader_left(&head));
    return head.at[length] == PACKET_TAG &&
           parse_packet(reader_of(head.at, length), &(struct packet){0});
}

static void finish_machines(struct perfetto_parser *perfetto) {
    int64_t with_events = 0, unsynced = 0;
    MAP_FOR_EACH(struct machine, machine, perfetto->machines) {
        perfetto->machine = machine;
        perfetto_place_tracks(perfetto);
        with_events += machine->has_events;
        unsynced += machine->has_events && machine->id && !machine->is_synced;
    }
    perfetto->state->counts[REPAIRED_MACHINE_CLOCKS] = with_events > 1 ? unsynced : 0;
}

static void read_file(struct source *source, struct import_state *state) {
    g_autoptr(GHashTable) machines = map_new(machine_free);
    struct perfetto_parser perfetto = {state, machines, .trace_clock = PERFETTO_BOOTTIME};
    while (!import_state_has_failed(state) && !state->trouble) {
        struct reader rest = source_peek(source, 1);
        if (reader_left(&rest) == 0)
            break;
        const char *trouble = read_packet(&perfetto, source);
        if (trouble)
            import_state_stop(state, "%s at byte %" PRId64, trouble, source->offset);
    }
    const int64_t *counts = state->counts;
    if (counts[SKIPPED_GAPS] || counts[SKIPPED_STATELESS] || counts[SKIPPED_BY_RECORDER])
        import_state_stop(state, "lacks packets that were lost while it was recorded");
    if (counts[SKIPPED_CLOCKLESS])
        import_state_stop(state, "lacks the clock snapshots that some of its events need");
    finish_machines(&perfetto);
    args_clear(&perfetto.args);
    bytes_clear(&perfetto.categories);
    for (size_t i = 0; i < G_N_ELEMENTS(perfetto.lists); i++)
        bytes_clear(&perfetto.lists[i]);
}

const struct parser parser_perfetto = {"perfetto", recognises, read_file};
