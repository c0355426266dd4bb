#include "import/chrome/event.h"

#include "import/common/decimal.h"

static bool has(const struct chrome_event *object, enum chrome_field field) {
    return object->present >> field & 1;
}

static struct text field_text(const struct chrome_event *object, enum chrome_field field) {
    return has(object, field) ? object->fields[field] : text_of("");
}

static struct foreign_id field_id(const struct chrome_event *object, enum chrome_field field) {
    struct foreign_id id = {0};
    if (has(object, field) && !decimal_integer(field_text(object, field), &id.number))
        id.name = field_text(object, field);
    return id;
}

static struct import_process *process_of(const struct chrome_event *object,
                                         struct import_state *state) {
    return import_state_process(state, field_id(object, CHROME_PID));
}

/* An event without a tid belongs to the main thread. */
static struct import_track *thread_of(struct chrome_event *object, struct import_state *state) {
    struct foreign_id pid = field_id(object, CHROME_PID),
                      tid = has(object, CHROME_TID) ? field_id(object, CHROME_TID) : pid;
    bool are_numbers = !pid.name.bytes && !tid.name.bytes;
    struct recent_thread *recent =
        &object->recent[(uint64_t)(pid.number * 31 + tid.number) % G_N_ELEMENTS(object->recent)];
    if (G_LIKELY(are_numbers && recent->track && recent->pid == pid.number &&
                 recent->tid == tid.number))
        return recent->track;
    struct import_track *track = import_state_thread(state, import_state_process(state, pid), tid);
    if (are_numbers)
        *recent = (struct recent_thread){pid.number, tid.number, track};
    return track;
}

static struct site_source site_of(const struct chrome_event *object) {
    return (struct site_source){.name = field_text(object, CHROME_NAME),
                                .category = field_text(object, CHROME_CATEGORY)};
}

static uint64_t id_number(struct text text) {
    int64_t number;
    bool is_hex = text.length > 2 && text.bytes[0] == '0' && (text.bytes[1] | 0x20) == 'x';
    if (is_hex && text.length <= strlen("0x") + 16) {
        char digits[17] = "", *end;
        memcpy(digits, text.bytes + 2, text.length - 2);
        uint64_t bits = g_ascii_strtoull(digits, &end, 16);
        return *end ? import_hash(text, 0) : bits;
    }
    return decimal_integer(text, &number) ? (uint64_t)number : import_hash(text, 0);
}

static bool take_id(const struct chrome_event *object, struct import_state *state, uint64_t *id) {
    *id = has(object, CHROME_LOCAL_ID)
              ? import_hash(field_text(object, CHROME_LOCAL_ID), process_of(object, state)->index)
              : id_number(field_text(object, CHROME_ID));
    bool is_there = has(object, CHROME_LOCAL_ID) || has(object, CHROME_ID);
    state->counts[SKIPPED_MALFORMED] += !is_there;
    return is_there;
}

static bool is_true(const struct chrome_event *object, enum chrome_field field) {
    return text_is(field_text(object, field), "true") || text_is(field_text(object, field), "1");
}

static void take_named(struct chrome_event *object, struct import_state *state,
                       struct import_event event, enum import_event_kind kind) {
    struct import_track *thread = thread_of(object, state);
    struct site_source site = site_of(object);
    event.kind = kind;
    event.flags = kind == IMPORT_MESSAGE ? SEVERITY_INFO : 0;
    import_state_add_named(state, thread, &event, &site, &object->arguments);
    if (has(object, CHROME_BIND_ID) &&
        (is_true(object, CHROME_FLOW_IN) || is_true(object, CHROME_FLOW_OUT)))
        import_state_add_flow(
            state, thread,
            (struct import_event){
                event.time, .value = id_number(field_text(object, CHROME_BIND_ID)),
                .kind = IMPORT_FLOW_LINK,
                .flags = is_true(object, CHROME_FLOW_OUT) ? LINK_GOES_ON : LINK_FINISHES},
            site);
}

