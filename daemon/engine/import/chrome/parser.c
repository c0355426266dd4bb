/* Trace Event JSON: finds the events among its tokens. */
#include "import/chrome/event.h"
#include "import/chrome/json.h"
#include "import/common/losses.h"
#include "import/parsers.h"

#include <inttypes.h>

G_STATIC_ASSERT((int)JSON_MAX_DEPTH <= (int)ARGS_MAX_DEPTH);

/* What the next value is for. The values below CHROME_FIELDS name a field of an event. */
enum {
    FOR_NOTHING = CHROME_FIELDS,
    FOR_EVENTS,
    FOR_OTHER_DATA,
    FOR_METADATA,
    FOR_LOSSES,
    FOR_ARGUMENTS,
    FOR_ID2
};

struct chrome_parser {
    struct import_state *state;
    unsigned depth;
    unsigned event_depth; /* the depth of an event's members; 0 outside the event list */
    bool has_list;
    unsigned purpose, inner_purpose; /* of the current member, and of one nested in it */
    struct chrome_event object;
};

static unsigned purpose_in_event(struct text key) {
#define WHEN(name, purpose)                                                                        \
    if (text_is(key, name))                                                                        \
    return purpose
    WHEN("ph", CHROME_PHASE);
    WHEN("ts", CHROME_TIME);
    WHEN("pid", CHROME_PID);
    WHEN("tid", CHROME_TID);
    WHEN("name", CHROME_NAME);
    WHEN("dur", CHROME_DURATION);
    WHEN("cat", CHROME_CATEGORY);
    WHEN("args", FOR_ARGUMENTS);
    WHEN("id", CHROME_ID);
    WHEN("id2", FOR_ID2);
    WHEN("scope", CHROME_SCOPE);
    WHEN("bind_id", CHROME_BIND_ID);
    WHEN("flow_in", CHROME_FLOW_IN);
    WHEN("flow_out", CHROME_FLOW_OUT);
#undef WHEN
    return FOR_NOTHING;
}

static bool is_in_event(const struct chrome_parser *chrome) {
    return chrome->event_depth && chrome->depth >= chrome->event_depth;
}

static unsigned purpose_in_file(struct text key) {
    if (text_is(key, "samples") || text_is(key, "systemTraceEvents"))
        return FOR_OTHER_DATA;
    if (text_is(key, "metadata") || text_is(key, "viztracer_metadata"))
        return FOR_METADATA;
    return text_is(key, "traceEvents") ? FOR_EVENTS : FOR_NOTHING;
}

static void take_key(struct chrome_parser *chrome, struct text key) {
    if (chrome->depth == chrome->event_depth)
        chrome->purpose = purpose_in_event(key);
    else if (is_in_event(chrome) && chrome->purpose == FOR_ARGUMENTS)
        args_key(&chrome->object.arguments, key);
    else if (is_in_event(chrome))
        chrome->inner_purpose = text_is(key, "local")    ? CHROME_LOCAL_ID
                                : text_is(key, "global") ? CHROME_ID
                                                         : FOR_NOTHING;
    else if (chrome->depth == 1)
        chrome->purpose = purpose_in_file(key);
    else
        chrome->inner_purpose = losses_are_named(key) ? FOR_LOSSES : FOR_NOTHING;
}

static void set_field(struct chrome_event *object, unsigned field, struct text value) {
    if (field >= CHROME_FIELDS)
        return;
    object->fields[field] = value;
    object->present |= 1U << field;
}

static void take_value(struct chrome_parser *chrome, enum json_kind kind, struct text value) {
    struct args *arguments = &chrome->object.arguments;
    if (G_UNLIKELY(!is_in_event(chrome))) {
        chrome->state->counts[SKIPPED_MALFORMED] += chrome->event_depth != 0;
        chrome->state->counts[SKIPPED_KINDS] += chrome->depth == 1 &&
                                                chrome->purpose == FOR_OTHER_DATA &&
                                                kind == JSON_STRING && value.length;
        if (chrome->purpose == FOR_METADATA && chrome->inner_purpose == FOR_LOSSES)
            chrome->state->counts[SKIPPED_BY_RECORDER] += losses_in_json(value);
    } else if (chrome->purpose == FOR_ARGUMENTS && chrome->depth > chrome->event_depth) {
        args_value(arguments, value,
                   kind == JSON_NUMBER    ? arg_type_of_number(value)
                   : kind == JSON_BOOLEAN ? ARG_BOOLEAN
                                          : ARG_TEXT);
    } else if (kind == JSON_NULL) {
        return;
    } else if (chrome->purpose == FOR_ARGUMENTS && value.length) {
        /* spall's JSON has a string here. */
        args_add_string(arguments, value);
    } else if (chrome->depth == chrome->event_depth) {
        set_field(&chrome->object, chrome->purpose, value);
    } else if (chrome->purpose == FOR_ID2) {
        set_field(&chrome->object, chrome->inner_purpose, value);
    }
}

