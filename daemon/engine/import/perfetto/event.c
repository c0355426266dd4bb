/* A track event: a slice's begin or end, an instant or a counter's value, with its flows. */
#include "import/perfetto/parser.h"

#include "base/map.h"

// clang-format off
enum { FIELD_DELTA_US = 1, FIELD_CATEGORY_ID = 3, FIELD_ANNOTATION = 4, FIELD_LEGACY = 6, FIELD_TYPE = 9,
       FIELD_NAME_ID = 10, FIELD_TRACK = 11, FIELD_EXTRA_INTEGERS = 12, FIELD_ABSOLUTE_US = 16, FIELD_LOG = 21,
       FIELD_CATEGORY = 22, FIELD_NAME = 23, FIELD_INTEGER = 30, FIELD_EXTRA_TRACKS = 31, FIELD_LOCATION = 33,
       FIELD_LOCATION_ID = 34, FIELD_OLD_FLOWS = 36, FIELD_OLD_LAST_FLOWS = 42, FIELD_DOUBLE = 44,
       FIELD_EXTRA_DOUBLE_TRACKS = 45, FIELD_EXTRA_DOUBLES = 46, FIELD_FLOWS = 47, FIELD_LAST_FLOWS = 48 };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { LEGACY_NAME_ID = 1, LEGACY_PHASE = 2, LEGACY_DURATION_US = 3, LEGACY_ID = 6, LEGACY_SCOPE = 7,
       LEGACY_BIND_ID = 8, LEGACY_LOCAL_ID = 10, LEGACY_GLOBAL_ID = 11, LEGACY_DIRECTION = 13,
       LEGACY_PID = 18, LEGACY_TID = 19 };
enum { DIRECTION_IN = 1 };
enum { LOCATION_FILE = 2, LOCATION_FUNCTION = 3, LOCATION_LINE = 4 };
enum { LOG_LOCATION_ID = 1, LOG_BODY_ID = 2, LOG_PRIORITY = 3, PRIORITY_VERBOSE = 2 };
// clang-format on

/* The repeated fields of an event. Each list of doubles comes right after its list of integers. */
enum event_list {
    FLOWS,
    LAST_FLOWS,
    EXTRA_TRACKS,
    EXTRA_DOUBLE_TRACKS,
    EXTRA_VALUES,
    EXTRA_DOUBLES
};

struct track_event {
    uint64_t type, track_uuid;
    struct site_source site;
    struct wire_field value, log, legacy, microseconds;
    bool is_exported_step; /* profd's exports write an instant for each step of a flow */
};

static void set_location(struct site_source *site, struct reader location) {
    for (struct wire_field field; wire_next(&location, &field);)
        if (field.number == LOCATION_FILE)
            site->file = wire_text(field);
        else if (field.number == LOCATION_FUNCTION)
            site->function = wire_text(field);
        else if (field.number == LOCATION_LINE)
            site->line = (uint32_t)field.value;
}

static void add_category(struct perfetto_parser *perfetto, struct text category) {
    enum { MAX_BYTES = 4096 };
    if (perfetto->categories.length > MAX_BYTES)
        return;
    bytes_add(&perfetto->categories, ",", perfetto->categories.length > 0);
    bytes_add(&perfetto->categories, category.bytes, MIN(category.length, MAX_BYTES));
}

static void add_category_ids(struct perfetto_parser *perfetto, const struct sequence *sequence,
                             struct wire_field ids) {
    if (ids.type != WIRE_SIZED)
        add_category(perfetto, perfetto_interned_text(sequence, INTERNED_CATEGORIES, ids.value));
    while (ids.bytes.at < ids.bytes.end)
        add_category(perfetto, perfetto_interned_text(sequence, INTERNED_CATEGORIES,
                                                      reader_unsigned(&ids.bytes)));
}

static void take_list(struct perfetto_parser *perfetto, struct wire_field field) {
    static const struct {
        uint8_t field, list;
        bool are_fixed;
    } lists[] = {
        {FIELD_FLOWS, FLOWS, true},           {FIELD_OLD_FLOWS, FLOWS},
        {FIELD_LAST_FLOWS, LAST_FLOWS, true}, {FIELD_OLD_LAST_FLOWS, LAST_FLOWS},
        {FIELD_EXTRA_TRACKS, EXTRA_TRACKS},   {FIELD_EXTRA_DOUBLE_TRACKS, EXTRA_DOUBLE_TRACKS},
        {FIELD_EXTRA_INTEGERS, EXTRA_VALUES}, {FIELD_EXTRA_DOUBLES, EXTRA_DOUBLES, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i].field == field.number)
            wire_add_numbers(&perfetto->lists[lists[i].list], field, lists[i].are_fixed);
}