static void release_anchor(struct chrome_event *object, struct import_state *state) {
    static struct args none;
    if (object->anchor_track)
        import_state_add_named(state, STEAL(object->anchor_track), &object->anchor,
                               &(struct site_source){.name = text_of_bytes(&object->anchor_name),
                                                     .category = text_of("flow")},
                               &none);
}

/* clang adds a "Total" slice for each kind of work, whose duration is the sum of all slices of that
 * kind. */
static bool is_clangs_total(struct chrome_event *object) {
    struct text name = field_text(object, CHROME_NAME);
    return name.length > strlen("Total ") && memcmp(name.bytes, "Total ", strlen("Total ")) == 0 &&
           args_find(&object->arguments, "avg ms").bytes;
}

static void take_complete(struct chrome_event *object, struct import_state *state,
                          struct import_event event) {
    if (is_clangs_total(object)) {
        state->counts[SKIPPED_TOTALS]++;
    } else if (event.duration == 0 && text_is(field_text(object, CHROME_CATEGORY), "flow") &&
               object->arguments.members.length == 0 && !has(object, CHROME_BIND_ID)) {
        struct text name = field_text(object, CHROME_NAME);
        object->anchor_track = thread_of(object, state);
        object->anchor = (struct import_event){event.time, .kind = IMPORT_ZONE};
        object->anchor_name.length = 0;
        bytes_add(&object->anchor_name, name.bytes, name.length);
    } else {
        take_named(object, state, event, IMPORT_ZONE);
    }
}

static void take_async(struct chrome_event *object, struct import_state *state,
                       struct import_event event, enum import_event_kind kind) {
    if (!take_id(object, state, &event.value))
        return;
    event.value = import_hash(field_text(object, CHROME_SCOPE),
                              import_hash(field_text(object, CHROME_CATEGORY), event.value));
    take_named(object, state, event, kind);
}

static void take_flow(struct chrome_event *object, struct import_state *state,
                      struct import_event event, enum flow_step step) {
    struct import_track *thread = thread_of(object, state);
    struct site_source site = site_of(object);
    if (object->anchor_track == thread && object->anchor.time == event.time &&
        text_is(site.name, "flow")) {
        site = (struct site_source){.name = text_of_bytes(&object->anchor_name)};
        object->anchor_track = NULL;
    }
    release_anchor(object, state);
    event.kind = IMPORT_FLOW;
    event.flags = step;
    if (take_id(object, state, &event.value))
        import_state_add_flow(state, thread, event, site);
}

static bool parse_plot_value(struct text text, struct import_event *event) {
    int64_t integer;
    if (decimal_integer(text, &integer))
        return event->value = (uint64_t)integer, true;
    g_autofree char *digits = g_strndup(text.bytes, text.length);
    char *end;
    double real = g_ascii_strtod(digits, &end);
    memcpy(&event->value, &real, sizeof(real));
    event->flags = PLOT_IS_DOUBLE;
    return end > digits && !*end;
}

static void add_word(struct bytes *words, struct text word) {
    bytes_add(words, " ", words->length && word.length);
    bytes_add(words, word.bytes, word.length);
}

/* Each argument is a series of its own. */
static void take_counter(struct chrome_event *object, struct import_state *state, int64_t time) {
    size_t count;
    const struct arg *series = args_sorted(&object->arguments, &count);
    state->counts[SKIPPED_MALFORMED] += count == 0;
    for (size_t i = 0; i < count; i++) {
        struct import_event event = {time, .kind = IMPORT_PLOT};
        if (!parse_plot_value(arg_value(&object->arguments, &series[i]), &event)) {
            state->counts[SKIPPED_MALFORMED]++;
            continue;
        }
        struct text key = arg_key(&object->arguments, &series[i]);
        object->scratch.length = 0;
        add_word(&object->scratch, field_text(object, CHROME_NAME));
        add_word(&object->scratch, field_text(object, CHROME_ID));
        if (!text_is(key, "value") || object->scratch.length == 0)
            add_word(&object->scratch, key);
        event.site = import_state_site(
            state, &(struct site_source){.name = text_of_bytes(&object->scratch),
                                         .category = field_text(object, CHROME_CATEGORY)});
        import_state_add(state, import_state_own_track(state, process_of(object, state)), &event,
                         (struct text){0});
    }
}

