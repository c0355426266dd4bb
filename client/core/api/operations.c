#include "client/core/api/operations.h"

#include "client/core/api/calibration.h"
#include "client/core/api/new_stack.h"
#include "client/core/connect/functions.h"
#include "client/core/process/names.h"
#include "client/core/process/recent_names.h"
#include "client/core/ring/call_zones.h"
#include "client/core/ring/fiber.h"
#include "client/core/ring/pending_spans.h"
#include "client/core/ring/thread.h"
#include "client/core/ring/untraced.h"
#include "client/core/ring/zone_stack.h"

#include <string.h>

struct named_site {
    uint32_t id;
    /* For records that are written later, when the ring's inline site has been replaced. */
    uint32_t lasting_id;
    bool switched_off, lacks_room;
};

static int loss_kind_of_type(enum record_type type) {
    switch (type) {
    case RECORD_FRAME:
        return ARENA_LOST_FRAMES;
    case RECORD_PLOT:
        return ARENA_LOST_PLOTS;
    case RECORD_MESSAGE:
        return ARENA_LOST_MESSAGES;
    case RECORD_ALLOC:
    case RECORD_ALLOC_WITH_STACK:
    case RECORD_FREE:
        return ARENA_LOST_MEMORY;
    case RECORD_LOCK:
        return ARENA_LOST_LOCKS;
    case RECORD_FLOW:
        return ARENA_LOST_FLOWS;
    default:
        return ARENA_LOST_OTHER;
    }
}

int operation_loss_kind(const struct request *request) {
    switch (request->operation) {
    case REQUEST_BEGIN:
    case REQUEST_BEGIN_AT:
    case REQUEST_PUSH:
    case REQUEST_FUNCTION_ENTER:
    case REQUEST_FUNCTION_BEGIN:
    case REQUEST_CALL_BEGIN:
    case REQUEST_SPAN_BEGIN:
        return ARENA_LOST_ZONES;
    case REQUEST_EVENT:
    case REQUEST_NOTE:
    case REQUEST_ATTRIBUTE:
    case REQUEST_RENAME:
    case REQUEST_FIBER_ENTER:
    case REQUEST_SPAN_END:
        return loss_kind_of_type(request->type);
    default:
        return -1;
    }
}

static void report(struct ring *ring, enum record_mistake mistake, uint32_t site) {
    if (thread_catch_up(ring))
        ring_write_event(ring, &(struct ring_event){.type = RECORD_MISTAKE,
                                                    .flags = mistake,
                                                    .site = site,
                                                    .ticks = process_ticks(ring->process)});
}

/* Not inlined, so that the buffer takes room on a small signal stack only when it is needed. */
static __attribute__((noinline)) bool write_inline_site(struct ring *ring,
                                                        const struct site_draft *draft) {
    char entry[ARENA_SITE_MAX_BYTES];
    size_t bytes = site_draft_write(draft, entry);
    return ring_write_event(
        ring, &(struct ring_event){.type = RECORD_SITE, .text = entry, .text_bytes = bytes});
}

static struct named_site site_from_state(struct ring *ring, uint64_t state) {
    uint32_t id = state & SITE_STATE_ID_MASK;
    return (struct named_site){id, id, state & SITE_STATE_OFF, !thread_catch_up(ring)};
}

static struct named_site name_draft(struct ring *ring, const struct site_draft *draft,
                                    uint64_t state) {
    struct named_site named = site_from_state(ring, state);
    if (!state) {
        named.id = ARENA_SITE_INLINE;
        named.switched_off = names_draft_is_off(ring->process, draft);
        named.lacks_room = named.lacks_room || !write_inline_site(ring, draft);
    }
    if (draft->cut && !named.lacks_room)
        report(ring, RECORD_TEXT_CUT, named.id);
    return named;
}

static struct named_site name_site(struct ring *ring, const struct request *request) {
    struct process *process = ring->process;
    if (!request->site && !request->name)
        return site_from_state(ring, ARENA_SITE_NONE);
    uint64_t state = request->name ? 0 : names_find_site(process, request->site);
    if (state)
        return site_from_state(ring, state);

    struct site_draft draft;
    site_draft_from(&draft, request->site, request->name, request->name_length);
    state = request->name ? names_find_content(process, &draft) : 0;
    if (state)
        recent_names_remember(process, request->site, request->name, request->name_length, state);
    struct named_site named = name_draft(ring, &draft, state);
    if (!named.lasting_id && request->site)
        named.lasting_id = names_find_site(process, request->site) & SITE_STATE_ID_MASK;
    return named;
}

