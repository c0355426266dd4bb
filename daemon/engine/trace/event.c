#include "trace/event.h"

#include <glib.h>
#include <string.h>

#define NAME_IN(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : "unknown")

const struct event_kind event_kinds[] = {
    [EVENT_BEGIN] = {ROLE_NESTING},
    [EVENT_END] = {ROLE_NESTING},
    [EVENT_ABANDON] = {ROLE_NESTING},
    [EVENT_MOVED] = {ROLE_NESTING},
    [EVENT_LATE_END] = {ROLE_STANDALONE},
    [EVENT_SPAN_BEGIN] = {ROLE_STANDALONE},
    [EVENT_SPAN_END] = {ROLE_STANDALONE},
    [EVENT_ZONE_TEXT] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_VALUE] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_COLOR] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_STACK] = {ROLE_ZONE_NOTE, .has_binary_text = true},
    [EVENT_FRAME] = {ROLE_STANDALONE},
    [EVENT_PLOT] = {ROLE_STANDALONE},
    [EVENT_MESSAGE] = {ROLE_STANDALONE},
    [EVENT_ALLOC] = {ROLE_STANDALONE},
    [EVENT_FREE] = {ROLE_STANDALONE},
    [EVENT_LOCK] = {ROLE_STANDALONE},
    [EVENT_FLOW] = {ROLE_STANDALONE},
    [EVENT_FIBER_ENTER] = {ROLE_STANDALONE},
    [EVENT_FIBER_LEAVE] = {ROLE_STANDALONE},
    [EVENT_PAUSE] = {ROLE_NESTING},
    [EVENT_RESUME] = {ROLE_NESTING},
    [EVENT_RESET] = {ROLE_STANDALONE},
    [EVENT_HIDDEN] = {ROLE_NESTING},
    [EVENT_LOSS] = {ROLE_STANDALONE},
    [EVENT_MISTAKE] = {ROLE_STANDALONE},
    [EVENT_ZONE_NAME] = {ROLE_ZONE_NOTE},
    [EVENT_SAMPLE] = {ROLE_STANDALONE, .has_binary_text = true},
    [EVENT_SCHEDULE] = {ROLE_STANDALONE},
};
static_assert(G_N_ELEMENTS(event_kinds) == EVENT_TYPES, "each type of event needs a row");

static const struct {
    const char *name, *advice;
} mistakes[MISTAKES] = {
    [MISTAKE_SURPLUS_END] = {"surplus_end", "an end or pop matched no open zone"},
    [MISTAKE_TOO_DEEP] = {"too_deep", "65,535 zones were open, so all were abandoned"},
    [MISTAKE_NULL_TEXT] = {"null_text", "a text was NULL"},
    [MISTAKE_TEXT_CUT] = {"text_cut", "a name or text was over its limit, and was cut"},
    [MISTAKE_FIBER_BUSY] = {"fiber_busy", "the fiber had not been left on another thread"},
    [MISTAKE_SURPLUS_FIBER_LEAVE] = {"surplus_fiber_leave", "no fiber had been entered"},
    [MISTAKE_TOO_MANY_FIBERS] = {"too_many_fibers", "too many fibers had zones open"},
    [MISTAKE_NOTE_WITHOUT_ZONE] = {"note_without_zone",
                                   "a text or value named a zone not open here"},
    [MISTAKE_ABANDONED] = {"abandoned", "still open when an outer zone or its thread ended"},
    [MISTAKE_ENDED_ELSEWHERE] = {"ended_elsewhere",
                                 "ended out of order or on another thread; use a span or a fiber"},
    [MISTAKE_INVALID_UTF8] = {"invalid_utf8", "bytes that are not UTF-8 were replaced"},
    [MISTAKE_PLOT_NOT_FINITE] = {"plot_not_finite", "a value was NaN or infinite"},
    [MISTAKE_UNBALANCED_PAUSE] = {"unbalanced_pause", "a second pause, or a resume without one"},
    [MISTAKE_UNMATCHED_FREE] = {"unmatched_free", "freed, but not seen allocated in this pool"},
    [MISTAKE_DOUBLE_ALLOC] = {"double_alloc", "allocated at an address that was still live"},
    [MISTAKE_UNMATCHED_UNLOCK] = {"unmatched_unlock", "released, but not seen acquired"},
    [MISTAKE_UNBALANCED_FRAME] = {"unbalanced_frame", "a frame began twice, or ended unbegun"},
    [MISTAKE_TIME_BACKWARDS] = {"time_backwards",
                                "a given time was before the thread's last event"},
    [MISTAKE_NAME_FOLDED] = {"name_folded",
                             "the quota of names was reached; put what varies in a zone's text"},
};

const char *mistake_name(unsigned mistake) {
    return mistake < MISTAKES ? mistakes[mistake].name : "unknown";
}

const char *mistake_advice(unsigned mistake) {
    return mistake < MISTAKES ? mistakes[mistake].advice : "";
}

const char *loss_kind_name(unsigned kind) {
    static const char *const names[] = {"zones", "frames", "plots", "messages", "memory",
                                        "locks", "flows",  "other", "samples"};
    return NAME_IN(names, kind);
}

const char *severity_name(unsigned severity) {
    static const char *const names[] = {"trace", "debug", "info", "warning", "error", "fatal"};
    return NAME_IN(names, severity);
}

const char *track_kind_name(unsigned kind) {
    static const char *const names[] = {"thread", "fiber", "epilogue", "sampled", "process"};
    return NAME_IN(names, kind);
}

const char *frame_step_name(unsigned step) {
    static const char *const names[] = {"mark", "start", "finish"};
    return NAME_IN(names, step);
}

const char *flow_step_name(unsigned step) {
    static const char *const names[] = {"start", "pass", "finish"};
    return NAME_IN(names, step);
}

const char *lock_step_name(unsigned step) {
    static const char *const names[] = {"waiting", "acquired", "failed", "released"};
    return NAME_IN(names, step & ~(unsigned)LOCK_SHARED);
}

const char *cpu_state_name(unsigned state) {
    static const char *const names[] = {"unknown", "running", "blocked", "preempted"};
    return NAME_IN(names, state);
}

double event_plot_value(const struct event *event) {
    double value;
    memcpy(&value, &event->a, sizeof(value));
    return event->flags & PLOT_IS_DOUBLE ? value : (double)(int64_t)event->a;
}
