#include "ring/record_decoder.h"

#include "base/map.h"
#include "proto/record.h"
#include "ring/zone_decoder.h"
#include "trace/crash.h"

#include <errno.h>

static_assert((int)ARENA_LOSS_KINDS == (int)LOSS_SAMPLES &&
                  (int)ARENA_LOST_LOCKS == (int)LOSS_LOCKS,
              "losses are passed on by number");
static_assert((int)RECORD_NOTE_WITHOUT_ZONE == (int)MISTAKE_NOTE_WITHOUT_ZONE, "so are mistakes");
static_assert((int)RECORD_CRASH_OVERFLOW == (int)CRASH_IS_OVERFLOW, "and so is an overflow");
static_assert((int)RECORD_BOOLEAN == (int)ATTRIBUTE_BOOLEAN &&
                  (int)RECORD_SPAN_VALUE == (int)SPAN_VALUE,
              "and the types of notes");

/* Fibers have no id from the kernel; theirs start above any that it gives. */
enum { FIRST_FIBER_TID = 1 << 24 };

struct record_decoder {
    struct ring_reader *ring_reader;
    struct ring_cursor *ring;
    struct track *track; /* the fiber's, else the thread's, else NULL */
    struct error *err;
};

struct record {
    unsigned type, flags;
    uint32_t id;
    uint64_t ticks, a, b;
    struct text text;
};

static void find_track(struct record_decoder *reading) {
    uint32_t id = reading->ring->fiber ? reading->ring->fiber : reading->ring->thread;
    reading->track = id ? builder_track(reading->ring_reader->builder, id) : NULL;
}

static int broken(const struct record_decoder *reading, const char *why) {
    return error_set(reading->err, -EINVAL, "%s", why);
}

static int broken_nesting(const struct record_decoder *reading) {
    if (track_zone_tracker(reading->track)->depth == TRACK_MAX_DEPTH)
        return error_set(reading->err, -EINVAL, "its zones nest deeper than %d", TRACK_MAX_DEPTH);
    return broken(reading, "a record refers to a zone that is not open");
}

static int add_event(const struct record_decoder *reading, const struct event *event) {
    if (!reading->track)
        return broken(reading, "a ring has events but no thread");
    return builder_add(reading->ring_reader->builder, reading->track, event)
               ? 0
               : broken_nesting(reading);
}

static int find_site(const struct record_decoder *reading, uint32_t id) {
    if (id == ARENA_SITE_INLINE && reading->ring->inline_site)
        return (int)reading->ring->inline_site;
    return site_map_find(&reading->ring_reader->sites, id, reading->err);
}

/* Converts a tick that the ring's thread read as it wrote the record. The builder silently clamps a
 * time that goes back, so this counts it as a clock step. It also counts the first time in a
 * segment that is an estimate. */
static int64_t time_of_record(const struct record_decoder *reading, uint64_t ticks) {
    struct ring_reader *ring_reader = reading->ring_reader;
    ticks &= RECORD_TIME_MASK;
    struct clock_segment segment =
        clock_segment_at(ring_reader->clock, (int)ring_reader->view->identity.clock, ticks);
    int64_t time = clock_segment_time(&segment, ticks), last_time = reading->ring->last_time;
    ring_reader->clock_steps += time < last_time || (segment.is_estimate && last_time < segment.ns);
    return reading->ring->last_time = time;
}

static void convert_steps(struct ring_reader *ring_reader, struct ring_cursor *ring,
                          const uint64_t *words, uint32_t count, struct zone_steps *steps) {
    uint32_t first = steps->count;
    struct step_context context = {
        ring_reader->sites.sites, ring_reader->sites.n_ids, ring->base_ticks, ring->last_ticks,
        clock_segment_at(ring_reader->clock, (int)ring_reader->view->identity.clock,
                         ring->last_ticks)};
    zone_decoder_convert(&context, words, count, steps);
    ring->last_ticks = context.last_ticks;
    if (steps->count == first)
        return;
    ring_reader->clock_steps += steps->times[first] < ring->last_time;
    ring->last_time = steps->times[steps->count - 1];
}

