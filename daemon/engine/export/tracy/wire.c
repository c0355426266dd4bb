#include "export/tracy/wire.h"

#include <errno.h>
#include <lz4.h>
#include <poll.h>
#include <sys/socket.h>

/* A frame may inflate to 256 KiB. It is sent at the next pace past FULL, or before a text that
 * would leave less than SLACK for the short items that follow. */
enum { FRAME_BYTES = 256 << 10, FULL = 128 << 10, SLACK = 4 << 10 };
enum { PACKED_BYTES = 4 + LZ4_COMPRESSBOUND(FRAME_BYTES), MAX_QUERY_BYTES = 1 << 20 };
enum { WELCOME = 1, WRONG_VERSION = 2, FORGIVE_MEMORY_FAULTS = 2, QUERY_GOODBYE = 0 };
enum { KEEP_ALIVE_US = 1000000, VERSIONS = 4 };

static const struct release {
    uint32_t protocol;
    const char *name;
} releases[] = {{69, "0.11.1"},
                {74, "0.12"},
                {76, "0.13"},
                {82, "0.14"},
                /* Versions that are recognised, but not supported. */
                {64, "0.10"},
                {66, "0.11.0"}};

static const uint8_t numbers[TRACY_ITEMS][VERSIONS] = {
    [TRACY_ZONE_TEXT] = {0, 0, 0, 0},
    [TRACY_ZONE_NAME] = {1, 1, 1, 1},
    [TRACY_MESSAGE] = {2, 2, 2, 2},
    [TRACY_MESSAGE_COLORED] = {3, 3, 3, 3},
    [TRACY_APP_INFO] = {6, 6, 6, 6},
    [TRACY_STACK] = {10, 10, 10, 10},
    [TRACY_SAMPLE] = {12, 12, 12, 12},
    [TRACY_ZONE_BEGIN] = {15, 15, 15, 19},
    [TRACY_ZONE_BEGIN_WITH_STACK] = {16, 16, 16, 22},
    [TRACY_ZONE_END] = {17, 17, 17, 25},
    [TRACY_LOCK_WAIT] = {18, 18, 18, 28},
    [TRACY_LOCK_OBTAIN] = {19, 19, 19, 29},
    [TRACY_LOCK_RELEASE] = {20, 20, 20, 30},
    [TRACY_SHARED_WAIT] = {21, 21, 21, 31},
    [TRACY_SHARED_OBTAIN] = {22, 22, 22, 32},
    [TRACY_SHARED_RELEASE] = {23, 23, 23, 33},
    [TRACY_LOCK_NAME] = {24, 24, 24, 34},
    [TRACY_ALLOC] = {26, 26, 26, 36},
    [TRACY_FREE] = {28, 28, 28, 38},
    [TRACY_PLOT_INTEGER] = {43, 45, 45, 55},
    [TRACY_PLOT_DOUBLE] = {45, 47, 47, 57},
    [TRACY_FRAMES_AT_ADDRESS] = {50, 52, 53, 63},
    [TRACY_SYMBOL] = {51, 53, 54, 64},
    [TRACY_FIBER_ENTER] = {55, 57, 58, 68},
    [TRACY_FIBER_LEAVE] = {56, 58, 59, 69},
    [TRACY_TERMINATE] = {57, 59, 60, 73},
    [TRACY_KEEP_ALIVE] = {58, 60, 61, 74},
    [TRACY_THREAD] = {59, 61, 62, 75},
    [TRACY_CRASH_REPORT] = {63, 65, 66, 79},
    [TRACY_ZONE_COLOR] = {65, 67, 68, 81},
    [TRACY_ZONE_VALUE] = {66, 68, 69, 82},
    [TRACY_FRAME_MARK] = {67, 69, 70, 83},
    [TRACY_FRAME_START] = {68, 70, 71, 84},
    [TRACY_FRAME_END] = {69, 71, 72, 85},
    [TRACY_LOCATION] = {71, 73, 74, 87},
    [TRACY_LOCK_ANNOUNCE] = {72, 74, 75, 88},
    [TRACY_LOCK_MARK] = {74, 76, 77, 90},
    [TRACY_STACK_FRAME] = {80, 82, 83, 96},
    [TRACY_PID_OF_THREAD] = {83, 85, 86, 99},
    [TRACY_PLOT_CONFIG] = {90, 92, 93, 106},
    [TRACY_NOTHING] = {92, 94, 95, 108},
    [TRACY_NO_SOURCE] = {93, 95, 96, 109},
    [TRACY_NO_CODE] = {94, 96, 97, 110},
    [TRACY_FIRST_TEXT] = {96, 98, 99, 112},
    [TRACY_SECOND_TEXT] = {97, 99, 100, 113},
    [TRACY_POOL] = {98, 100, 101, 116},
    [TRACY_THREAD_GROUP] = {99, 101, 102, 117},
    [TRACY_STRING] = {100, 102, 104, 119},
    [TRACY_THREAD_NAME] = {101, 103, 105, 120},
    [TRACY_PLOT_NAME] = {102, 104, 106, 121},
    [TRACY_STACK_PAYLOAD] = {104, 106, 108, 123},
    [TRACY_FRAME_NAME] = {106, 108, 110, 125},
    [TRACY_FIBER_NAME] = {112, 114, 116, 131},
    [TRACY_CPU_SWITCH] = {46, 48, 48, 58},
    [TRACY_CPU_PROGRAM_NAME] = {108, 110, 112, 127},
    [TRACY_CPU_THREAD_NAME] = {109, 111, 113, 128},
};

