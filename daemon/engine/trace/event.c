#include "trace/event.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define NAME_IN(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : "unknown")

const struct event_kind event_kinds[] = {
    [EVENT_BEGIN] = {ROLE_NESTING, EVENT_GROUP_BEGIN, {{"begin", "began"}}},
    [EVENT_END] = {ROLE_NESTING, EVENT_GROUP_ZONE, {{"end", "ended"}}},
    [EVENT_ABANDON] = {ROLE_NESTING, EVENT_GROUP_ZONE, {{"abandon", "abandoned"}}},
    [EVENT_MOVED] = {ROLE_NESTING},
    [EVENT_LATE_END] = {ROLE_STANDALONE,
                        EVENT_GROUP_ZONE,
                        {{"end", "ended"}},
                        .has_binary_text = true},
    [EVENT_SPAN_BEGIN] = {ROLE_STANDALONE,
                          EVENT_GROUP_SPAN,
                          {{"span_begin", "began span", "begin"}}},
    [EVENT_SPAN_END] = {ROLE_STANDALONE,
                        EVENT_GROUP_SPAN,
                        {{"span_end", "ended span", "end"}},
                        .has_binary_text = true},
    [EVENT_ZONE_TEXT] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_VALUE] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_COLOR] = {ROLE_ZONE_NOTE},
    [EVENT_ZONE_STACK] = {ROLE_ZONE_NOTE, .has_binary_text = true},
    [EVENT_FRAME] = {ROLE_STANDALONE,
                     EVENT_GROUP_FRAME,
                     {{"frame_mark", "marked frame", "mark"},
                      {"frame_start", "started frame", "start"},
                      {"frame_finish", "finished frame", "finish"}}},
    [EVENT_PLOT] = {ROLE_STANDALONE, EVENT_GROUP_PLOT, {{"plot", "plotted"}}},
    [EVENT_MESSAGE] = {ROLE_STANDALONE,
                       EVENT_GROUP_MESSAGE,
                       {{"message", "said"}},
                       .is_instant = true},
    [EVENT_ALLOC] = {ROLE_STANDALONE, EVENT_GROUP_ALLOCATION, {{"alloc", "allocated", "alloc"}}},
    [EVENT_FREE] = {ROLE_STANDALONE, EVENT_GROUP_ALLOCATION, {{"free", "freed", "free"}}},
    [EVENT_LOCK] = {ROLE_STANDALONE,
                    EVENT_GROUP_LOCK,
                    {{"lock_waiting", "asked for", "waiting"},
                     {"lock_acquired", "locked", "acquired"},
                     {"lock_failed", "failed to lock", "failed"},
                     {"lock_released", "unlocked", "released"}}},
    [EVENT_FLOW] = {ROLE_STANDALONE,
                    EVENT_GROUP_FLOW,
                    {{"flow_start", "started flow", "start"},
                     {"flow_pass", "passed flow", "pass"},
                     {"flow_finish", "finished flow", "finish"}},
                    .is_instant = true},
    [EVENT_FIBER_ENTER] = {ROLE_STANDALONE,
                           EVENT_GROUP_FIBER,
                           {{"fiber_enter", "switched in on", "enter"}}},
    [EVENT_FIBER_LEAVE] = {ROLE_STANDALONE,
                           EVENT_GROUP_FIBER,
                           {{"fiber_leave", "switched out on", "leave"}}},
    [EVENT_PAUSE] = {ROLE_NESTING, EVENT_GROUP_PAUSE, {{"pause", "paused", "pause"}}},
    [EVENT_RESUME] = {ROLE_NESTING, EVENT_GROUP_PAUSE, {{"resume", "resumed", "resume"}}},
    [EVENT_RESET] = {ROLE_STANDALONE, EVENT_GROUP_PAUSE, {{"reset", "reset the totals", "reset"}}},
    [EVENT_HIDDEN] = {ROLE_NESTING},
    [EVENT_LOSS] = {ROLE_STANDALONE, EVENT_GROUP_LOSS, {{"loss", "lost"}}, .is_instant = true},
    [EVENT_MISTAKE] = {ROLE_STANDALONE,
                       EVENT_GROUP_MISTAKE,
                       {{"mistake", "made the mistake"}},
                       .is_instant = true},
    [EVENT_ZONE_NAME] = {ROLE_ZONE_NOTE},
    [EVENT_SAMPLE] = {ROLE_STANDALONE, EVENT_GROUP_SAMPLE, .has_binary_text = true},
    [EVENT_SCHEDULE] = {ROLE_STANDALONE, EVENT_GROUP_SCHEDULE, .has_binary_text = true},
    [EVENT_CRASH] = {ROLE_STANDALONE,
                     EVENT_GROUP_CRASH,
                     {{"crash", "crashed with"}},
                     .is_instant = true},
    [EVENT_ZONE_ATTRIBUTE] = {ROLE_ZONE_NOTE},
    [EVENT_SPAN_NOTE] = {ROLE_STANDALONE},
    [EVENT_ANNOTATED_END] = {ROLE_STANDALONE, .has_binary_text = true},
};
static_assert(G_N_ELEMENTS(event_kinds) == EVENT_TYPES, "each type of event needs a row");