static int convert_one_step(const struct record_decoder *reading, uint64_t word, int64_t *time,
                            uint32_t *site) {
    struct ring_cursor *ring = reading->ring;
    bool begins = record_kind_of(word) == RECORD_BEGIN;
    uint64_t ticks = begins ? ring->base_ticks + (word >> 32) : record_value_of(word);
    ring->last_ticks = ticks;
    *time = time_of_record(reading, ticks);
    int found = begins ? find_site(reading, record_begin_site(word)) : 0;
    *site = (uint32_t)found;
    return found;
}

static bool is_step(uint64_t word) {
    return record_kind_of(word) == RECORD_BEGIN || record_kind_of(word) == RECORD_END;
}

/* Returns how many words it read. */
static int read_steps(const struct record_decoder *reading, const uint64_t *words, uint32_t count) {
    struct step_buffer buffer;
    struct zone_steps steps = steps_of(&buffer);
    if (!reading->track)
        return broken(reading, "a ring has zones but no thread");
    count = MIN(count, STEPS_AT_ONCE);
    int failure = 0;
    while (failure >= 0) {
        convert_steps(reading->ring_reader, reading->ring, words, count, &steps);
        uint32_t at = steps.count;
        if (at == count || !is_step(words[at]))
            break;
        failure = convert_one_step(reading, words[at], &steps.times[at], &steps.sites[at]);
        steps.count += failure >= 0;
    }
    if (!builder_add_steps(reading->ring_reader->builder, reading->track, &steps))
        return broken_nesting(reading);
    return failure < 0 ? failure : (int)steps.count;
}

/* For an EVENT_ABANDON or an EVENT_MOVED. */
static int leave_zone(const struct record_decoder *reading, const struct event *event) {
    if (reading->track)
        note_joiner_leave_zone(&reading->ring_reader->notes, track_zone_tracker(reading->track));
    return add_event(reading, event);
}

static int abandon_to(const struct record_decoder *reading, uint64_t depth, int64_t time,
                      uint8_t flags) {
    while (reading->track && track_zone_tracker(reading->track)->depth > depth)
        TRY(leave_zone(reading,
                       &(struct event){.time = time, .type = EVENT_ABANDON, .flags = flags}));
    return 0;
}

static int start_thread(struct record_decoder *reading, const struct record *record) {
    struct ring_cursor *ring = reading->ring;
    if (ring->thread || (uint32_t)record->a == 0 ||
        !builder_start_track(reading->ring_reader->builder, (uint32_t)record->a,
                             record->flags & 1 ? TRACK_EPILOGUE : TRACK_THREAD, (int32_t)record->b,
                             ring_reader_time(reading->ring_reader, record->ticks)))
        return broken(reading, "a thread started twice");
    ring->thread = (uint32_t)record->a;
    ring->tid = (uint32_t)record->b;
    find_track(reading);
    return 0;
}

static int end_thread(struct record_decoder *reading, int64_t time) {
    if (!reading->track || reading->ring->fiber)
        return broken(reading, "a thread ended that was not running");
    builder_end_track(reading->ring_reader->builder, reading->track, time);
    reading->ring->thread = 0;
    reading->track = NULL;
    return 0;
}

static int start_fiber(const struct record_decoder *reading, struct fiber_slot *slot,
                       const struct record *record, int64_t time) {
    uint32_t id = (uint32_t)record->a, own_tid = 0;
    slot->is_timeline = record->text.length == sizeof(own_tid);
    if (slot->is_timeline)
        memcpy(&own_tid, record->text.bytes, sizeof(own_tid));
    struct builder *builder = reading->ring_reader->builder;
    struct track *evicted = slot->track ? builder_track(builder, slot->track) : NULL;
    if (evicted)
        builder_end_track(builder, evicted, 0);
    if (id == 0 ||
        !builder_start_track(builder, id, slot->is_timeline ? TRACK_THREAD : TRACK_FIBER,
                             slot->is_timeline ? own_tid : FIRST_FIBER_TID + (int64_t)id, time))
        return broken(reading, "a fiber started twice");
    slot->name = 0;
    slot->track = id;
    return 0;
}

