/* event.h: the one event model. A track is a thread or a fiber; its events are in time order and
 * its zones nest. Times are ns of CLOCK_MONOTONIC. Sites are numbered from 1 within a process.
 * These numbers are stored, so each enum only grows, at the end. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

enum event_type {
    EVENT_BEGIN,
    EVENT_END,
    EVENT_ABANDON, /* ends the innermost zone, whose own end did not come in time */
    /* Removes the innermost zone; an EVENT_LATE_END on another track has its duration. */
    EVENT_MOVED,
    /* a: whole duration; b: the part counted at EVENT_ABANDON; flags: late_end; text: any extras,
     * from zone_extras_save() */
    EVENT_LATE_END,
    EVENT_SPAN_BEGIN, /* a: id */
    EVENT_SPAN_END,   /* a: id; b: duration; text: any extras, as for EVENT_LATE_END */
    EVENT_ZONE_TEXT,  /* these four: b: the zone's depth */
    EVENT_ZONE_VALUE, /* a */
    EVENT_ZONE_COLOR, /* a */
    EVENT_ZONE_STACK, /* text: see ZONE_STACK_IS_NUMBER */
    EVENT_FRAME,      /* flags: frame_step */
    EVENT_PLOT,       /* a: the value's bits; flags: PLOT_IS_DOUBLE */
    EVENT_MESSAGE,    /* a: colour; flags: severity; text */
    EVENT_ALLOC, /* the site's name is the pool; a: address; b: size; flags: see event_weight() */
    EVENT_FREE,  /* a: address */
    EVENT_LOCK,  /* a: address; flags: lock_step */
    EVENT_FLOW,  /* a: id; flags: flow_step */
    EVENT_FIBER_ENTER, /* on the fiber's track; a: the thread's track */
    EVENT_FIBER_LEAVE,
    EVENT_PAUSE,
    EVENT_RESUME,
    EVENT_RESET,
    EVENT_HIDDEN,  /* a: time in the innermost zone that is not its own: a fiber's, or short zones'
                    */
    EVENT_LOSS,    /* a: count; b: ns since the first was lost; flags: loss_kind */
    EVENT_MISTAKE, /* flags: mistake */
    EVENT_ZONE_NAME, /* the site is the zone's from now on; b: its depth */
    EVENT_SAMPLE,    /* a: the CPU time that it stands for; b, text: see stack_frames.h */
    EVENT_SCHEDULE,  /* flags: the thread's cpu_state from now on; a: the CPU */
    EVENT_CRASH, /* flags: the signal, which the site is named after; a: address; b: see crash.h */
    /* The site's name is the key; flags: note_type; a or text: the value; b: the zone's depth. */
    EVENT_ZONE_ATTRIBUTE,
    /* The same for a span, whose id is b. Only a span that is left open needs these. */
    EVENT_SPAN_NOTE,
    EVENT_ANNOTATED_END, /* only in an extract; see extract.h */
    EVENT_TYPES,
};

/* A set of types is 64 bits, in memory and in the store. */
enum { MAX_EVENT_TYPES = 64 };
static_assert((int)EVENT_TYPES <= (int)MAX_EVENT_TYPES, "the store has no room for this type");

enum event_role {
    ROLE_NESTING = 1, /* it opens or closes a zone, or changes how the open ones are timed */
    ROLE_ZONE_NOTE,   /* it adds to the open zone at depth `b` */
    ROLE_STANDALONE,  /* it means the same without the zones' events, so an extract may have it */
};

/* Events that users see as one kind: in `tail --kind`, a subscription and a SQL view. */
enum event_group {
    EVENT_GROUP_NONE,
    EVENT_GROUP_ZONE,
    EVENT_GROUP_BEGIN,
    EVENT_GROUP_SPAN,
    EVENT_GROUP_FRAME,
    EVENT_GROUP_PLOT,
    EVENT_GROUP_VITAL,
    EVENT_GROUP_MESSAGE,
    EVENT_GROUP_ALLOCATION,
    EVENT_GROUP_LOCK,
    EVENT_GROUP_FLOW,
    EVENT_GROUP_FIBER,
    EVENT_GROUP_PAUSE,
    EVENT_GROUP_MISTAKE,
    EVENT_GROUP_SAMPLE,
    EVENT_GROUP_SCHEDULE,
    EVENT_GROUP_PROCESS,
    EVENT_GROUP_LOSS,
    EVENT_GROUP_CRASH,
    EVENT_GROUPS,
};