static void take_field(struct perfetto_parser *perfetto, const struct sequence *sequence,
                       struct wire_field field, struct track_event *parsed) {
    if (field.number == FIELD_TYPE)
        parsed->type = field.value;
    else if (field.number == FIELD_TRACK)
        parsed->track_uuid = field.value;
    else if (field.number == FIELD_NAME_ID)
        parsed->site.name = perfetto_interned_text(sequence, INTERNED_NAMES, field.value);
    else if (field.number == FIELD_NAME)
        parsed->site.name = wire_text(field);
    else if (field.number == FIELD_CATEGORY_ID)
        add_category_ids(perfetto, sequence, field);
    else if (field.number == FIELD_CATEGORY)
        add_category(perfetto, wire_text(field));
    else if (field.number == FIELD_LOCATION_ID)
        set_location(&parsed->site, perfetto_interned(sequence, INTERNED_LOCATIONS, field.value));
    else if (field.number == FIELD_LOCATION)
        set_location(&parsed->site, field.bytes);
    else if (field.number == FIELD_ANNOTATION)
        perfetto_add_annotation(perfetto, sequence, field.bytes);
    else if (field.number == FIELD_INTEGER || field.number == FIELD_DOUBLE)
        parsed->value = field;
    else if (field.number == FIELD_LOG)
        parsed->log = field;
    else if (field.number == FIELD_LEGACY)
        parsed->legacy = field;
    else if (field.number == FIELD_DELTA_US || field.number == FIELD_ABSOLUTE_US)
        parsed->microseconds = field;
    else
        take_list(perfetto, field);
}

static size_t list_length(const struct bytes *list) {
    return list->length / sizeof(uint64_t);
}

static uint64_t list_at(const struct bytes *list, size_t index) {
    return ((const uint64_t *)list->data)[index];
}

static void scale_value(struct import_event *event, int64_t multiplier, struct import_event *sum) {
    if (event->flags & PLOT_IS_DOUBLE) {
        double value = event_plot_value(&(struct event){.a = event->value, .flags = event->flags}) *
                       (double)multiplier;
        if (sum)
            value += event_plot_value(&(struct event){.a = sum->value, .flags = sum->flags});
        memcpy(&event->value, &value, sizeof(value));
    } else {
        event->value = event->value * (uint64_t)multiplier + (sum ? sum->value : 0);
    }
    if (sum)
        *sum = *event;
}

static void add_count(struct perfetto_parser *perfetto, struct sequence *sequence, uint64_t uuid,
                      struct import_event event) {
    struct described_track *track = map_get(perfetto->machine->tracks, uuid);
    if (!track || !track->is_counter) {
        perfetto->state->counts[SKIPPED_MALFORMED]++;
        return;
    }
    struct import_event *sum = NULL;
    if (track->is_incremental && !(sum = map_get(sequence->counter_sums, uuid))) {
        sum = map_ensure(sequence->counter_sums, uuid, sizeof(*sum));
        sequence->state_bytes += 2 * sizeof(*sum);
        perfetto_charge(perfetto, 2 * sizeof(*sum));
    }
    scale_value(&event, track->multiplier ? track->multiplier : 1, sum);
    event.kind = IMPORT_PLOT;
    event.site = perfetto_counter_site(perfetto, track);
    import_state_add(perfetto->state, perfetto_use_track(perfetto, track), &event,
                     (struct text){0});
}

static void add_extra_counts(struct perfetto_parser *perfetto, struct sequence *sequence,
                             int64_t time) {
    for (int doubles = 0; doubles < 2; doubles++) {
        const struct bytes *values = &perfetto->lists[EXTRA_VALUES + doubles],
                           *uuids = &perfetto->lists[EXTRA_TRACKS + doubles];
        uuids = uuids->length ? uuids : &sequence->counter_uuids[doubles];
        for (size_t i = 0; i < list_length(values); i++)
            if (i < list_length(uuids))
                add_count(perfetto, sequence, list_at(uuids, i),
                          (struct import_event){time, .value = list_at(values, i),
                                                .flags = doubles ? PLOT_IS_DOUBLE : 0});
            else
                perfetto->state->counts[SKIPPED_MALFORMED]++;
    }
}