const struct event_field_info event_fields[] = {
    [EVENT_FIELD_STEP] = {"step", "TEXT"},          [EVENT_FIELD_ID] = {"id", "INTEGER"},
    [EVENT_FIELD_ADDRESS] = {"address", "INTEGER"}, [EVENT_FIELD_SIZE] = {"size_bytes", "INTEGER"},
    [EVENT_FIELD_SHARED] = {"shared", "INTEGER"},   [EVENT_FIELD_VALUE] = {"value", ""},
    [EVENT_FIELD_UNIT] = {"unit", "TEXT"},          [EVENT_FIELD_SEVERITY] = {"severity", "TEXT"},
    [EVENT_FIELD_COLOR] = {"color", "INTEGER"},     [EVENT_FIELD_TEXT] = {"text", "TEXT"},
    [EVENT_FIELD_ZONE] = {"zone", "TEXT"},          [EVENT_FIELD_ON_TID] = {"on_tid", "INTEGER"},
    [EVENT_FIELD_MISTAKE] = {"mistake", "TEXT"},    [EVENT_FIELD_ADVICE] = {"advice", "TEXT"},
    [EVENT_FIELD_STATE] = {"state", "TEXT"},        [EVENT_FIELD_CPU] = {"cpu", "INTEGER"},
    [EVENT_FIELD_STACK] = {"stack", "TEXT"},        [EVENT_FIELD_WEIGHT] = {"weight", "REAL"},
    [EVENT_FIELD_SIGNAL] = {"signal", "INTEGER"},   [EVENT_FIELD_REASON] = {"reason", "TEXT"},
};
static_assert(G_N_ELEMENTS(event_fields) == EVENT_FIELDS, "each field needs a row");