static struct named_site name_zone(struct ring *ring, const struct request *request) {
    struct named_site site = name_site(ring, request);
    untraced_note_rule(ring, site.id, site.switched_off);
    return site;
}

/* A @slot of NULL stands for a function that found no room in a table. */
static struct named_site name_function(struct ring *ring, const struct address_slot *slot) {
    uint64_t state = slot ? atomic_load(&slot->state) : SITE_STATE_OFF;
    if (!slot)
        ring_count_loss(ring, ARENA_LOST_ZONES);
    else if (!state_is_dropped(state))
        untraced_note_rule(ring, state & SITE_STATE_ID_MASK, state & SITE_STATE_OFF);
    return site_from_state(ring, state);
}

static void open_zone(struct ring *ring, struct named_site site, struct zone_opening opening) {
    /* Any wait for room comes before the clock is read, so it is not charged to this zone. */
    opening.lacks_room =
        site.lacks_room || (!site.switched_off && !ring_make_room(ring, RECORD_EVENT_WORDS + 1));
    if (!opening.start_in_ns)
        opening.start = process_ticks(ring->process);
    opening.site = site.id;
    opening.lasting_site = site.lasting_id;
    opening.switched_off = site.switched_off;
    zone_stack_open(ring, &opening);
}

static profd_zone begin_zone(struct ring *ring, struct named_site site,
                             const struct request *request) {
    if (site.switched_off)
        return 0;
    profd_zone handle = ++ring->stack->last_handle;
    open_zone(ring, site,
              (struct zone_opening){.key = handle,
                                    .start = process_host_ns(ring->process, request->a),
                                    .start_in_ns = request->operation == REQUEST_BEGIN_AT,
                                    .stack_pointer = UINTPTR_MAX});
    return handle;
}

static void write_or_count(struct ring *ring, const struct ring_event *event, bool lacks_room) {
    if (lacks_room || !ring_write_event(ring, event))
        ring_count_loss(ring, loss_kind_of_type(event->type));
}

static void end_elsewhere(struct ring *ring, profd_zone zone, uint64_t ticks) {
    struct ring_event event = {.type = RECORD_LATE_END, .ticks = ticks};
    if (!zone_stack_end_elsewhere(ring->process, zone, &event))
        report(ring, RECORD_SURPLUS_END, LOAD(&ring->stack->top)->site);
    else if (event.site != PENDING_UNWRITTEN)
        write_or_count(ring, &event, !thread_catch_up(ring));
}

static void end_zone(struct ring *ring, const struct request *request, uint64_t ticks) {
    struct open_zone *zone = zone_stack_find(ring->stack, request->a);
    uint64_t given = process_host_ns(ring->process, request->b);
    if (zone && request->flags)
        zone_stack_close_alone(ring, zone, ticks);
    else if (zone && request->operation == REQUEST_END_AT)
        zone_stack_close(ring, zone, RECORD_END_AT,
                         given < RECORD_TIME_MASK ? given : RECORD_TIME_MASK);
    else if (zone)
        zone_stack_close(ring, zone, RECORD_END, ticks);
    else if (handle_is_ours(ring->process, request->a))
        end_elsewhere(ring, request->a, ticks);
}

static void pop_zone(struct ring *ring, bool surplus, uint64_t ticks) {
    struct open_zone *zone = surplus ? NULL : zone_stack_find(ring->stack, KEY_PUSHED);
    if (zone)
        zone_stack_close(ring, zone, RECORD_END, ticks);
    else if (surplus)
        report(ring, RECORD_SURPLUS_END, LOAD(&ring->stack->top)->site);
}

static profd_zone begin_function(struct ring *ring, const struct request *request) {
    struct address_slot *slot = functions_find(ring->process, (profd_function *)request->text);
    if (slot && state_is_dropped(LOAD(&slot->state)))
        return PROFD_FUNCTION_DROPPED;
    return begin_zone(ring, name_function(ring, slot), request);
}

static int begin_call(struct ring *ring, const struct request *request) {
    profd_function *function = (profd_function *)request->text;
    uintptr_t address = (uintptr_t)function->address;
    struct address_slot *slot = functions_find(ring->process, function);
    if (slot && state_is_dropped(LOAD(&slot->state)))
        return PROFD_CALL_DROPPED;
    struct named_site site = name_function(ring, slot);
    if (site.switched_off)
        return PROFD_CALL_SKIPPED;
    bool is_above_caller = call_zones_make_way(ring, address, request->b, request->flags);
    open_zone(
        ring, site,
        (struct zone_opening){.key = address, .stack_pointer = call_stack_pointer(request->b)});
    if (is_above_caller)
        atomic_fetch_or(&LOAD(&ring->stack->top)->flags, ZONE_ABOVE_CALLER);
    return PROFD_CALL_BEGUN;
}