static void add_instant(struct perfetto_parser *perfetto, const struct sequence *sequence,
                        struct import_track *track, struct track_event *parsed,
                        struct import_event event) {
    if (text_is(parsed->site.category, "flow") &&
        perfetto->lists[FLOWS].length + perfetto->lists[LAST_FLOWS].length > 0) {
        parsed->site.category = (struct text){0};
        parsed->is_exported_step = true;
        return;
    }
    struct site_source site = parsed->site;
    event.kind = IMPORT_MESSAGE;
    event.flags = SEVERITY_INFO;
    if (parsed->log.number) {
        struct reader log = parsed->log.bytes;
        uint64_t priority = wire_find(log, LOG_PRIORITY).value;
        if (priority >= PRIORITY_VERBOSE)
            event.flags = (uint8_t)MIN(priority - PRIORITY_VERBOSE, SEVERITY_FATAL);
        site.name =
            perfetto_interned_text(sequence, INTERNED_BODIES, wire_find(log, LOG_BODY_ID).value);
        set_location(&site, perfetto_interned(sequence, INTERNED_LOCATIONS,
                                              wire_find(log, LOG_LOCATION_ID).value));
    }
    import_state_add_named(perfetto->state, track, &event, &site, &perfetto->args);
}

static uint64_t legacy_id(struct reader legacy, const struct import_track *track) {
    struct wire_field local = wire_find(legacy, LEGACY_LOCAL_ID);
    if (local.number)
        return import_hash((struct text){(const char *)&local.value, sizeof(local.value)},
                           track->process ? track->process->index : 0);
    return wire_find(legacy, LEGACY_ID).value | wire_find(legacy, LEGACY_GLOBAL_ID).value;
}

/* As in JSON, a duration of -1, or none, means that the slice is unfinished. */
static __int128 legacy_duration(struct reader legacy) {
    struct wire_field us = wire_find(legacy, LEGACY_DURATION_US);
    return us.number && us.value != UINT64_MAX ? (__int128)us.value * 1000 : IMPORT_ENDLESS;
}

/* An event of Chrome's older macros carries the phase that it would have in JSON. */
static void add_legacy(struct perfetto_parser *perfetto, const struct sequence *sequence,
                       struct import_track *track, struct track_event *parsed,
                       struct import_event event) {
    struct import_state *state = perfetto->state;
    struct reader legacy = parsed->legacy.bytes;
    uint64_t phase = wire_find(legacy, LEGACY_PHASE).value;
    if (parsed->site.name.length == 0)
        parsed->site.name = perfetto_interned_text(sequence, INTERNED_NAMES,
                                                   wire_find(legacy, LEGACY_NAME_ID).value);
    if (phase == 'B' || phase == 'E' || phase == 'X') {
        event.kind = phase == 'B' ? IMPORT_BEGIN : phase == 'E' ? IMPORT_END : IMPORT_ZONE;
        __int128 duration = phase == 'X' ? legacy_duration(legacy) : 0;
        if (import_state_set_time(state, &event, state->epoch + event.time, duration))
            import_state_add_named(state, track, &event, &parsed->site, &perfetto->args);
    } else if (phase == 'b' || phase == 'S' || phase == 'e' || phase == 'F') {
        event.kind = phase == 'b' || phase == 'S' ? IMPORT_SPAN_BEGIN : IMPORT_SPAN_END;
        event.value =
            import_hash(wire_text(wire_find(legacy, LEGACY_SCOPE)), perfetto->machine->id) ^
            import_hash(parsed->site.category, legacy_id(legacy, track));
        import_state_add_named(state, track, &event, &parsed->site, &perfetto->args);
    } else if (phase == 's' || phase == 't' || phase == 'f') {
        event.kind = IMPORT_FLOW;
        event.value = legacy_id(legacy, track);
        event.flags = phase == 's' ? FLOW_START : phase == 't' ? FLOW_PASS : FLOW_FINISH;
        import_state_add_flow(state, track, event, parsed->site);
    } else if (phase && phase <= CHAR_MAX && strchr("iIRnTp", (int)phase)) {
        add_instant(perfetto, sequence, track, parsed, event);
    } else {
        state->counts[SKIPPED_KINDS]++;
    }
}

static void add_link(struct perfetto_parser *perfetto, struct import_track *track,
                     const struct track_event *parsed, struct import_event link,
                     enum link_kind kind) {
    link.kind = IMPORT_FLOW_LINK;
    link.flags = kind;
    import_state_add_flow(perfetto->state, track, link, parsed->site);
}