/* What can be read from one event alone; see analysis/event_fields.h. */
enum event_field {
    EVENT_NO_FIELD,
    EVENT_FIELD_STEP,
    EVENT_FIELD_ID,
    EVENT_FIELD_ADDRESS,
    EVENT_FIELD_SIZE,
    EVENT_FIELD_SHARED,
    EVENT_FIELD_VALUE,
    EVENT_FIELD_UNIT,
    EVENT_FIELD_SEVERITY,
    EVENT_FIELD_COLOR,
    EVENT_FIELD_TEXT,
    EVENT_FIELD_ZONE,
    EVENT_FIELD_ON_TID,
    EVENT_FIELD_MISTAKE,
    EVENT_FIELD_ADVICE,
    EVENT_FIELD_STATE,
    EVENT_FIELD_CPU,
    EVENT_FIELD_STACK,
    EVENT_FIELD_WEIGHT,
    EVENT_FIELD_SIGNAL,
    EVENT_FIELD_REASON,
    EVENT_FIELDS,
};

struct event_field_info {
    const char *key, *sql_type;
};

extern const struct event_field_info event_fields[];

enum { MAX_GROUP_FIELDS = 7, MAX_EVENT_STEPS = 4 };

/* Each list of fields ends with EVENT_NO_FIELD. */
struct event_group_info {
    const char *name;
    const char *view; /* the SQL view that is made from `fields`, or NULL */
    enum event_field fields[MAX_GROUP_FIELDS + 1];
    enum event_field sent[MAX_GROUP_FIELDS + 1]; /* in a subscription, if not the same */
    bool only_if_asked; /* `tail` and subscriptions leave it out otherwise */
};

extern const struct event_group_info event_groups[];

struct event_words {
    const char *name; /* for programs: "lock_acquired" */
    const char *verb; /* for people: "locked" */
    const char *step; /* within its group: "acquired" */
};

struct event_kind {
    enum event_role role;
    enum event_group group;
    struct event_words words[MAX_EVENT_STEPS]; /* by `flags`, if there is more than one */
    bool is_instant;                           /* a timeline marks it on its thread's row */
    bool has_binary_text;
};

/* By type. */
extern const struct event_kind event_kinds[];

#define EVENT_BIT(type) (UINT64_C(1) << (type))
#define EVENT_BITS_ALL (UINT64_MAX >> (MAX_EVENT_TYPES - EVENT_TYPES))
#define EVENT_BITS_ZONE_ENDS (EVENT_BIT(EVENT_END) | EVENT_BIT(EVENT_ABANDON))
#define EVENT_BITS_WITH_DURATION (EVENT_BIT(EVENT_SPAN_END) | EVENT_BIT(EVENT_LATE_END))
#define EVENT_BITS_FIBERS (EVENT_BIT(EVENT_FIBER_ENTER) | EVENT_BIT(EVENT_FIBER_LEAVE))
/* Those that a tracker pairs, so that their meaning depends on earlier events. */
#define EVENT_BITS_PAIRED                                                                          \
    (EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_END) | EVENT_BIT(EVENT_FRAME) |            \
     EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE) | EVENT_BIT(EVENT_LOCK) |                      \
     EVENT_BIT(EVENT_FLOW) | EVENT_BITS_FIBERS | EVENT_BIT(EVENT_SPAN_NOTE))

/* LATE_ALLOWED is LATE_AFTER_ABANDON for a zone that was meant to outlive its parent, which is no
 * mistake. That zone's EVENT_ABANDON has the same flags. */
enum late_end { LATE_AFTER_ABANDON, LATE_WHILE_OPEN, LATE_ALLOWED };
enum frame_step { FRAME_MARK, FRAME_START, FRAME_FINISH };
enum flow_step { FLOW_START, FLOW_PASS, FLOW_FINISH };
enum lock_step { LOCK_WAITING, LOCK_ACQUIRED, LOCK_FAILED, LOCK_RELEASED, LOCK_SHARED = 4 };
enum { LOCK_TIMED = 8 }; /* beside LOCK_WAITING: the wait has a deadline */
/* A lock event that is no step. It follows an acquisition on the same thread, and its site is the
 * line that took the lock. That site does not name the lock. */
enum { LOCK_MARK = 16 };
enum cpu_state { CPU_UNKNOWN, CPU_RUNNING, CPU_BLOCKED, CPU_PREEMPTED, CPU_STATES };
enum { SEVERITY_INFO = 2, SEVERITY_WARNING = 3, SEVERITY_FATAL = 5 };
enum { PLOT_IS_DOUBLE = 1 };
/* The types of attribute. The last two are a span's text and its value, which have no key. */
enum note_type {
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_DOUBLE,
    ATTRIBUTE_STRING,
    ATTRIBUTE_BOOLEAN,
    SPAN_TEXT = 16,
    SPAN_VALUE,
};
#define FREE_WHOLE_POOL UINT64_MAX /* as the address of an EVENT_FREE */
/* A zone's stack is one 32-bit word: this bit and a stack's number. From older programs it is a
 * list of 32-bit sites, innermost first. */
#define ZONE_STACK_IS_NUMBER (UINT32_C(1) << 31)

enum loss_kind {
    LOSS_ZONES,
    LOSS_FRAMES,
    LOSS_PLOTS,
    LOSS_MESSAGES,
    LOSS_MEMORY,
    LOSS_LOCKS,
    LOSS_FLOWS,
    LOSS_OTHER,
    LOSS_SAMPLES, /* and context switches */
    LOSS_KINDS,
};