static void enter_function(struct ring *ring, const struct request *request) {
    ring_set_entering(ring, request->a);
    struct address_slot *slot = functions_find_address(ring->process, request->a);
    struct named_site site = name_function(ring, slot);
    if (slot && site.switched_off)
        untraced_note_skip(ring, slot, request->a);
    else
        ring->slow_enters++;
    if (!slot || !state_is_silent(LOAD(&slot->state)))
        open_zone(ring, site,
                  (struct zone_opening){.key = request->a, .stack_pointer = request->b});
}

/* The stack pointer of the innermost function zone at or around @zone. */
static uintptr_t stack_pointer_at(const struct zone_stack *stack, const struct open_zone *zone) {
    while (zone > stack->zones && zone->stack_pointer == UINTPTR_MAX)
        zone--;
    return zone->stack_pointer;
}

/* After longjmp() out of a recursive function, only the stack pointer tells which of its calls is
 * returning. A function that was entered before recording began has no zone; that is not a
 * mistake. */
static void exit_function(struct ring *ring, const struct request *request, uint64_t ticks) {
    struct zone_stack *stack = ring->stack;
    if ((LOAD(&LOAD(&stack->top)->key) & ~KEY_UNWRITTEN) != request->a) {
        struct address_slot *slot = functions_find_address(ring->process, request->a);
        if (slot && state_is_silent(LOAD(&slot->state))) {
            untraced_note_skip(ring, slot, request->a);
            return;
        }
    }
    struct open_zone *innermost = zone_stack_find(stack, request->a);
    for (struct open_zone *zone = innermost; zone && zone > stack->zones; zone--) {
        if ((LOAD(&zone->key) & ~KEY_UNWRITTEN) == request->a &&
            stack_pointer_at(stack, zone - request->flags) >= request->b) {
            innermost = zone;
            break;
        }
    }
    if (innermost)
        zone_stack_close(ring, innermost, RECORD_END, ticks);
}

static void attach_text(struct ring *ring, struct ring_event *event,
                        const struct request *request) {
    size_t length = request->text_length;
    if (!request->text) {
        report(ring, RECORD_NULL_TEXT, event->site);
        return;
    }
    if (length == PROFD_TO_NUL)
        length = strnlen(request->text, RECORD_TEXT_BYTES + 1);
    if (length > RECORD_TEXT_BYTES)
        report(ring, RECORD_TEXT_CUT, event->site);
    event->text = request->text;
    event->text_bytes = length > RECORD_TEXT_BYTES ? RECORD_TEXT_BYTES : length;
}

static struct open_zone *find_zone_to_note(struct ring *ring, profd_zone handle) {
    struct open_zone *zone = zone_stack_find(ring->stack, handle);
    if (!zone && handle_is_ours(ring->process, handle))
        report(ring, RECORD_NOTE_WITHOUT_ZONE, LOAD(&ring->stack->top)->site);
    return zone;
}

static void rename_zone(struct ring *ring, const struct request *request) {
    struct open_zone *zone = find_zone_to_note(ring, request->b);
    if (!zone)
        return;
    struct site_draft draft;
    site_draft_from_entry(&draft, ring->process, zone->site);
    site_draft_set(&draft, SITE_NAME, request->name, request->name_length);
    struct named_site site = name_draft(ring, &draft, names_find_content(ring->process, &draft));
    if (site.lasting_id)
        zone->site = site.lasting_id;
    struct ring_event event = {.type = RECORD_ZONE_NAME,
                               .site = site.id,
                               .b = zone_stack_written_below(ring->stack, zone)};
    if (!(LOAD(&zone->key) & KEY_UNWRITTEN))
        write_or_count(ring, &event, site.lacks_room);
}

/* A zone that was dropped may yet be written, so the notes that it misses count as lost. */
static void note_zone(struct ring *ring, const struct open_zone *zone, struct ring_event *event,
                      bool lacks_room) {
    event->b = zone_stack_written_below(ring->stack, zone);
    if (!(LOAD(&zone->key) & KEY_UNWRITTEN))
        write_or_count(ring, event, lacks_room);
    else if (LOAD(&zone->flags) & ZONE_DROPPED)
        ring_count_loss(ring, ARENA_LOST_OTHER);
}

