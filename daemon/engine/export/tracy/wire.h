/* wire.h: the profiled program's side of Tracy's protocol: the handshake, then LZ4 frames of items
 * to the viewer and queries from it. Failure is sticky: after one, items are discarded. */
#pragma once

#include "base/bytes.h"
#include "export/serve/tcp_port.h"

/* wire.c has the number of each in each version. */
enum tracy_item {
    // clang-format off
    TRACY_ZONE_TEXT, TRACY_ZONE_NAME, TRACY_MESSAGE, TRACY_MESSAGE_COLORED, TRACY_APP_INFO,
    TRACY_STACK, TRACY_SAMPLE, TRACY_ZONE_BEGIN, TRACY_ZONE_BEGIN_WITH_STACK, TRACY_ZONE_END,
    TRACY_LOCK_WAIT, TRACY_LOCK_OBTAIN, TRACY_LOCK_RELEASE, TRACY_SHARED_WAIT, TRACY_SHARED_OBTAIN,
    TRACY_SHARED_RELEASE, TRACY_LOCK_NAME, TRACY_ALLOC, TRACY_FREE, TRACY_PLOT_INTEGER,
    TRACY_PLOT_DOUBLE, TRACY_FRAMES_AT_ADDRESS, TRACY_SYMBOL, TRACY_FIBER_ENTER, TRACY_FIBER_LEAVE,
    TRACY_TERMINATE, TRACY_KEEP_ALIVE, TRACY_THREAD, TRACY_CRASH_REPORT, TRACY_ZONE_COLOR,
    TRACY_ZONE_VALUE, TRACY_FRAME_MARK, TRACY_FRAME_START, TRACY_FRAME_END, TRACY_LOCATION,
    TRACY_LOCK_ANNOUNCE, TRACY_LOCK_MARK, TRACY_STACK_FRAME, TRACY_PID_OF_THREAD, TRACY_PLOT_CONFIG,
    TRACY_NOTHING, TRACY_NO_SOURCE, TRACY_NO_CODE, TRACY_FIRST_TEXT, TRACY_SECOND_TEXT, TRACY_POOL,
    TRACY_THREAD_GROUP, TRACY_STRING, TRACY_THREAD_NAME, TRACY_PLOT_NAME, TRACY_STACK_PAYLOAD,
    TRACY_FRAME_NAME, TRACY_FIBER_NAME, TRACY_CPU_SWITCH, TRACY_CPU_PROGRAM_NAME,
    TRACY_CPU_THREAD_NAME, TRACY_ITEMS,
    // clang-format on
};

enum { TRACY_LONGEST_TEXT = 65534, TRACY_DEEPEST_STACK = 255 };
/* Times are kept in 48 bits. */
#define TRACY_LONGEST_NS ((INT64_C(1) << 47) - 1)

struct __attribute__((packed)) tracy_query {
    uint8_t type;
    uint64_t key;
    uint32_t extra;
};

/* What a viewer sends first. No web page can make a browser send it. */
struct tracy_greeting {
    char magic[8];
    uint32_t protocol;
};

struct tracy_welcome {
    const char *program, *host_info;
    int64_t origin, unix_time, pid, sampling_period;
};

struct tracy_wire {
    uint8_t *at, *full; /* past @full, the frame is due to be sent */
    uint8_t types[TRACY_ITEMS];
    bool is_compact;     /* protocol 82: short times and texts, and messages with a severity */
    bool has_priorities; /* in context switches, from protocol 74 */
    int64_t origin;
    /* What the four kinds of time delta count from. */
    int64_t thread_time, serial_time, sample_time, switch_time;
    uint32_t thread;

    int socket;
    bool is_closed, is_satisfied; /* `is_satisfied`: the viewer has said that it has everything */
    const char *release;          /* of Tracy */
    uint8_t *frame, *packed;
    struct bytes queries;
    int64_t last_sent_us;
    void (*answer)(void *data, const struct tracy_query *query);
    void *data;
};

/* Waits for a viewer whose protocol is known, turning others away with a line on standard error. */
int tracy_wire_accept(struct tracy_wire **out, struct tcp_port *port,
                      const struct tracy_welcome *welcome, struct error *err);
void tracy_wire_free(struct tracy_wire *wire);
DEFINE_CLEANUP(struct tracy_wire *, tracy_wire_free)

/* Sends the frame, if it holds anything. */
void tracy_wire_send(struct tracy_wire *wire);
/* Sends everything, and answers the queries so far. Do not call it between a text or payload and
 * its item. */
void tracy_wire_flush(struct tracy_wire *wire);
/* Says that there is no more, and answers queries until the viewer leaves. */
void tracy_wire_finish(struct tracy_wire *wire);

/* Call it before each group of items that belong together. */
static inline void tracy_wire_pace(struct tracy_wire *wire) {
    if (G_UNLIKELY(wire->at > wire->full))
        tracy_wire_flush(wire);
}

/* Appends the low @size bytes of @value. */
static inline void tracy_put(struct tracy_wire *wire, uint64_t value, size_t size) {
    memcpy(wire->at, &(uint64_t){GUINT64_TO_LE(value)}, sizeof(value));
    wire->at += size;
}

static inline void tracy_put_item(struct tracy_wire *wire, enum tracy_item item) {
    *wire->at++ = wire->types[item];
}

static inline int64_t tracy_time(const struct tracy_wire *wire, int64_t time) {
    return CLAMP(time, wire->origin, wire->origin + TRACY_LONGEST_NS);
}

static inline int64_t tracy_delta(const struct tracy_wire *wire, int64_t *reference, int64_t time) {
    int64_t before = *reference;
    *reference = tracy_time(wire, time);
    return *reference - before;
}

static inline void tracy_put_time(struct tracy_wire *wire, int64_t time) {
    tracy_put(wire, (uint64_t)tracy_time(wire, time), 8);
}

static inline void tracy_put_delta(struct tracy_wire *wire, int64_t *reference, int64_t time) {
    tracy_put(wire, (uint64_t)tracy_delta(wire, reference, time), 8);
}

/* For the items that protocol 82 has in three sizes, of which the shortest that fits must be used.
 * @type is the item's first byte. */
static inline void tracy_put_short_delta(struct tracy_wire *wire, uint8_t *type, int64_t delta) {
    const int64_t first_medium = 1 << 16, first_long = (INT64_C(1) << 32) + first_medium;
    if (!wire->is_compact || delta < 0) {
        tracy_put(wire, (uint64_t)delta, 8);
    } else if (G_LIKELY(delta < first_medium)) {
        *type += 2;
        tracy_put(wire, (uint64_t)delta, 2);
    } else if (delta < first_long) {
        *type += 1;
        tracy_put(wire, (uint64_t)(delta - first_medium), 4);
    } else {
        tracy_put(wire, (uint64_t)(delta - first_long), 8);
    }
}

/* These three are whole items, and cut what is too long. */
void tracy_put_text(struct tracy_wire *wire, enum tracy_item item, const char *text);
void tracy_put_keyed_text(struct tracy_wire *wire, enum tracy_item item, uint64_t key,
                          const char *text);
void tracy_put_stack(struct tracy_wire *wire, const uint64_t *addresses, size_t count);
