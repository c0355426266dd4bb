#include "formats/import/chrome_event.h"

#include "formats/import/decimal.h"

static bool has(const struct chrome_event *event, enum chrome_field field) {
    return event->present >> field & 1;
}

static struct text field_text(const struct chrome_event *event, enum chrome_field field) {
    return has(event, field) ? event->fields[field] : text_of("");
}

static struct foreign_id field_id(const struct chrome_event *event, enum chrome_field field) {
    struct foreign_id id = {0};
    if (has(event, field) && !decimal_integer(field_text(event, field), &id.number))
        id.name = field_text(event, field);
    return id;
}

static struct intake_process *process_of(const struct chrome_event *event, struct intake *intake) {
    return intake_process(intake, field_id(event, CHROME_PID));
}

/* Without a tid, it is the main thread. */
static struct intake_track *thread_of(struct chrome_event *event, struct intake *intake) {
    struct foreign_id pid = field_id(event, CHROME_PID),
                      tid = has(event, CHROME_TID) ? field_id(event, CHROME_TID) : pid;
    bool are_numbers = !pid.name.bytes && !tid.name.bytes;
    struct recent_thread *recent =
        &event->recent[(uint64_t)(pid.number * 31 + tid.number) % G_N_ELEMENTS(event->recent)];
    if (G_LIKELY(are_numbers && recent->track && recent->pid == pid.number &&
                 recent->tid == tid.number))
        return recent->track;
    struct intake_track *track = intake_thread(intake, intake_process(intake, pid), tid);
    if (are_numbers)
        *recent = (struct recent_thread){pid.number, tid.number, track};
    return track;
}

static struct site_source site_of(const struct chrome_event *event) {
    return (struct site_source){.name = field_text(event, CHROME_NAME),
                                .category = field_text(event, CHROME_CATEGORY)};
}

static uint64_t id_number(struct text text) {
    int64_t number;
    bool is_hex = text.length > 2 && text.bytes[0] == '0' && (text.bytes[1] | 0x20) == 'x';
    if (is_hex && text.length <= strlen("0x") + 16) {
        char digits[17] = "", *end;
        memcpy(digits, text.bytes + 2, text.length - 2);
        uint64_t bits = g_ascii_strtoull(digits, &end, 16);
        return *end ? intake_hash(text, 0) : bits;
    }
    return decimal_integer(text, &number) ? (uint64_t)number : intake_hash(text, 0);
}

static bool take_id(const struct chrome_event *event, struct intake *intake, uint64_t *id) {
    *id = has(event, CHROME_LOCAL_ID)
              ? intake_hash(field_text(event, CHROME_LOCAL_ID), process_of(event, intake)->index)
              : id_number(field_text(event, CHROME_ID));
    bool is_there = has(event, CHROME_LOCAL_ID) || has(event, CHROME_ID);
    intake->counts[SKIPPED_MALFORMED] += !is_there;
    return is_there;
}

static bool is_true(const struct chrome_event *event, enum chrome_field field) {
    return text_is(field_text(event, field), "true") || text_is(field_text(event, field), "1");
}

static void take_named(struct chrome_event *event, struct intake *intake, struct mark mark,
                       enum mark_kind kind) {
    struct intake_track *thread = thread_of(event, intake);
    struct site_source site = site_of(event);
    mark.kind = kind;
    mark.flags = kind == MARK_MESSAGE ? SEVERITY_INFO : 0;
    intake_add_named(intake, thread, &mark, &site, &event->arguments);
    if (has(event, CHROME_BIND_ID) &&
        (is_true(event, CHROME_FLOW_IN) || is_true(event, CHROME_FLOW_OUT)))
        intake_add_flow(
            intake, thread,
            (struct mark){mark.time, .value = id_number(field_text(event, CHROME_BIND_ID)),
                          .kind = MARK_FLOW_LINK,
                          .flags = is_true(event, CHROME_FLOW_OUT) ? LINK_GOES_ON : LINK_FINISHES},
            site);
}