/* The note is counted only once it has room, since the daemon waits for each one that was. */
static void note_span(struct ring *ring, profd_span span, struct ring_event *event,
                      bool lacks_room) {
    event->type = RECORD_SPAN_NOTE;
    if (lacks_room || !ring_make_room(ring, ring_event_words(event) + 1))
        ring_count_loss(ring, ARENA_LOST_OTHER);
    else if (pending_spans_note(ring->process, span, event))
        ring_write_event(ring, event);
    else
        report(ring, RECORD_NOTE_WITHOUT_ZONE, LOAD(&ring->stack->top)->site);
}

static void add_note(struct ring *ring, const struct request *request) {
    bool lacks_room = !thread_catch_up(ring), is_text = request->type == RECORD_ZONE_TEXT;
    bool is_of_span = handle_is_our_span(ring->process, request->b) &&
                      (is_text || request->type == RECORD_ZONE_VALUE);
    struct open_zone *zone = is_of_span ? NULL : find_zone_to_note(ring, request->b);
    if (!zone && !is_of_span)
        return;
    struct ring_event event = {
        .type = request->type, .site = zone ? zone->site : ARENA_SITE_NONE, .a = request->a};
    if (is_text)
        attach_text(ring, &event, request);
    /* A follower from an earlier release passes the addresses themselves. */
    if (request->type == RECORD_ZONE_STACK && request->text)
        event.a = new_stack_write(ring, request);
    if (zone) {
        note_zone(ring, zone, &event, lacks_room);
        return;
    }
    event.flags = is_text ? RECORD_SPAN_TEXT : RECORD_SPAN_VALUE;
    note_span(ring, request->b, &event, lacks_room);
}

static void add_attribute(struct ring *ring, const struct request *request) {
    struct named_site key = name_site(ring, request);
    struct ring_event event = {
        .type = RECORD_ZONE_ATTRIBUTE, .flags = request->flags, .site = key.id, .a = request->a};
    if (request->flags == RECORD_STRING) {
        attach_text(ring, &event, request);
        if (!request->text)
            return;
    }
    struct open_zone *zone;
    if (handle_is_our_span(ring->process, request->b))
        note_span(ring, request->b, &event, key.lacks_room);
    else if ((zone = find_zone_to_note(ring, request->b)))
        note_zone(ring, zone, &event, key.lacks_room);
}

static profd_span begin_span(struct ring *ring, const struct request *request) {
    struct process *process = ring->process;
    struct named_site site = name_zone(ring, request);
    if (site.switched_off)
        return 0;
    profd_span span = handle_new_span(process);
    bool has_room = !site.lacks_room && ring_make_room(ring, RECORD_EVENT_WORDS + 1);
    struct pending_span pending = {.site = site.lasting_id, .start = process_ticks(process)};
    if (!has_room || !pending_spans_add(ring, span, &pending)) {
        ring_count_loss(ring, ARENA_LOST_ZONES);
        return 0;
    }
    ring_write_event(ring, &(struct ring_event){.type = RECORD_SPAN_BEGIN,
                                                .site = pending.site,
                                                .ticks = pending.start,
                                                .a = handle_serial(span)});
    return span;
}

static void end_span(struct ring *ring, profd_span span, uint64_t ticks) {
    struct pending_span pending;
    if (!handle_is_ours(ring->process, span))
        return;
    if (handle_stack(span) != HANDLE_SPAN_STACK ||
        !pending_spans_take(ring->process, span, &pending)) {
        report(ring, RECORD_SURPLUS_END, LOAD(&ring->stack->top)->site);
        return;
    }
    struct ring_event event = {.type = RECORD_SPAN_END,
                               .site = pending.site,
                               .ticks = ticks,
                               .a = pending_span_id(span, pending.n_notes),
                               .b = pending.start};
    write_or_count(ring, &event, !thread_catch_up(ring));
}

static struct named_site name_event(struct ring *ring, const struct request *request) {
    const struct address_slot *slot =
        request_is_by_symbol(request)
            ? modules_find_slot(ring->process, request->a, ARENA_SITE_VARIABLE, 0)
            : NULL;
    return slot ? site_from_state(ring, atomic_load(&slot->state)) : name_site(ring, request);
}