void tracy_wire_free(struct tracy_wire *wire) {
    if (!wire)
        return;
    close(wire->socket);
    bytes_clear(&wire->queries);
    g_free(wire->frame);
    g_free(wire->packed);
    g_free(wire);
}

static void read_queries(struct tracy_wire *wire) {
    enum { AT_ONCE = 64 << 10 };
    ssize_t got = recv(wire->socket, bytes_reserve(&wire->queries, AT_ONCE), AT_ONCE, MSG_DONTWAIT);
    wire->queries.length += (size_t)MAX(got, 0);
    wire->is_closed |=
        got == 0 || (got < 0 && errno != EAGAIN) || wire->queries.length > MAX_QUERY_BYTES;
}

/* The viewer stops reading while it cannot send its queries, so read those while waiting to
 * send. */
static void send_all(struct tracy_wire *wire, const uint8_t *bytes, size_t length) {
    while (length > 0 && !wire->is_closed) {
        ssize_t sent = send(wire->socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes += sent;
            length -= (size_t)sent;
            continue;
        }
        wire->is_closed = errno != EAGAIN;
        poll(&(struct pollfd){wire->socket, POLLIN | POLLOUT}, 1, -1);
        read_queries(wire);
    }
}

void tracy_wire_send(struct tracy_wire *wire) {
    int length = (int)(wire->at - wire->frame);
    wire->at = wire->frame;
    if (length == 0 || wire->is_closed)
        return;
    uint32_t size = (uint32_t)LZ4_compress_default((char *)wire->frame, (char *)wire->packed + 4,
                                                   length, PACKED_BYTES - 4);
    memcpy(wire->packed, &(uint32_t){GUINT32_TO_LE(size)}, 4);
    send_all(wire, wire->packed, 4 + (size_t)size);
    wire->last_sent_us = g_get_monotonic_time();
}

void tracy_wire_flush(struct tracy_wire *wire) {
    read_queries(wire);
    size_t done = 0;
    for (struct tracy_query query; wire->queries.length - done >= sizeof(query);
         done += sizeof(query)) {
        memcpy(&query, wire->queries.data + done, sizeof(query));
        query.key = GUINT64_FROM_LE(query.key);
        if (wire->at > wire->full)
            tracy_wire_send(wire);
        if (query.type == QUERY_GOODBYE)
            wire->is_closed = wire->is_satisfied = true;
        else
            wire->answer(wire->data, &query);
    }
    memmove(wire->queries.data, wire->queries.data + done, wire->queries.length -= done);
    if (g_get_monotonic_time() - wire->last_sent_us > KEEP_ALIVE_US)
        tracy_put_item(wire, TRACY_KEEP_ALIVE);
    tracy_wire_send(wire);
}

void tracy_wire_finish(struct tracy_wire *wire) {
    tracy_put_item(wire, TRACY_TERMINATE);
    for (tracy_wire_flush(wire); !wire->is_closed; tracy_wire_flush(wire))
        if (wire->queries.length < sizeof(struct tracy_query))
            poll(&(struct pollfd){wire->socket, POLLIN}, 1, KEEP_ALIVE_US / 1000);
}

static void put_bytes(struct tracy_wire *wire, const void *bytes, size_t length) {
    memcpy(wire->at, bytes, length);
    wire->at += length;
}

static void make_room(struct tracy_wire *wire, size_t length) {
    if ((size_t)(wire->at - wire->frame) + length + SLACK > FRAME_BYTES)
        tracy_wire_send(wire);
}

/* Of the whole characters that fit. */
static size_t length_within(const char *text, size_t most) {
    const char *end;
    if (strnlen(text, most + 1) <= most)
        return strlen(text);
    g_utf8_validate_len(text, most, &end);
    return (size_t)(end - text);
}

void tracy_put_text(struct tracy_wire *wire, enum tracy_item item, const char *text) {
    size_t length = length_within(text, TRACY_LONGEST_TEXT);
    make_room(wire, length);
    tracy_put_item(wire, item);
    if (wire->is_compact && length < 256) {
        wire->at[-1] += 2;
        tracy_put(wire, length, 1);
    } else {
        tracy_put(wire, wire->is_compact ? length - 256 : length, 2);
    }
    put_bytes(wire, text, length);
}