enum mistake {
    MISTAKE_SURPLUS_END,
    MISTAKE_TOO_DEEP,
    MISTAKE_NULL_TEXT,
    MISTAKE_TEXT_CUT,
    MISTAKE_FIBER_BUSY,
    MISTAKE_SURPLUS_FIBER_LEAVE,
    MISTAKE_TOO_MANY_FIBERS,
    MISTAKE_NOTE_WITHOUT_ZONE,
    MISTAKE_ABANDONED,
    MISTAKE_ENDED_ELSEWHERE,
    MISTAKE_INVALID_UTF8,
    MISTAKE_PLOT_NOT_FINITE,
    MISTAKE_UNBALANCED_PAUSE,
    MISTAKE_UNMATCHED_FREE,
    MISTAKE_DOUBLE_ALLOC,
    MISTAKE_UNMATCHED_UNLOCK,
    MISTAKE_UNBALANCED_FRAME,
    MISTAKE_TIME_BACKWARDS,
    MISTAKE_NAME_FOLDED,
    MISTAKE_TOO_MANY_NOTES,
    MISTAKES,
};

enum track_kind {
    TRACK_THREAD,
    TRACK_FIBER,
    TRACK_EPILOGUE, /* a thread's events from after its exit handlers */
    /* A thread's samples and context switches; its zones are on another track with the same tid. */
    TRACK_SAMPLED,
    TRACK_PROCESS, /* track 0: the daemon's measurements, and losses of no known thread */
};

enum { TRACK_MAX_DEPTH = 1 << 16, TRACE_MAX_SITES = 1 << 22 };

/* Sampled tracks are numbered from here, clear of the client's. */
#define TRACK_FIRST_SAMPLED (UINT32_C(1) << 30)

/* Times are clamped to this, so that sums and differences of them cannot overflow. */
#define TRACE_MAX_TIME (INT64_C(1) << 60)

struct event {
    int64_t time;
    uint8_t type, flags;
    uint32_t site; /* 0 for none */
    uint64_t a, b;
    const char *text; /* not NUL-terminated */
    uint32_t text_length;
    uint32_t stack; /* the call stack that made it, by its number in the process; or 0 */
};

/* The duration of the span or late zone that an event of EVENT_BITS_WITH_DURATION ends. */
static inline int64_t event_duration(const struct event *event) {
    uint64_t duration = event->type == EVENT_SPAN_END ? event->b : event->a;
    return duration < (uint64_t)event->time ? (int64_t)duration : event->time;
}

static inline bool event_has_extras(const struct event *event) {
    return event->text_length && EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION;
}

/* Begins and ends in bulk, which is how most events arrive. A site of 0 is an end. */
struct zone_steps {
    int64_t *times;
    uint32_t *sites;
    uint32_t count;
};

/* The name of a site that stands for the names that were past their quota. */
#define SITE_FOLDED_NAME "(other names)"

struct site {
    uint32_t id;
    uint32_t line, color;
    const char *name, *function, *file, *category, *unit; /* valid UTF-8, never NULL */
};

/* The set of a group's types, and that of all instants. */
uint64_t event_group_types(enum event_group group);
uint64_t event_instant_types(void);
const struct event_words *event_words(const struct event *event);
/* How many blocks an EVENT_ALLOC stands for, in units of 1 / EVENT_WEIGHT_UNIT, which add up
 * exactly. That is one block if its flags are 0. Otherwise it was sampled, with the chance
 * 1 - exp(-size / 2^flags), where an empty block counts as one byte. */
enum { EVENT_WEIGHT_UNIT = 1024, EVENT_MAX_INTERVAL_BITS = 40 };
uint64_t event_weight(uint64_t size, unsigned flags);

const char *mistake_name(unsigned mistake);
const char *mistake_advice(unsigned mistake);
const char *loss_kind_name(unsigned kind);
const char *severity_name(unsigned severity);
const char *track_kind_name(unsigned kind);
const char *cpu_state_name(unsigned state);

static inline unsigned event_lock_step(const struct event *event) {
    return event->flags & ~(unsigned)(LOCK_SHARED | LOCK_TIMED);
}

/* A program may pass any number as a step. Whatever pairs frames, flows or locks skips these. */
static inline bool event_has_unknown_step(const struct event *event) {
    return (event->type == EVENT_FRAME && event->flags > FRAME_FINISH) ||
           (event->type == EVENT_FLOW && event->flags > FLOW_FINISH) ||
           (event->type == EVENT_LOCK && event_lock_step(event) > LOCK_RELEASED);
}

static inline bool event_is_lock_mark(const struct event *event) {
    return event->type == EVENT_LOCK && event_lock_step(event) == LOCK_MARK;
}

double event_plot_value(const struct event *event);
