/* A track event: a slice's begin or end, an instant or a counter's value, with its flows. */
#include "formats/import/perfetto.h"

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

/* The repeated numbers of an event. Those of doubles follow those of integers. */
enum list { FLOWS, LAST_FLOWS, EXTRA_TRACKS, EXTRA_DOUBLE_TRACKS, EXTRA_VALUES, EXTRA_DOUBLES };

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

static void add_category(struct perfetto *perfetto, struct text category) {
    enum { MOST_BYTES = 4096 };
    if (perfetto->categories.length > MOST_BYTES)
        return;
    bytes_add(&perfetto->categories, ",", perfetto->categories.length > 0);
    bytes_add(&perfetto->categories, category.bytes, MIN(category.length, MOST_BYTES));
}

static void add_category_ids(struct perfetto *perfetto, const struct sequence *sequence,
                             struct wire_field ids) {
    if (ids.type != WIRE_SIZED)
        add_category(perfetto, perfetto_interned_text(sequence, INTERNED_CATEGORIES, ids.value));
    while (ids.bytes.at < ids.bytes.end)
        add_category(perfetto, perfetto_interned_text(sequence, INTERNED_CATEGORIES,
                                                      reader_unsigned(&ids.bytes)));
}

static void take_list(struct perfetto *perfetto, struct wire_field field) {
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

static void take_field(struct perfetto *perfetto, const struct sequence *sequence,
                       struct wire_field field, struct track_event *event) {
    if (field.number == FIELD_TYPE)
        event->type = field.value;
    else if (field.number == FIELD_TRACK)
        event->track_uuid = field.value;
    else if (field.number == FIELD_NAME_ID)
        event->site.name = perfetto_interned_text(sequence, INTERNED_NAMES, field.value);
    else if (field.number == FIELD_NAME)
        event->site.name = wire_text(field);
    else if (field.number == FIELD_CATEGORY_ID)
        add_category_ids(perfetto, sequence, field);
    else if (field.number == FIELD_CATEGORY)
        add_category(perfetto, wire_text(field));
    else if (field.number == FIELD_LOCATION_ID)
        set_location(&event->site, perfetto_interned(sequence, INTERNED_LOCATIONS, field.value));
    else if (field.number == FIELD_LOCATION)
        set_location(&event->site, field.bytes);
    else if (field.number == FIELD_ANNOTATION)
        perfetto_add_annotation(perfetto, sequence, field.bytes);
    else if (field.number == FIELD_INTEGER || field.number == FIELD_DOUBLE)
        event->value = field;
    else if (field.number == FIELD_LOG)
        event->log = field;
    else if (field.number == FIELD_LEGACY)
        event->legacy = field;
    else if (field.number == FIELD_DELTA_US || field.number == FIELD_ABSOLUTE_US)
        event->microseconds = field;
    else
        take_list(perfetto, field);
}

static size_t list_length(const struct bytes *list) {
    return list->length / sizeof(uint64_t);
}

static uint64_t list_at(const struct bytes *list, size_t index) {
    return ((const uint64_t *)list->data)[index];
}

static void scale_value(struct mark *mark, int64_t multiplier, struct mark *sum) {
    if (mark->flags & PLOT_IS_DOUBLE) {
        double value = event_plot_value(&(struct event){.a = mark->value, .flags = mark->flags}) *
                       (double)multiplier;
        if (sum)
            value += event_plot_value(&(struct event){.a = sum->value, .flags = sum->flags});
        memcpy(&mark->value, &value, sizeof(value));
    } else {
        mark->value = mark->value * (uint64_t)multiplier + (sum ? sum->value : 0);
    }
    if (sum)
        *sum = *mark;
}

static void add_count(struct perfetto *perfetto, struct sequence *sequence, uint64_t uuid,
                      struct mark mark) {
    struct described_track *track = map_get(perfetto->machine->tracks, uuid);
    if (!track || !track->is_counter) {
        perfetto->intake->counts[SKIPPED_MALFORMED]++;
        return;
    }
    struct mark *sum = NULL;
    if (track->is_incremental && !(sum = map_get(sequence->counter_sums, uuid))) {
        sum = map_ensure(sequence->counter_sums, uuid, sizeof(*sum));
        sequence->state_bytes += 2 * sizeof(*sum);
        perfetto_charge(perfetto, 2 * sizeof(*sum));
    }
    scale_value(&mark, track->multiplier ? track->multiplier : 1, sum);
    mark.kind = MARK_PLOT;
    mark.site = perfetto_counter_site(perfetto, track);
    intake_add(perfetto->intake, perfetto_use_track(perfetto, track), &mark, (struct text){0});
}

static void add_extra_counts(struct perfetto *perfetto, struct sequence *sequence, int64_t time) {
    for (int doubles = 0; doubles < 2; doubles++) {
        const struct bytes *values = &perfetto->lists[EXTRA_VALUES + doubles],
                           *uuids = &perfetto->lists[EXTRA_TRACKS + doubles];
        uuids = uuids->length ? uuids : &sequence->counter_uuids[doubles];
        for (size_t i = 0; i < list_length(values); i++)
            if (i < list_length(uuids))
                add_count(perfetto, sequence, list_at(uuids, i),
                          (struct mark){time, .value = list_at(values, i),
                                        .flags = doubles ? PLOT_IS_DOUBLE : 0});
            else
                perfetto->intake->counts[SKIPPED_MALFORMED]++;
    }
}

static void add_instant(struct perfetto *perfetto, const struct sequence *sequence,
                        struct intake_track *track, struct track_event *event, struct mark mark) {
    if (text_is(event->site.category, "flow") &&
        perfetto->lists[FLOWS].length + perfetto->lists[LAST_FLOWS].length > 0) {
        event->site.category = (struct text){0};
        event->is_exported_step = true;
        return;
    }
    struct site_source site = event->site;
    mark.kind = MARK_MESSAGE;
    mark.flags = SEVERITY_INFO;
    if (event->log.number) {
        struct reader log = event->log.bytes;
        uint64_t priority = wire_find(log, LOG_PRIORITY).value;
        if (priority >= PRIORITY_VERBOSE)
            mark.flags = (uint8_t)MIN(priority - PRIORITY_VERBOSE, SEVERITY_FATAL);
        site.name =
            perfetto_interned_text(sequence, INTERNED_BODIES, wire_find(log, LOG_BODY_ID).value);
        set_location(&site, perfetto_interned(sequence, INTERNED_LOCATIONS,
                                              wire_find(log, LOG_LOCATION_ID).value));
    }
    intake_add_named(perfetto->intake, track, &mark, &site, &perfetto->details);
}

static uint64_t legacy_id(struct reader legacy, const struct intake_track *track) {
    struct wire_field local = wire_find(legacy, LEGACY_LOCAL_ID);
    if (local.number)
        return intake_hash((struct text){(const char *)&local.value, sizeof(local.value)},
                           track->process ? track->process->index : 0);
    return wire_find(legacy, LEGACY_ID).value | wire_find(legacy, LEGACY_GLOBAL_ID).value;
}

/* As in JSON, a duration of -1, or none, means that the slice is unfinished. */
static __int128 legacy_duration(struct reader legacy) {
    struct wire_field us = wire_find(legacy, LEGACY_DURATION_US);
    return us.number && us.value != UINT64_MAX ? (__int128)us.value * 1000 : MARK_ENDLESS;
}

/* An event of Chrome's older macros carries the phase that it would have in JSON. */
static void add_legacy(struct perfetto *perfetto, const struct sequence *sequence,
                       struct intake_track *track, struct track_event *event, struct mark mark) {
    struct intake *intake = perfetto->intake;
    struct reader legacy = event->legacy.bytes;
    uint64_t phase = wire_find(legacy, LEGACY_PHASE).value;
    if (event->site.name.length == 0)
        event->site.name = perfetto_interned_text(sequence, INTERNED_NAMES,
                                                  wire_find(legacy, LEGACY_NAME_ID).value);
    if (phase == 'B' || phase == 'E' || phase == 'X') {
        mark.kind = phase == 'B' ? MARK_BEGIN : phase == 'E' ? MARK_END : MARK_ZONE;
        __int128 duration = phase == 'X' ? legacy_duration(legacy) : 0;
        if (intake_set_time(intake, &mark, intake->epoch + mark.time, duration))
            intake_add_named(intake, track, &mark, &event->site, &perfetto->details);
    } else if (phase == 'b' || phase == 'S' || phase == 'e' || phase == 'F') {
        mark.kind = phase == 'b' || phase == 'S' ? MARK_SPAN_BEGIN : MARK_SPAN_END;
        mark.value =
            intake_hash(wire_text(wire_find(legacy, LEGACY_SCOPE)), perfetto->machine->id) ^
            intake_hash(event->site.category, legacy_id(legacy, track));
        intake_add_named(intake, track, &mark, &event->site, &perfetto->details);
    } else if (phase == 's' || phase == 't' || phase == 'f') {
        mark.kind = MARK_FLOW;
        mark.value = legacy_id(legacy, track);
        mark.flags = phase == 's' ? FLOW_START : phase == 't' ? FLOW_PASS : FLOW_FINISH;
        intake_add_flow(intake, track, mark, event->site);
    } else if (phase && phase <= CHAR_MAX && strchr("iIRnTp", (int)phase)) {
        add_instant(perfetto, sequence, track, event, mark);
    } else {
        intake->counts[SKIPPED_KINDS]++;
    }
}

static void add_link(struct perfetto *perfetto, struct intake_track *track,
                     const struct track_event *event, struct mark link, enum link_kind kind) {
    link.kind = MARK_FLOW_LINK;
    link.flags = kind;
    intake_add_flow(perfetto->intake, track, link, event->site);
}

static void add_links(struct perfetto *perfetto, struct intake_track *track,
                      const struct track_event *event, int64_t time) {
    /* profd's exports mark every finish, so a flow without one is unfinished. */
    enum link_kind usual = event->is_exported_step ? LINK_GOES_ON : LINK_FINISHES_IF_LAST;
    for (int list = FLOWS; list <= LAST_FLOWS; list++)
        for (size_t i = 0; i < list_length(&perfetto->lists[list]); i++)
            add_link(perfetto, track, event,
                     (struct mark){time, .value = list_at(&perfetto->lists[list], i)},
                     list == FLOWS ? usual : LINK_FINISHES);
    uint64_t direction = wire_find(event->legacy.bytes, LEGACY_DIRECTION).value;
    if (direction)
        add_link(perfetto, track, event,
                 (struct mark){time, .value = wire_find(event->legacy.bytes, LEGACY_BIND_ID).value},
                 direction == DIRECTION_IN ? LINK_FINISHES : LINK_GOES_ON);
}

/* An event without a track belongs to its sequence's thread, unless it overrides the pid or tid. */
static struct intake_track *event_track(struct perfetto *perfetto, const struct sequence *sequence,
                                        const struct track_event *event) {
    if (event->track_uuid)
        return perfetto_use_track(perfetto, perfetto_track(perfetto, event->track_uuid));
    struct wire_field pid = wire_find(event->legacy.bytes, LEGACY_PID),
                      tid = wire_find(event->legacy.bytes, LEGACY_TID);
    struct intake_process *process =
        pid.number ? perfetto_process(perfetto, (int64_t)pid.value) : sequence->process;
    /* A pid alone names no thread, and the empty name gets a made-up tid. */
    if (process && (pid.number || tid.number))
        return intake_thread(perfetto->intake, process,
                             tid.number ? (struct foreign_id){(int64_t)tid.value}
                                        : (struct foreign_id){.name = text_of("")});
    return sequence->thread ? sequence->thread
                            : perfetto_use_track(perfetto, perfetto_track(perfetto, 0));
}

static void add_on_track(struct perfetto *perfetto, const struct sequence *sequence,
                         struct track_event *event, int64_t time) {
    struct intake_track *track = event_track(perfetto, sequence, event);
    struct mark mark = {time, .kind = event->type == TYPE_BEGIN ? MARK_BEGIN : MARK_END};
    if (event->type == TYPE_BEGIN || event->type == TYPE_END)
        intake_add_named(perfetto->intake, track, &mark, &event->site, &perfetto->details);
    else if (event->type == TYPE_INSTANT)
        add_instant(perfetto, sequence, track, event, mark);
    else
        add_legacy(perfetto, sequence, track, event, mark);
    add_links(perfetto, track, event, time);
}

/* Older writers put the time in the event. */
static int64_t own_time(struct perfetto *perfetto, struct sequence *sequence,
                        struct wire_field field) {
    int64_t microseconds = (int64_t)field.value, time;
    if (field.number == FIELD_DELTA_US)
        microseconds = sequence->microseconds += microseconds;
    bool is_tied = perfetto_convert_time(perfetto, sequence, PERFETTO_MONOTONIC,
                                         (uint64_t)microseconds * 1000, &time);
    return is_tied ? time : microseconds * 1000;
}

void perfetto_add_event(struct perfetto *perfetto, struct sequence *sequence, struct reader message,
                        const int64_t *time) {
    details_reset(&perfetto->details);
    perfetto->categories.length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(perfetto->lists); i++)
        perfetto->lists[i].length = 0;
    struct track_event event = {.track_uuid = sequence->track_uuid,
                                .legacy.bytes = reader_of(NULL, 0)};
    for (struct wire_field field; wire_next(&message, &field);)
        take_field(perfetto, sequence, field, &event);
    event.site.category = text_of_bytes(&perfetto->categories);
    if (message.broken || (!time && !event.microseconds.number) ||
        (event.type == TYPE_COUNTER && !event.value.number)) {
        perfetto->intake->counts[SKIPPED_MALFORMED]++;
        return;
    }
    perfetto->clock_is_fixed = perfetto->machine->has_events = true;
    struct mark mark = {.value = event.value.value,
                        .flags = event.value.number == FIELD_DOUBLE ? PLOT_IS_DOUBLE : 0};
    __int128 ns =
        event.microseconds.number ? own_time(perfetto, sequence, event.microseconds) : *time;
    if (!intake_set_time(perfetto->intake, &mark, ns - perfetto->machine->ahead, 0))
        return;
    if (event.type == TYPE_COUNTER)
        add_count(perfetto, sequence, event.track_uuid, mark);
    else
        add_on_track(perfetto, sequence, &event, mark.time);
    add_extra_counts(perfetto, sequence, mark.time);
}