static void add_links(struct perfetto_parser *perfetto, struct import_track *track,
                      const struct track_event *parsed, int64_t time) {
    /* profd's exports mark every finish, so a flow without one is unfinished. */
    enum link_kind usual = parsed->is_exported_step ? LINK_GOES_ON : LINK_FINISHES_IF_LAST;
    for (int list = FLOWS; list <= LAST_FLOWS; list++)
        for (size_t i = 0; i < list_length(&perfetto->lists[list]); i++)
            add_link(perfetto, track, parsed,
                     (struct import_event){time, .value = list_at(&perfetto->lists[list], i)},
                     list == FLOWS ? usual : LINK_FINISHES);
    uint64_t direction = wire_find(parsed->legacy.bytes, LEGACY_DIRECTION).value;
    if (direction)
        add_link(perfetto, track, parsed,
                 (struct import_event){
                     time, .value = wire_find(parsed->legacy.bytes, LEGACY_BIND_ID).value},
                 direction == DIRECTION_IN ? LINK_FINISHES : LINK_GOES_ON);
}

/* An event without a track belongs to its sequence's thread, unless it overrides the pid or tid. */
static struct import_track *event_track(struct perfetto_parser *perfetto,
                                        const struct sequence *sequence,
                                        const struct track_event *parsed) {
    if (parsed->track_uuid)
        return perfetto_use_track(perfetto, perfetto_track(perfetto, parsed->track_uuid));
    struct wire_field pid = wire_find(parsed->legacy.bytes, LEGACY_PID),
                      tid = wire_find(parsed->legacy.bytes, LEGACY_TID);
    struct import_process *process =
        pid.number ? perfetto_process(perfetto, (int64_t)pid.value) : sequence->process;
    /* A pid alone names no thread, and the empty name gets a made-up tid. */
    if (process && (pid.number || tid.number))
        return import_state_thread(perfetto->state, process,
                                   tid.number ? (struct foreign_id){(int64_t)tid.value}
                                              : (struct foreign_id){.name = text_of("")});
    return sequence->thread ? sequence->thread
                            : perfetto_use_track(perfetto, perfetto_track(perfetto, 0));
}

static void add_on_track(struct perfetto_parser *perfetto, const struct sequence *sequence,
                         struct track_event *parsed, int64_t time) {
    struct import_track *track = event_track(perfetto, sequence, parsed);
    struct import_event event = {time,
                                 .kind = parsed->type == TYPE_BEGIN ? IMPORT_BEGIN : IMPORT_END};
    if (parsed->type == TYPE_BEGIN || parsed->type == TYPE_END)
        import_state_add_named(perfetto->state, track, &event, &parsed->site, &perfetto->args);
    else if (parsed->type == TYPE_INSTANT)
        add_instant(perfetto, sequence, track, parsed, event);
    else
        add_legacy(perfetto, sequence, track, parsed, event);
    add_links(perfetto, track, parsed, time);
}

/* Older writers put the time in the event. */
static int64_t own_time(struct perfetto_parser *perfetto, struct sequence *sequence,
                        struct wire_field field) {
    int64_t microseconds = (int64_t)field.value, time;
    if (field.number == FIELD_DELTA_US)
        microseconds = sequence->microseconds += microseconds;
    bool is_tied = perfetto_convert_time(perfetto, sequence, PERFETTO_MONOTONIC,
                                         (uint64_t)microseconds * 1000, &time);
    return is_tied ? time : microseconds * 1000;
}

void perfetto_add_event(struct perfetto_parser *perfetto, struct sequence *sequence,
                        struct reader message, const int64_t *time) {
    args_reset(&perfetto->args);
    perfetto->categories.length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(perfetto->lists); i++)
        perfetto->lists[i].length = 0;
    struct track_event parsed = {.track_uuid = sequence->track_uuid,
                                 .legacy.bytes = reader_of(NULL, 0)};
    for (struct wire_field field; wire_next(&message, &field);)
        take_field(perfetto, sequence, field, &parsed);
    parsed.site.category = text_of_bytes(&perfetto->categories);
    if (message.broken || (!time && !parsed.microseconds.number) ||
        (parsed.type == TYPE_COUNTER && !parsed.value.number)) {
        perfetto->state->counts[SKIPPED_MALFORMED]++;
        return;
    }
    perfetto->clock_is_fixed = perfetto->machine->has_events = true;
    struct import_event event = {.value = parsed.value.value,
                                 .flags = parsed.value.number == FIELD_DOUBLE ? PLOT_IS_DOUBLE : 0};
    __int128 ns =
        parsed.microseconds.number ? own_time(perfetto, sequence, parsed.microseconds) : *time;
    if (!import_state_set_time(perfetto->state, &event, ns - perfetto->machine->ahead, 0))
        return;
    if (parsed.type == TYPE_COUNTER)
        add_count(perfetto, sequence, parsed.track_uuid, event);
    else
        add_on_track(perfetto, sequence, &parsed, event.time);
    add_extra_counts(perfetto, sequence, event.time);
}