static void put_keyed_head(struct tracy_wire *wire, enum tracy_item item, uint64_t key,
                           size_t length) {
    make_room(wire, length);
    tracy_put_item(wire, item);
    tracy_put(wire, key, 8);
    tracy_put(wire, length, 2);
}

void tracy_put_keyed_text(struct tracy_wire *wire, enum tracy_item item, uint64_t key,
                          const char *text) {
    size_t length = length_within(text, TRACY_LONGEST_TEXT);
    put_keyed_head(wire, item, key, length);
    put_bytes(wire, text, length);
}

void tracy_put_stack(struct tracy_wire *wire, const uint64_t *addresses, size_t count) {
    put_keyed_head(wire, TRACY_STACK_PAYLOAD, 0, count * sizeof(*addresses));
    for (size_t i = 0; i < count; i++)
        tracy_put(wire, addresses[i], 8);
}

static void put_padded(struct tracy_wire *wire, const char *text, size_t size) {
    memset(wire->at, 0, size);
    memcpy(wire->at, text, length_within(text, size - 1));
    wire->at += size;
}

static void send_welcome(struct tracy_wire *wire, uint32_t protocol,
                         const struct tracy_welcome *welcome) {
    const uint64_t one_as_a_double = UINT64_C(0x3ff) << 52;
    tracy_put(wire, WELCOME, 1);
    tracy_put(wire, one_as_a_double, 8); /* ns in a tick */
    tracy_put_time(wire, welcome->origin);
    tracy_put_time(wire, welcome->origin);
    if (protocol < 76)
        tracy_put(wire, 0, 8); /* the cost of a zone */
    tracy_put(wire, 1, 8);     /* the timer's resolution */
    tracy_put(wire, (uint64_t)welcome->unix_time / 1000000000, 8);
    /* The executable's time. The viewer shows only the source files that are older than this. */
    tracy_put(wire, (uint64_t)welcome->unix_time / 1000000000, 8);
    tracy_put(wire, (uint64_t)welcome->pid, 8);
    tracy_put(wire, (uint64_t)welcome->sampling_period, 8);
    tracy_put(wire, FORGIVE_MEMORY_FAULTS, 1);
    put_padded(wire, "", 17); /* the processor */
    put_padded(wire, welcome->program, 64);
    put_padded(wire, welcome->host_info, 1024);
    send_all(wire, wire->frame, (size_t)(wire->at - wire->frame));
    wire->at = wire->frame;
}

/* Returns the index of its release, or -1 if it was turned away. */
static int judge_greeting(int socket, const GString *heard) {
    struct tracy_greeting greeting;
    memcpy(&greeting, heard->str, sizeof(greeting));
    if (memcmp(greeting.magic, "TracyPrf", sizeof(greeting.magic)) != 0) {
        log_line("turned away a connection that is not from Tracy");
        return -1;
    }
    uint32_t protocol = GUINT32_FROM_LE(greeting.protocol);
    size_t index = 0;
    while (index < G_N_ELEMENTS(releases) && releases[index].protocol != protocol)
        index++;
    if (index < VERSIONS)
        return (int)index;
    log_line("turned away Tracy %s, which speaks protocol %u; use Tracy 0.11.1, 0.12, 0.13 or 0.14 "
             "(protocols 69, 74, 76 and 82)",
             index < G_N_ELEMENTS(releases) ? releases[index].name : "of an unknown release",
             protocol);
    send(socket, &(uint8_t){WRONG_VERSION}, 1, MSG_NOSIGNAL);
    return -1;
}

int tracy_wire_accept(struct tracy_wire **out, struct tcp_port *port,
                      const struct tracy_welcome *welcome, struct error *err) {
    g_autoptr(GString) greeting = g_string_new(NULL);
    int socket, version;
    for (;; close(socket)) {
        TRY(socket = tcp_port_accept(port, greeting, err));
        if ((version = judge_greeting(socket, greeting)) >= 0)
            break;
    }
    struct tracy_wire *wire = *out = g_new(struct tracy_wire, 1);
    *wire = (struct tracy_wire){.is_compact = releases[version].protocol >= 82,
                                .has_priorities = releases[version].protocol >= 74,
                                .origin = welcome->origin,
                                .socket = socket,
                                .release = releases[version].name,
                                .frame = g_malloc(FRAME_BYTES),
                                .packed = g_malloc(PACKED_BYTES)};
    wire->at = wire->frame;
    wire->full = wire->frame + FULL;
    for (size_t item = 0; item < TRACY_ITEMS; item++)
        wire->types[item] = numbers[item][version];
    send_welcome(wire, releases[version].protocol, welcome);
    return 0;
}