/* The other kinds say how a viewer should lay the trace out. */
static void take_metadata(struct chrome_event *object, struct import_state *state) {
    struct text kind = field_text(object, CHROME_NAME);
    if (text_is(kind, "process_name"))
        import_set_name(&process_of(object, state)->name, args_find(&object->arguments, "name"));
    else if (text_is(kind, "process_labels"))
        import_set_name(&process_of(object, state)->command,
                        args_find(&object->arguments, "labels"));
    else if (text_is(kind, "thread_name"))
        import_set_name(&thread_of(object, state)->name, args_find(&object->arguments, "name"));
    else if (text_is(kind, "trace_buffer_overflowed"))
        state->counts[SKIPPED_BY_RECORDER]++;
    else
        state->counts[SKIPPED_KINDS]++;
}

static bool take_times(const struct chrome_event *object, struct import_state *state, char phase,
                       struct import_event *event) {
    /* For a task that is still running, Chrome writes a "dur" of -1, or none. */
    enum { UNFINISHED = -1000 };
    __int128 time, duration = phase == 'X' ? UNFINISHED : 0;
    if (!decimal_microseconds(field_text(object, CHROME_TIME), &time) ||
        (phase == 'X' && has(object, CHROME_DURATION) &&
         !decimal_microseconds(field_text(object, CHROME_DURATION), &duration)) ||
        (duration < 0 && duration != UNFINISHED)) {
        state->counts[SKIPPED_MALFORMED]++;
        return false;
    }
    return import_state_set_time(state, event, time, duration < 0 ? IMPORT_ENDLESS : duration);
}

static void take_timed(struct chrome_event *object, struct import_state *state, char phase) {
    struct import_event event = {0};
    if (!take_times(object, state, phase, &event))
        return;
    switch (phase) {
    case 'X':
        return take_complete(object, state, event);
    case 'B':
    case 'E':
        return take_named(object, state, event, phase == 'B' ? IMPORT_BEGIN : IMPORT_END);
    case 'b':
    case 'S':
        return take_async(object, state, event, IMPORT_SPAN_BEGIN);
    case 'e':
    case 'F':
        return take_async(object, state, event, IMPORT_SPAN_END);
    case 's':
        return take_flow(object, state, event, FLOW_START);
    case 't':
    case 'f':
        return take_flow(object, state, event, phase == 't' ? FLOW_PASS : FLOW_FINISH);
    case 'C':
        return take_counter(object, state, event.time);
    default:
        return take_named(object, state, event, IMPORT_MESSAGE);
    }
}

void chrome_event_take(struct chrome_event *object, struct import_state *state) {
    struct text letters = field_text(object, CHROME_PHASE);
    char phase = letters.length == 1 && letters.bytes[0] ? letters.bytes[0] : '?';
    if (phase != 's' && phase != 't' && phase != 'f')
        release_anchor(object, state);
    /* Some writers end a list with an empty object, to avoid a trailing comma. */
    if (!has(object, CHROME_PHASE))
        state->counts[SKIPPED_MALFORMED] += object->present != 0;
    else if (phase == 'M')
        take_metadata(object, state);
    else if (strchr("XBEbeSFstfCiIRnTp", phase))
        take_timed(object, state, phase);
    else
        state->counts[SKIPPED_KINDS]++;
    object->present = 0;
    args_reset(&object->arguments);
}

void chrome_event_keep_fields(struct chrome_event *object) {
    for (int field = 0; field < CHROME_FIELDS; field++) {
        struct text *text = &object->fields[field];
        if (has(object, field))
            text->bytes = memmove(bytes_reserve(&object->kept[field], text->length), text->bytes,
                                  text->length);
    }
}

void chrome_event_finish(struct chrome_event *object, struct import_state *state) {
    release_anchor(object, state);
    for (int field = 0; field < CHROME_FIELDS; field++)
        bytes_clear(&object->kept[field]);
    args_clear(&object->arguments);
    bytes_clear(&object->scratch);
    bytes_clear(&object->anchor_name);
}