#define F(name) EVENT_FIELD_##name
const struct event_group_info event_groups[] = {
    [EVENT_GROUP_ZONE] = {"zone"},
    [EVENT_GROUP_BEGIN] = {"begin", .only_if_asked = true},
    [EVENT_GROUP_SPAN] = {"span"},
    [EVENT_GROUP_FRAME] = {"frame", "frames", {F(STEP)}},
    [EVENT_GROUP_PLOT] = {"plot", "plots", {F(VALUE), F(UNIT)}, {F(VALUE)}},
    [EVENT_GROUP_VITAL] = {"vital", NULL, {F(VALUE)}, .only_if_asked = true},
    [EVENT_GROUP_MESSAGE] = {"message",
                             "messages",
                             {F(SEVERITY), F(COLOR), F(TEXT), F(ZONE), F(STACK)},
                             {F(SEVERITY), F(TEXT), F(ZONE), F(COLOR)}},
    [EVENT_GROUP_ALLOCATION] = {"allocation",
                                "allocations",
                                {F(STEP), F(ADDRESS), F(ZONE), F(SIZE), F(STACK), F(WEIGHT)},
                                {F(STEP), F(ADDRESS), F(SIZE), F(ZONE)}},
    [EVENT_GROUP_LOCK] = {"lock",
                          "locks",
                          {F(STEP), F(ADDRESS), F(ZONE), F(SHARED), F(STACK)},
                          {F(STEP), F(ADDRESS), F(SHARED), F(ZONE)}},
    [EVENT_GROUP_FLOW] = {"flow", "flows", {F(STEP), F(ID), F(ZONE)}},
    [EVENT_GROUP_FIBER] = {"fiber", "fiber_switches", {F(STEP), F(ON_TID)}},
    [EVENT_GROUP_PAUSE] = {"pause", "pauses", {F(STEP)}},
    [EVENT_GROUP_MISTAKE] = {"mistake", NULL, {F(MISTAKE), F(ADVICE)}},
    [EVENT_GROUP_SAMPLE] = {"sample", .only_if_asked = true},
    [EVENT_GROUP_SCHEDULE] = {"context_switch", NULL, {F(STATE), F(CPU)}, .only_if_asked = true},
    [EVENT_GROUP_PROCESS] = {"process"},
    [EVENT_GROUP_LOSS] = {"loss"},
    [EVENT_GROUP_CRASH] = {"crash",
                           "crashes",
                           {F(SIGNAL), F(REASON), F(ADDRESS), F(ZONE), F(STACK)},
                           {F(SIGNAL), F(REASON), F(ADDRESS), F(ZONE)}},
};
#undef F
static_assert(G_N_ELEMENTS(event_groups) == EVENT_GROUPS, "each group of events needs a row");

uint64_t event_group_types(enum event_group group) {
    uint64_t types = 0;
    for (int type = 0; type < EVENT_TYPES; type++)
        types |= event_kinds[type].group == group ? EVENT_BIT(type) : 0;
    return types;
}

uint64_t event_instant_types(void) {
    uint64_t types = 0;
    for (int type = 0; type < EVENT_TYPES; type++)
        types |= event_kinds[type].is_instant ? EVENT_BIT(type) : 0;
    return types;
}

uint64_t event_weight(uint64_t size, unsigned flags) {
    if (!flags)
        return EVENT_WEIGHT_UNIT;
    double intervals = ldexp((double)MAX(size, 1), -(int)MIN(flags, EVENT_MAX_INTERVAL_BITS));
    return (uint64_t)llround(EVENT_WEIGHT_UNIT / -expm1(-intervals));
}

const struct event_words *event_words(const struct event *event) {
    static const struct event_words unknown = {"unknown", "did something unknown to", "unknown"};
    static const struct event_words lock_mark = {"lock_marked", "marked a lock in", "marked"};
    if (event_is_lock_mark(event))
        return &lock_mark;
    const struct event_words *words = event_kinds[event->type].words;
    unsigned step = event->type == EVENT_LOCK ? event_lock_step(event)
                    : words[1].name           ? event->flags
                                              : 0;
    return step < MAX_EVENT_STEPS && words[step].name ? &words[step] : &unknown;
}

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
    [MISTAKE_NOTE_WITHOUT_ZONE] =
        {"note_without_zone",
         "a text, value or attribute named no open span, or zone of its thread"},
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
    [MISTAKE_TOO_MANY_NOTES] =
        {"too_many_notes",
         "a zone or span keeps 128 attributes, 16 KiB of them, and 16 KiB of text"},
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

const char *cpu_state_name(unsigned state) {
    static const char *const names[] = {"unknown", "running", "blocked", "preempted"};
    return NAME_IN(names, state);
}

double event_plot_value(const struct event *event) {
    double value;
    memcpy(&value, &event->a, sizeof(value));
    return event->flags & PLOT_IS_DOUBLE ? value : (double)(int64_t)event->a;
}