static void take_opening(struct chrome_parser *chrome, bool is_list) {
    int64_t *counts = chrome->state->counts;
    if (chrome->depth + 1 == chrome->event_depth) {
        chrome->purpose = FOR_NOTHING;
        counts[SKIPPED_MALFORMED] += is_list;
    } else if (is_in_event(chrome) && chrome->purpose == FOR_ARGUMENTS) {
        /* The arguments' own braces are not part of their text. */
        if (chrome->depth == chrome->event_depth && is_list)
            args_key(&chrome->object.arguments, text_of("args"));
        if (chrome->depth > chrome->event_depth || is_list)
            args_open(&chrome->object.arguments, is_list);
    } else if (is_list && !chrome->event_depth &&
               (chrome->depth == 0 || (chrome->depth == 1 && chrome->purpose == FOR_EVENTS))) {
        chrome->event_depth = chrome->depth + 2;
        chrome->has_list = true;
    } else {
        counts[SKIPPED_KINDS] += chrome->depth == 2 && chrome->purpose == FOR_OTHER_DATA;
    }
    chrome->depth++;
}

static void take_closing(struct chrome_parser *chrome) {
    if (chrome->depth == chrome->event_depth)
        chrome_event_take(&chrome->object, chrome->state);
    else if (chrome->object.arguments.depth > 0)
        args_close(&chrome->object.arguments);
    else if (chrome->depth + 1 == chrome->event_depth)
        chrome->event_depth = 0;
    chrome->depth--;
}

static bool take_buffer(void *data, struct reader buffer) {
    struct chrome_parser *chrome = data;
    while (buffer.at < buffer.end) {
        struct text text;
        enum json_kind kind = json_next(&buffer, &text);
        if (kind == JSON_KEY)
            take_key(chrome, text);
        else if (kind == JSON_CLOSE)
            take_closing(chrome);
        else if (kind == JSON_OBJECT || kind == JSON_LIST)
            take_opening(chrome, kind == JSON_LIST);
        else
            take_value(chrome, kind, text);
    }
    chrome_event_keep_fields(&chrome->object);
    return !import_state_has_failed(chrome->state);
}

/* A Perfetto trace can start with a newline and a bracket too, but soon has a control character. */
static bool recognises(struct reader head) {
    enum { LOOKED_AT = 128 };
    for (size_t i = 0; i < MIN(reader_left(&head), LOOKED_AT) && head.at[0] == '\n'; i++)
        if (head.at[i] < ' ' && !g_ascii_isspace(head.at[i]))
            return false;
    return json_starts(head);
}

static void read_file(struct source *source, struct import_state *state) {
    struct chrome_parser chrome = {state, .purpose = FOR_NOTHING, .inner_purpose = FOR_NOTHING};
    struct json_outcome outcome = json_read(source, take_buffer, &chrome);
    chrome_event_finish(&chrome.object, state);
    state->counts[REPAIRED_COMMAS] = outcome.trailing_commas;
    state->counts[REPAIRED_NON_NUMBERS] = outcome.non_numbers;
    /* The format lets a bare list go unclosed, so that a writer need never finish. */
    bool may_end_here = chrome.has_list && chrome.depth == 1;
    if (outcome.end == JSON_TOO_DEEP)
        import_state_refuse(state, "has JSON nested more than %d deep", JSON_MAX_DEPTH);
    else if (outcome.end == JSON_TOO_LONG)
        import_state_refuse(state, "has a string, or a gap between values, of more than %d MiB",
                            JSON_MAX_TOKEN_BYTES >> 20);
    else if (outcome.end == JSON_BROKEN)
        import_state_stop(state, "is broken at byte %" PRId64 ", line %" PRId64 " (%s)",
                          source->offset, outcome.line, outcome.why);
    else if (outcome.end == JSON_UNCLOSED && may_end_here)
        state->counts[REPAIRED_BRACKETS]++;
    else if (outcome.end == JSON_UNCLOSED)
        import_state_stop(state, "is cut short at byte %" PRId64 ", line %" PRId64, source->offset,
                          outcome.line);
    else if (!chrome.has_list)
        import_state_refuse(state, "is JSON, but no trace: it has no list named traceEvents");
    if (state->counts[SKIPPED_BY_RECORDER])
        import_state_stop(state, "lacks events that were lost while it was recorded");
}

const struct parser parser_chrome = {"chrome", recognises, read_file};