static void release_anchor(struct chrome_event *event, struct intake *intake) {
    static struct details none;
    if (event->anchor_track)
        intake_add_named(intake, STEAL(event->anchor_track), &event->anchor,
                         &(struct site_source){.name = text_of_bytes(&event->anchor_name),
                                               .category = text_of("flow")},
                         &none);
}

/* clang adds a slice for each kind of work, as long as all of that kind together. */
static bool is_clangs_total(struct chrome_event *event) {
    struct text name = field_text(event, CHROME_NAME);
    return name.length > strlen("Total ") && memcmp(name.bytes, "Total ", strlen("Total ")) == 0 &&
           details_find(&event->arguments, "avg ms").bytes;
}

static void take_complete(struct chrome_event *event, struct intake *intake, struct mark mark) {
    if (is_clangs_total(event)) {
        intake->counts[SKIPPED_TOTALS]++;
    } else if (mark.duration == 0 && text_is(field_text(event, CHROME_CATEGORY), "flow") &&
               event->arguments.members.length == 0 && !has(event, CHROME_BIND_ID)) {
        struct text name = field_text(event, CHROME_NAME);
        event->anchor_track = thread_of(event, intake);
        event->anchor = (struct mark){mark.time, .kind = MARK_ZONE};
        event->anchor_name.length = 0;
        bytes_add(&event->anchor_name, name.bytes, name.length);
    } else {
        take_named(event, intake, mark, MARK_ZONE);
    }
}

static void take_async(struct chrome_event *event, struct intake *intake, struct mark mark,
                       enum mark_kind kind) {
    if (!take_id(event, intake, &mark.value))
        return;
    mark.value = intake_hash(field_text(event, CHROME_SCOPE),
                             intake_hash(field_text(event, CHROME_CATEGORY), mark.value));
    take_named(event, intake, mark, kind);
}

static void take_flow(struct chrome_event *event, struct intake *intake, struct mark mark,
                      enum flow_step step) {
    struct intake_track *thread = thread_of(event, intake);
    struct site_source site = site_of(event);
    if (event->anchor_track == thread && event->anchor.time == mark.time &&
        text_is(site.name, "flow")) {
        site = (struct site_source){.name = text_of_bytes(&event->anchor_name)};
        event->anchor_track = NULL;
    }
    release_anchor(event, intake);
    mark.kind = MARK_FLOW;
    mark.flags = step;
    if (take_id(event, intake, &mark.value))
        intake_add_flow(intake, thread, mark, site);
}

static bool parse_plot_value(struct text text, struct mark *mark) {
    int64_t integer;
    if (decimal_integer(text, &integer))
        return mark->value = (uint64_t)integer, true;
    g_autofree char *digits = g_strndup(text.bytes, text.length);
    char *end;
    double real = g_ascii_strtod(digits, &end);
    memcpy(&mark->value, &real, sizeof(real));
    mark->flags = PLOT_IS_DOUBLE;
    return end > digits && !*end;
}

static void add_word(struct bytes *words, struct text word) {
    bytes_add(words, " ", words->length && word.length);
    bytes_add(words, word.bytes, word.length);
}

/* Each argument is a series of its own. */
static void take_counter(struct chrome_event *event, struct intake *intake, int64_t time) {
    size_t count;
    const struct detail *series = details_sorted(&event->arguments, &count);
    intake->counts[SKIPPED_MALFORMED] += count == 0;
    for (size_t i = 0; i < count; i++) {
        struct mark mark = {time, .kind = MARK_PLOT};
        if (!parse_plot_value(detail_value(&event->arguments, &series[i]), &mark)) {
            intake->counts[SKIPPED_MALFORMED]++;
            continue;
        }
        struct text key = detail_key(&event->arguments, &series[i]);
        event->scratch.length = 0;
        add_word(&event->scratch, field_text(event, CHROME_NAME));
        add_word(&event->scratch, field_text(event, CHROME_ID));
        if (!text_is(key, "value") || event->scratch.length == 0)
            add_word(&event->scratch, key);
        mark.site = intake_site(
            intake, &(struct site_source){.name = text_of_bytes(&event->scratch),
                                          .category = field_text(event, CHROME_CATEGORY)});
        intake_add(intake, intake_own_track(intake, process_of(event, intake)), &mark,
                   (struct text){0});
    }
}

