/* record.h: what a ring holds. Records are 8-byte words, kind in the low four bits, and never cross
 * a block. The client pairs zones itself, so every end closes the innermost open zone.
 *
 *     RECORD_BEGIN   ticks since the base : 32 | 0 : 4 | site : 24 | kind
 *     RECORD_LINK    next block : 60 | kind
 *     RECORD_EVENT   text bytes : 24 | site : 24 | flags : 6 | type : 6 | kind,
 *                    then ticks, a, b, and the text padded to a word
 *     the others     time : 60 | kind
 *
 * A daemon passes over a RECORD_EVENT whose type it does not know, and counts it as lost. So a new
 * record is a new type, and never a new kind. */
#pragma once

#include <assert.h>
#include <stdint.h>

enum record_kind {
    RECORD_BEGIN = 1,
    RECORD_END,
    RECORD_END_AT,  /* the time is the caller's, in ns */
    RECORD_ABANDON, /* closed because an outer zone ended */
    RECORD_MOVED,   /* it ended on another thread, whose RECORD_LATE_END has the duration */
    RECORD_BASE,
    RECORD_LINK,
    RECORD_FIBER_LEAVE,
    RECORD_THREAD_END,
    RECORD_EVENT,
};

enum record_type {
    RECORD_THREAD_START = 1, /* a: track; b: tid; flags: 1 if the thread has ended before */
    RECORD_THREAD_NAME,      /* a: track; flags: 1 if the program gave it; text */
    RECORD_SITE,             /* text: an arena_site that found no room in the names table */
    RECORD_LOSS,             /* a, b: first and last ticks; text: a count for each arena_loss */
    RECORD_DEPTH,            /* a: abandon zones until this many are open; flags: 1 if no mistake */
    RECORD_MISTAKE,          /* flags: record_mistake */
    RECORD_BEGIN_AT,         /* a: the caller's time */
    RECORD_ZONE_TEXT,        /* these four: b: the zone's depth */
    RECORD_ZONE_VALUE,       /* a: value */
    RECORD_ZONE_COLOR,       /* a: colour */
    RECORD_ZONE_STACK,       /* a: stack; older programs give a RECORD_STACK's text instead */
    RECORD_LATE_END,         /* a: start; flags: record_late, which also explains b */
    RECORD_SPAN_BEGIN,       /* a: id */
    RECORD_SPAN_END,         /* a: as a RECORD_SPAN_NOTE's b; b: start ticks */
    RECORD_FLOW,             /* a: id; flags: profd_flow_step */
    RECORD_FRAME,            /* flags: profd_frame_step */
    RECORD_PLOT,             /* a: value; flags: 1 for a double */
    RECORD_MESSAGE,          /* a: colour; b: stack; flags: profd_severity; text */
    RECORD_ALLOC,            /* a: address; b: size */
    RECORD_FREE,             /* a: address; b: stack */
    RECORD_LOCK,             /* a: address; b: stack; flags: profd_lock_step */
    RECORD_FIBER_ENTER,      /* a: turn : 32 | track : 32; b: open zones : 32 | slot : 32;
                              * text: for a timeline of the caller's own, its 32-bit tid */
    RECORD_PAUSE,
    RECORD_RESUME,
    RECORD_RESET,
    RECORD_ZONE_NAME, /* the site is the zone's new one; b: its depth */
    RECORD_RUN_NAME,  /* text */
    RECORD_TRACING,   /* the site's calls stop or start being recorded; flags: record_tracing */
    /* a: the number that events on any ring call it by; flags: 1 if it is cut short; text: 32-bit
     * sites, innermost first */
    RECORD_STACK,
    RECORD_ALLOC_WITH_STACK, /* a: address; b: size : 40 | stack : 24; flags: as in EVENT_ALLOC */
    /* a: address; b: RECORD_CRASH_OVERFLOW and an 8-bit si_code : 40 | stack : 24; flags: signal */
    RECORD_CRASH,
    /* The site's name is the key; flags: record_note; a or text: the value; b: the zone's depth */
    RECORD_ZONE_ATTRIBUTE,
    /* The same for a span; ticks: its start; b: its notes so far, on any ring : 24 | its id : 40 */
    RECORD_SPAN_NOTE,
    RECORD_TYPES,
};

static_assert(RECORD_TYPES <= 64, "a record's type has six bits");

enum record_note {
    RECORD_INTEGER,
    RECORD_DOUBLE,
    RECORD_STRING,
    RECORD_BOOLEAN,
    RECORD_UNSIGNED,
    RECORD_SPAN_TEXT = 16, /* these two have no key */
    RECORD_SPAN_VALUE,
};

enum { RECORD_SPAN_ID_BITS = 40 };

enum record_late {
    RECORD_LATE_STILL_OPEN = 1, /* b: depth : 32 | track : 32; without it, ticks when abandoned */
    RECORD_LATE_START_IN_NS = 2,
    RECORD_LATE_ALLOWED = 4, /* no mistake: the zone outlived a profd_zone_end_alone() */
};

enum record_tracing {
    RECORD_SWITCHED_ON,
    RECORD_SWITCHED_OFF, /* by a rule */
    RECORD_NEVER_ON,     /* by a rule, at the site's first use */
    RECORD_DROPPED,      /* by the budget, for good */
};

enum record_mistake {
    RECORD_SURPLUS_END,
    RECORD_TOO_DEEP,
    RECORD_NULL_TEXT,
    RECORD_TEXT_CUT,
    RECORD_FIBER_BUSY,
    RECORD_SURPLUS_FIBER_LEAVE,
    RECORD_TOO_MANY_FIBERS,
    RECORD_NOTE_WITHOUT_ZONE,
};

enum { RECORD_CRASH_OVERFLOW = 1 << 8 };
enum { RECORD_EVENT_WORDS = 4, RECORD_TEXT_BYTES = 8192 };
enum {
    RECORD_STACK_FRAMES = 128,
    RECORD_STACK_BITS = 24,
    RECORD_STACK_MASK = (1 << RECORD_STACK_BITS) - 1
};

#define RECORD_TIME_MASK ((UINT64_C(1) << 60) - 1)

static inline uint64_t record_word(enum record_kind kind, uint64_t value) {
    return value << 4 | kind;
}

static inline uint64_t record_begin(uint64_t site, uint64_t ticks_since_base) {
    return (ticks_since_base << 32) + (site << 4) + RECORD_BEGIN;
}

static inline uint64_t record_event(enum record_type type, uint64_t flags, uint64_t site,
                                    uint64_t text_bytes) {
    return text_bytes << 40 | site << 16 | (flags & 63) << 10 | (uint64_t)type << 4 | RECORD_EVENT;
}

static inline unsigned record_kind_of(uint64_t word) {
    return word & 15;
}

static inline uint64_t record_value_of(uint64_t word) {
    return word >> 4;
}

static inline uint32_t record_begin_site(uint64_t word) {
    return (uint32_t)word >> 4;
}

static inline unsigned record_event_type(uint64_t word) {
    return word >> 4 & 63;
}

static inline unsigned record_event_flags(uint64_t word) {
    return word >> 10 & 63;
}

static inline uint32_t record_event_site(uint64_t word) {
    return word >> 16 & 0xffffff;
}

static inline uint32_t record_event_text_bytes(uint64_t word) {
    return word >> 40;
}