static void write_event(struct ring *ring, const struct request *request) {
    struct named_site site = name_event(ring, request);
    /* Memory and lock events cannot be switched off: an unrecorded free or release would look like
     * a leak or a held lock. */
    bool switchable = request->type == RECORD_PLOT || request->type == RECORD_MESSAGE ||
                      request->type == RECORD_FLOW || request->type == RECORD_FRAME;
    if (site.switched_off && switchable)
        return;
    struct ring_event event = {.type = request->type,
                               .flags = request->flags,
                               .site = site.id,
                               .a = request->a,
                               .b = request->b};
    if (request->type == RECORD_MESSAGE || request->type == RECORD_RUN_NAME)
        attach_text(ring, &event, request);
    event.ticks = process_ticks_ordered(ring->process);
    write_or_count(ring, &event, site.lacks_room);
}

static void enter_fiber(struct ring *ring, uint64_t id, bool is_timeline, uint32_t site) {
    enum fiber_outcome outcome =
        fiber_enter(ring, id, is_timeline, site, process_ticks(ring->process));
    if (outcome == FIBER_ENTERED)
        thread_catch_up(ring);
    else
        report(ring, outcome == FIBER_TABLE_FULL ? RECORD_TOO_MANY_FIBERS : RECORD_FIBER_BUSY,
               site);
}

static void leave_fiber(struct ring *ring, const struct request *request) {
    if (ring->fiber)
        fiber_leave(ring, process_ticks(ring->process));
    else
        report(ring, RECORD_SURPLUS_FIBER_LEAVE, name_site(ring, request).id);
    if (ring->interrupted.exists)
        enter_fiber(ring, ring->interrupted.id, false, ring->interrupted.site);
}

uint64_t operation_run(struct ring *ring, const struct request *request, uint64_t answer) {
    struct process *process = ring->process;
    if (UNLIKELY(LOAD(&ring->stack->n_moved)))
        zone_stack_close_moved(ring, process_ticks(process));
    if (UNLIKELY(ring->depth_in_doubt))
        thread_catch_up(ring);
    if (UNLIKELY(!LOAD(&process->header->zone_cost_ps)))
        calibration_run(process);
    if (UNLIKELY(ring->is_over_budget))
        untraced_keep_budget(ring);
    switch (request->operation) {
    case REQUEST_BEGIN:
    case REQUEST_BEGIN_AT:
        return begin_zone(ring, name_zone(ring, request), request);
    case REQUEST_FUNCTION_BEGIN:
        return begin_function(ring, request);
    case REQUEST_CALL_BEGIN:
        return (uint64_t)begin_call(ring, request);
    case REQUEST_CALL_END:
        call_zones_end(ring, request->b, request->flags);
        break;
    case REQUEST_END:
    case REQUEST_END_AT:
        end_zone(ring, request, process_ticks(process));
        break;
    case REQUEST_PUSH:
        open_zone(ring, name_zone(ring, request),
                  (struct zone_opening){.key = KEY_PUSHED, .stack_pointer = UINTPTR_MAX});
        break;
    case REQUEST_POP:
        pop_zone(ring, answer == UINT64_MAX, process_ticks(process));
        break;
    case REQUEST_FUNCTION_ENTER:
        enter_function(ring, request);
        break;
    case REQUEST_FUNCTION_EXIT:
        exit_function(ring, request, process_ticks(process));
        break;
    case REQUEST_NOTE:
        add_note(ring, request);
        break;
    case REQUEST_ATTRIBUTE:
        add_attribute(ring, request);
        break;
    case REQUEST_RENAME:
        rename_zone(ring, request);
        break;
    case REQUEST_SPAN_BEGIN:
        return begin_span(ring, request);
    case REQUEST_SPAN_END:
        end_span(ring, request->a, process_ticks(process));
        break;
    case REQUEST_EVENT:
        write_event(ring, request);
        break;
    case REQUEST_STACK:
        return new_stack_write(ring, request);
    case REQUEST_FIBER_ENTER:
        enter_fiber(ring, request->a, request->flags, name_site(ring, request).lasting_id);
        break;
    case REQUEST_FIBER_LEAVE:
        leave_fiber(ring, request);
        break;
    case REQUEST_THREAD_NAME:
        ring->name_written = false;
        thread_catch_up(ring);
        break;
    case REQUEST_RESERVE:
        answer = (uint64_t)thread_reserve(ring);
        thread_catch_up(ring);
        break;
    default:
        return 1;
    }
    return answer;
}

void operation_finish(struct ring *ring) {
    zone_stack_close_moved(ring, process_ticks(ring->process));
    if (thread_catch_up(ring))
        thread_name_all(ring);
}