/* The other kinds say how a viewer should lay the trace out. */
static void take_metadata(struct chrome_event *event, struct intake *intake) {
    struct text kind = field_text(event, CHROME_NAME);
    if (text_is(kind, "process_name"))
        intake_name(&process_of(event, intake)->name, details_find(&event->arguments, "name"));
    else if (text_is(kind, "process_labels"))
        intake_name(&process_of(event, intake)->command, details_find(&event->arguments, "labels"));
    else if (text_is(kind, "thread_name"))
        intake_name(&thread_of(event, intake)->name, details_find(&event->arguments, "name"));
    else if (text_is(kind, "trace_buffer_overflowed"))
        intake->counts[SKIPPED_BY_RECORDER]++;
    else
        intake->counts[SKIPPED_KINDS]++;
}

static bool take_times(const struct chrome_event *event, struct intake *intake, char phase,
                       struct mark *mark) {
    /* For a task that is still running, Chrome writes a "dur" of -1, or none. */
    enum { UNFINISHED = -1000 };
    __int128 time, duration = phase == 'X' ? UNFINISHED : 0;
    if (!decimal_microseconds(field_text(event, CHROME_TIME), &time) ||
        (phase == 'X' && has(event, CHROME_DURATION) &&
         !decimal_microseconds(field_text(event, CHROME_DURATION), &duration)) ||
        (duration < 0 && duration != UNFINISHED)) {
        intake->counts[SKIPPED_MALFORMED]++;
        return false;
    }
    return intake_set_time(intake, mark, time, duration < 0 ? MARK_ENDLESS : duration);
}

static void take_timed(struct chrome_event *event, struct intake *intake, char phase) {
    struct mark mark = {0};
    if (!take_times(event, intake, phase, &mark))
        return;
    switch (phase) {
    case 'X':
        return take_complete(event, intake, mark);
    case 'B':
    case 'E':
        return take_named(event, intake, mark, phase == 'B' ? MARK_BEGIN : MARK_END);
    case 'b':
    case 'S':
        return take_async(event, intake, mark, MARK_SPAN_BEGIN);
    case 'e':
    case 'F':
        return take_async(event, intake, mark, MARK_SPAN_END);
    case 's':
        return take_flow(event, intake, mark, FLOW_START);
    case 't':
    case 'f':
        return take_flow(event, intake, mark, phase == 't' ? FLOW_PASS : FLOW_FINISH);
    case 'C':
        return take_counter(event, intake, mark.time);
    default:
        return take_named(event, intake, mark, MARK_MESSAGE);
    }
}

void chrome_event_take(struct chrome_event *event, struct intake *intake) {
    struct text letters = field_text(event, CHROME_PHASE);
    char phase = letters.length == 1 && letters.bytes[0] ? letters.bytes[0] : '?';
    if (phase != 's' && phase != 't' && phase != 'f')
        release_anchor(event, intake);
    /* Writers end a list with an empty object, to be rid of their last comma. */
    if (!has(event, CHROME_PHASE))
        intake->counts[SKIPPED_MALFORMED] += event->present != 0;
    else if (phase == 'M')
        take_metadata(event, intake);
    else if (strchr("XBEbeSFstfCiIRnTp", phase))
        take_timed(event, intake, phase);
    else
        intake->counts[SKIPPED_KINDS]++;
    event->present = 0;
    details_reset(&event->arguments);
}

void chrome_event_keep_fields(struct chrome_event *event) {
    for (int field = 0; field < CHROME_FIELDS; field++) {
        struct text *text = &event->fields[field];
        if (has(event, field))
            text->bytes = memmove(bytes_reserve(&event->kept[field], text->length), text->bytes,
                                  text->length);
    }
}

void chrome_event_finish(struct chrome_event *event, struct intake *intake) {
    release_anchor(event, intake);
    for (int field = 0; field < CHROME_FIELDS; field++)
        bytes_clear(&event->kept[field]);
    details_clear(&event->arguments);
    bytes_clear(&event->scratch);
    bytes_clear(&event->anchor_name);
}