static int enter_fiber(struct record_decoder *reading, const struct record *record) {
    struct ring_cursor *ring = reading->ring;
    uint32_t id = (uint32_t)record->a, number = (uint32_t)record->b;
    if (!reading->track || ring->fiber || number >= ARENA_MAX_FIBERS)
        return broken(reading, "a fiber was entered where none can be");
    struct fiber_slot *slot = map_ensure(reading->ring_reader->fibers, number, sizeof(*slot));
    if (slot->next_turn != record->a >> 32 || slot->entered)
        return RECORD_DECODER_WAIT;
    int site;
    TRY(site = find_site(reading, record->id));
    int64_t time = time_of_record(reading, record->ticks);
    if (slot->track != id)
        TRY(start_fiber(reading, slot, record, time));
    if (!slot->name || (record->id != ARENA_SITE_NONE && slot->name != (uint32_t)site)) {
        slot->name = (uint32_t)site;
        builder_name_track_as_site(reading->ring_reader->builder, id, slot->name);
    }
    slot->next_turn++;
    slot->entered = MAX(time, 1);
    ring->fiber = id;
    ring->fiber_slot = number;
    find_track(reading);
    if (slot->is_timeline)
        return abandon_to(reading, record->b >> 32, 0, 0);
    /* The processor that last ran the fiber may have a counter that is ahead of this
     * processor's. */
    reading->ring_reader->clock_steps +=
        reading->track && time < track_zone_tracker(reading->track)->time;
    TRY(add_event(reading, &(struct event){.time = time,
                                           .type = EVENT_FIBER_ENTER,
                                           .site = (uint32_t)site,
                                           .a = ring->thread}));
    /* Close the zones that ended during an earlier entry of the fiber which found no room in its
     * ring. */
    return abandon_to(reading, record->b >> 32, time, 0);
}

static int leave_fiber(struct record_decoder *reading, int64_t time) {
    struct ring_cursor *ring = reading->ring;
    struct fiber_slot *slot =
        ring->fiber ? map_get(reading->ring_reader->fibers, ring->fiber_slot) : NULL;
    if (!slot)
        return broken(reading, "a fiber was left that was not entered");
    if (!slot->is_timeline)
        TRY(add_event(reading,
                      &(struct event){.time = time, .type = EVENT_FIBER_LEAVE, .a = ring->thread}));
    struct event hidden = {
        .time = time, .type = EVENT_HIDDEN, .a = (uint64_t)MAX(time - slot->entered, 0)};
    slot->entered = 0;
    ring->fiber = 0;
    find_track(reading);
    return slot->is_timeline || (reading->track && track_zone_tracker(reading->track)->depth == 0)
               ? 0
               : add_event(reading, &hidden);
}

/* For events that belong to the thread, whichever fiber or timeline it is in. */
static struct record_decoder on_its_thread(const struct record_decoder *reading) {
    struct record_decoder on_thread = *reading;
    uint32_t thread = reading->ring->thread;
    if (reading->ring->fiber)
        on_thread.track = thread ? builder_track(reading->ring_reader->builder, thread) : NULL;
    return on_thread;
}

static int add_losses(const struct record_decoder *reading, const struct record *record) {
    struct ring_reader *ring_reader = reading->ring_reader;
    uint64_t counts[ARENA_LOSS_KINDS];
    struct record_decoder on_thread = on_its_thread(reading);
    if (record->text.length != sizeof(counts))
        return broken(reading, "a loss record has the wrong length");
    memcpy(counts, record->text.bytes, sizeof(counts));
    int64_t first = ring_reader_time(ring_reader, record->a),
            last = ring_reader_time(ring_reader, record->b);
    for (int kind = 0; kind < ARENA_LOSS_KINDS; kind++) {
        reading->ring->lost[kind] += counts[kind];
        int64_t count = MIN((int64_t)counts[kind], RING_READER_MAX_LOSSES - ring_reader->losses);
        if (count <= 0)
            continue;
        ring_reader->losses += count;
        TRY(add_event(&on_thread, &(struct event){.time = last,
                                                  .type = EVENT_LOSS,
                                                  .flags = (uint8_t)kind,
                                                  .a = (uint64_t)count,
                                                  .b = (uint64_t)MAX(last - first, 0)}));
    }
    return 0;
}

/* The zone of a RECORD_LATE_END, if its own track still has it. */
static const struct open_zone *find_open_zone(const struct record_decoder *reading,
                                              const struct record *record, int64_t start) {
    const struct track *owner = builder_track(reading->ring_reader->builder, (uint32_t)record->b);
    const struct zone_tracker *zones = owner ? track_zone_tracker(owner) : NULL;
    uint64_t depth = (record->b >> 32) + 1;
    return zones && depth <= zones->depth && zones->zones[depth].start == start
               ? &zones->zones[depth]
               : NULL;
}

/* Whether the ring that holds the zone of a RECORD_LATE_END may have notes for it still unread. */
static bool owner_is_behind(const struct record_decoder *reading, const struct record *record) {
    const struct ring_reader *ring_reader = reading->ring_reader;
    uint32_t owner = (uint32_t)record->b;
    int64_t time = ring_reader_time(ring_reader, record->ticks);
    ARRAY_FOR_EACH(const struct ring_cursor, ring, ring_reader->rings)
        if (ring != reading->ring && ring->position < ring->goal && ring->last_time < time &&
            (ring->thread == owner || !ring->thread || ring->fiber == owner))
            return true;
    return false;
}

static int add_lost_notes(const struct record_decoder *reading, int64_t time, int64_t count) {
    count = MIN(count, RING_READER_MAX_LOSSES - reading->ring_reader->losses);
    reading->ring_reader->losses += count;
    return count ? add_event(reading,
                             &(struct event){time, EVENT_LOSS, LOSS_OTHER, .a = (uint64_t)count})
                 : 0;
}

static int add_late_end(const struct record_decoder *reading, const struct record *record,
                        struct event *event) {
    struct ring_reader *ring_reader = reading->ring_reader;
    int64_t start = record->flags & RECORD_LATE_START_IN_NS
                        ? (int64_t)MIN(record->a, (uint64_t)TRACE_MAX_TIME)
                        : ring_reader_time(ring_reader, record->a);
    bool still_open = record->flags & RECORD_LATE_STILL_OPEN;
    event->flags = still_open                            ? LATE_WHILE_OPEN
                   : record->flags & RECORD_LATE_ALLOWED ? LATE_ALLOWED
                                                         : LATE_AFTER_ABANDON;
    event->a = (uint64_t)MAX(event->time - start, 0);
    event->b = still_open ? 0 : (uint64_t)MAX(ring_reader_time(ring_reader, record->b) - start, 0);
    struct moved_zone moved = {(uint32_t)record->b, (uint32_t)(record->b >> 32), event->site,
                               event->time, false};
    if (still_open && ring_reader->moved->len < ARENA_MAX_DEPTH)
        g_array_append_val(ring_reader->moved, moved);
    if (!note_joiner_end_late(&ring_reader->notes, event, start,
                              still_open ? find_open_zone(reading, record, start) : NULL))
        TRY(add_lost_notes(reading, event->time, 1));
    return add_event(reading, event);
}

/* Returns how many sites the record's text has, or -errno. */
static int read_stack_sites(const struct record_decoder *reading, const struct record *record,
                            uint32_t sites[RECORD_STACK_FRAMES]) {
    size_t count = MIN(record->text.length / sizeof(*sites), (size_t)RECORD_STACK_FRAMES);
    memcpy(sites, record->text.bytes, count * sizeof(*sites));
    for (size_t i = 0; i < count; i++) {
        int site;
        TRY(site = find_site(reading, sites[i]));
        sites[i] = (uint32_t)site;
    }
    return (int)count;
}

/* Past the quota of names a stack is left out, and readers show it as unknown. */
static int add_stack(const struct record_decoder *reading, const struct record *record) {
    static_assert((int)RECORD_STACK_FRAMES < (int)STACK_MAX_SITES, "a stack must fit");
    struct name_share *share = &reading->ring_reader->sites.share;
    if (name_share_room(share) == ROOM_FOR_NOTHING)
        return 0;
    uint32_t sites[RECORD_STACK_FRAMES];
    int count;
    TRY(count = read_stack_sites(reading, record, sites));
    name_share_charge(share,
                      (int64_t)stack_writer_add(builder_stacks(reading->ring_reader->builder),
                                                record->a & RECORD_STACK_MASK, sites,
                                                (uint32_t)count, record->flags & 1));
    return 0;
}

static int add_zone_stack(const struct record_decoder *reading, const struct record *record,
                          struct event event) {
    uint32_t words[RECORD_STACK_FRAMES] = {ZONE_STACK_IS_NUMBER | (record->a & RECORD_STACK_MASK)};
    int count = 1;
    if (!record->a)
        TRY(count = read_stack_sites(reading, record, words));
    event.a = 0;
    event.text = (const char *)words;
    event.text_length = (uint32_t)((size_t)count * sizeof(*words));
    return add_event(reading, &event);
}

/* Moves the stack's number out of `b`, for the types of record that have it there. */
static void take_stack(const struct record *record, struct event *event) {
    if (record->type == RECORD_ALLOC_WITH_STACK || record->type == RECORD_FREE ||
        record->type == RECORD_LOCK || record->type == RECORD_MESSAGE ||
        record->type == RECORD_CRASH) {
        event->stack = record->b & RECORD_STACK_MASK;
        event->b = record->b >> RECORD_STACK_BITS;
    }
}

/* A time that the caller gave is used as it is, unless it is before the track's last event. */
static int add_at_given_time(const struct record_decoder *reading, struct event *event,
                             uint64_t ns) {
    event->time = (int64_t)MIN(ns, (uint64_t)TRACE_MAX_TIME);
    const struct zone_tracker *zone_tracker =
        reading->track ? track_zone_tracker(reading->track) : NULL;
    if (zone_tracker && event->time < zone_tracker->time)
        builder_count_mistake(reading->ring_reader->builder,
                              event->site ? event->site
                                          : zone_tracker->zones[zone_tracker->depth].site,
                              MISTAKE_TIME_BACKWARDS);
    struct ring_cursor *ring = reading->ring;
    if (!ring->fiber)
        ring->last_time = MAX(ring->last_time, event->time - RING_READER_CLOCK_SLACK_NS);
    return add_event(reading, event);
}

static int add_note(const struct record_decoder *reading, struct event event) {
    /* No type of the store, or of most readers, holds such a number exactly. */
    char digits[24];
    if (event.flags == RECORD_UNSIGNED && event.a > INT64_MAX) {
        event.text_length =
            (uint32_t)g_snprintf(digits, sizeof(digits), "%" G_GUINT64_FORMAT, event.a);
        event.text = digits;
        event.flags = ATTRIBUTE_STRING;
        event.a = 0;
    } else if (event.flags == RECORD_UNSIGNED) {
        event.flags = ATTRIBUTE_INTEGER;
    }
    if (event.type == EVENT_ZONE_ATTRIBUTE)
        return add_event(reading, &event);
    g_autofree char *mended G_GNUC_UNUSED =
        builder_mend_text(reading->ring_reader->builder, &event);
    note_joiner_add_note(&reading->ring_reader->notes, &event);
    struct record_decoder on_thread = on_its_thread(reading);
    return add_event(&on_thread, &event);
}

static int add_span_end(const struct record_decoder *reading, const struct record *record,
                        struct event event) {
    struct ring_reader *ring_reader = reading->ring_reader;
    event.b = (uint64_t)MAX(event.time - ring_reader_time(ring_reader, record->b), 0);
    TRY(add_lost_notes(reading, event.time,
                       note_joiner_missing_at_end(&ring_reader->notes, record->a)));
    note_joiner_end_span(&ring_reader->notes, &event);
    return add_event(reading, &event);
}

static int add_sited_event(const struct record_decoder *reading, const struct record *record,
                           enum event_type type) {
    int site;
    TRY(site = find_site(reading, record->id));
    /* A zone's notes have no time of their own, and take the time of the
     * track's last event. */
    bool is_written_late = record->type == RECORD_MISTAKE || record->type == RECORD_LATE_END ||
                           record->type == RECORD_SPAN_NOTE;
    struct event event = {.time = !record->ticks ? 0
                                  : is_written_late
                                      ? ring_reader_time(reading->ring_reader, record->ticks)
                                      : time_of_record(reading, record->ticks),
                          .type = (uint8_t)type,
                          .flags = (uint8_t)record->flags,
                          .site = (uint32_t)site,
                          .a = record->a,
                          .b = record->b,
                          .text = record->text.bytes,
                          .text_length = (uint32_t)record->text.length};
    if (record->type == RECORD_BEGIN_AT)
        return add_at_given_time(reading, &event, record->a);
    if (record->type == RECORD_LATE_END)
        return add_late_end(reading, record, &event);
    if (record->type == RECORD_ZONE_STACK)
        return add_zone_stack(reading, record, event);
    if (record->type == RECORD_ZONE_ATTRIBUTE || record->type == RECORD_SPAN_NOTE)
        return add_note(reading, event);
    if (record->type == RECORD_SPAN_END)
        return add_span_end(reading, record, event);
    take_stack(record, &event);
    return add_event(reading, &event);
}

static int add_tracing(const struct record_decoder *reading, const struct record *record) {
    uint32_t known_sites = builder_site_count(reading->ring_reader->builder);
    int site;
    TRY(site = find_site(reading, record->id));
    /* Equal sites of the program are one site here, and another of them may have had zones. */
    bool was_never_on = record->flags == RECORD_NEVER_ON && (uint32_t)site > known_sites;
    int64_t time = was_never_on ? 0 : ring_reader_time(reading->ring_reader, record->ticks);
    builder_change_tracing(reading->ring_reader->builder, (uint32_t)site,
                           record->flags == RECORD_SWITCHED_ON ? TRACING_RESUMED
                           : record->flags == RECORD_DROPPED   ? TRACING_DROPPED
                                                               : TRACING_SWITCHED_OFF,
                           time);
    return 0;
}

static bool waits_for_notes(const struct record_decoder *reading, const struct record *record) {
    const struct note_joiner *notes = &reading->ring_reader->notes;
    if (reading->ring->stops_waiting)
        return reading->ring->stops_waiting = false;
    if (record->type == RECORD_LATE_END)
        return record->flags & RECORD_LATE_STILL_OPEN && owner_is_behind(reading, record);
    return record->type == RECORD_SPAN_NOTE
               ? note_joiner_missing_at_note(notes, record->b)
               : record->type == RECORD_SPAN_END && note_joiner_missing_at_end(notes, record->a);
}

static int read_event(struct record_decoder *reading, const struct record *record) {
    if (waits_for_notes(reading, record))
        return RECORD_DECODER_WAIT;
    int site;
    /* With no default, the compiler finds a type that has no case. */
    switch ((enum record_type)record->type) {
    case RECORD_THREAD_START:
        return start_thread(reading, record);
    case RECORD_THREAD_NAME:
        builder_name_track(reading->ring_reader->builder, (uint32_t)record->a, record->text,
                           record->flags & 1);
        return 0;
    case RECORD_RUN_NAME:
        builder_name_run(reading->ring_reader->builder, record->text);
        return 0;
    case RECORD_SITE:
        TRY(site = site_map_add_entry(&reading->ring_reader->sites, record->text.bytes,
                                      record->text.length, reading->err));
        reading->ring->inline_site = (uint32_t)site;
        return 0;
    case RECORD_TRACING:
        return add_tracing(reading, record);
    case RECORD_LOSS:
        return add_losses(reading, record);
    case RECORD_DEPTH:
        return abandon_to(reading, record->a, ring_reader_time(reading->ring_reader, record->ticks),
                          record->flags & 1 ? LATE_ALLOWED : 0);
    case RECORD_FIBER_ENTER:
        return enter_fiber(reading, record);
    case RECORD_BEGIN_AT:
        return add_sited_event(reading, record, EVENT_BEGIN);
    case RECORD_STACK:
        return add_stack(reading, record);
    case RECORD_ALLOC_WITH_STACK:
        return add_sited_event(reading, record, EVENT_ALLOC);
    case RECORD_CRASH:
        if (!reading->ring_reader->crash_signal)
            reading->ring_reader->crash_signal = (int)record->flags;
        return add_sited_event(reading, record, EVENT_CRASH);
#define SAME(name)                                                                                 \
    case RECORD_##name:                                                                            \
        return add_sited_event(reading, record, EVENT_##name)
        SAME(MISTAKE);
        SAME(ZONE_TEXT);
        SAME(ZONE_VALUE);
        SAME(ZONE_COLOR);
        SAME(ZONE_STACK);
        SAME(ZONE_NAME);
        SAME(ZONE_ATTRIBUTE);
        SAME(SPAN_NOTE);
        SAME(SPAN_BEGIN);
        SAME(SPAN_END);
        SAME(LATE_END);
        SAME(FLOW);
        SAME(FRAME);
        SAME(PLOT);
        SAME(MESSAGE);
        SAME(ALLOC);
        SAME(FREE);
        SAME(LOCK);
        SAME(PAUSE);
        SAME(RESUME);
        SAME(RESET);
#undef SAME
    case RECORD_TYPES:
        break;
    }
    /* A later client may write types that this daemon does not know. */
    return add_event(reading, &(struct event){.type = EVENT_LOSS, .flags = LOSS_OTHER, .a = 1});
}

static int read_word(struct record_decoder *reading, uint64_t word) {
    uint64_t value = record_value_of(word);
    int64_t time = value ? ring_reader_time(reading->ring_reader, value) : 0;
    switch (record_kind_of(word)) {
    case RECORD_BASE:
        reading->ring->base_ticks = value;
        return 0;
    case RECORD_END_AT:
        return add_at_given_time(reading, &(struct event){.type = EVENT_END}, value);
    case RECORD_ABANDON:
        return leave_zone(reading, &(struct event){.time = time, .type = EVENT_ABANDON});
    case RECORD_MOVED:
        return leave_zone(reading, &(struct event){.time = time, .type = EVENT_MOVED});
    case RECORD_FIBER_LEAVE:
        return leave_fiber(reading, time);
    case RECORD_THREAD_END:
        return end_thread(reading, time);
    default:
        return error_set(reading->err, -EINVAL, "a record has the unknown kind %u",
                         record_kind_of(word));
    }
}

static int follow_link(const struct record_decoder *reading, uint64_t word) {
    struct ring_cursor *ring = reading->ring;
    uint64_t next = (ring->position / ARENA_BLOCK_BYTES + 1) * ARENA_BLOCK_BYTES;
    if (next > ring->goal ||
        record_value_of(word) >= reading->ring_reader->view->identity.block_capacity)
        return broken(reading, "a ring is linked to a block that is not there");
    ring->position = next;
    ring->block = (uint32_t)record_value_of(word);
    return RECORD_DECODER_READ;
}

int record_decoder_read(struct ring_reader *ring_reader, struct ring_cursor *ring,
                        const uint64_t *words, size_t count, struct error *err) {
    struct record_decoder reading = {.ring_reader = ring_reader, .ring = ring, .err = err};
    find_track(&reading);
    for (size_t at = 0, length; at < count; at += length, ring->position += length * 8) {
        uint64_t word = words[at];
        length = 1;
        if (is_step(word)) {
            int steps;
            TRY(steps = read_steps(&reading, words + at, (uint32_t)(count - at)));
            length = (size_t)steps;
        } else if (record_kind_of(word) == RECORD_LINK) {
            return follow_link(&reading, word);
        } else if (record_kind_of(word) == RECORD_EVENT) {
            size_t text_bytes = record_event_text_bytes(word);
            length = RECORD_EVENT_WORDS + (text_bytes + 7) / 8;
            if (length > count - at)
                return broken(&reading, "a record is longer than what was published");
            struct record record = {record_event_type(word),
                                    record_event_flags(word),
                                    record_event_site(word),
                                    words[at + 1],
                                    words[at + 2],
                                    words[at + 3],
                                    {(const char *)(words + at + RECORD_EVENT_WORDS), text_bytes}};
            int outcome = read_event(&reading, &record);
            if (outcome != RECORD_DECODER_READ)
                return outcome;
        } else {
            TRY(read_word(&reading, word));
        }
    }
    return ring->position % ARENA_BLOCK_BYTES ? RECORD_DECODER_READ
                                              : broken(&reading, "a block ends without a link");
}
