#include "trace/pairing.h"

static void extras_free(struct zone_extras *extras) {
    if (extras) {
        bytes_clear(&extras->text);
        bytes_clear(&extras->call_stack);
        g_free(extras);
    }
}

static struct zone_extras *extras_of(struct frame *frame) {
    if (!frame->extras)
        frame->extras = g_new0(struct zone_extras, 1);
    return frame->extras;
}

void pairing_init(struct pairing *pairing) {
    *pairing = (struct pairing){.frames = g_new0(struct frame, 8), .capacity = 8};
}

void pairing_clear(struct pairing *pairing) {
    for (uint32_t depth = 1; depth <= pairing->depth; depth++)
        extras_free(pairing->frames[depth].extras);
    extras_free(pairing->last_extras);
    g_free(pairing->frames);
    *pairing = (struct pairing){0};
}

void pairing_reserve(struct pairing *pairing, uint32_t more) {
    if (G_LIKELY(pairing->depth + more < pairing->capacity))
        return;
    pairing->capacity = MAX(pairing->depth + more + 1, 2 * pairing->capacity);
    pairing->frames = g_renew(struct frame, pairing->frames, pairing->capacity);
}

static size_t extras_bytes(const struct zone_extras *extras) {
    return extras ? sizeof(*extras) + extras->text.capacity + extras->call_stack.capacity : 0;
}

size_t pairing_trim(struct pairing *pairing) {
    enum { SPARE_FRAMES = 32 };
    if (pairing->capacity > 4 * (pairing->depth + SPARE_FRAMES)) {
        pairing->capacity = pairing->depth + SPARE_FRAMES;
        pairing->frames = g_renew(struct frame, pairing->frames, pairing->capacity);
    }
    extras_free(g_steal_pointer(&pairing->last_extras));
    size_t bytes = pairing->capacity * sizeof(struct frame);
    for (uint32_t depth = 1; depth <= pairing->depth; depth++)
        bytes += extras_bytes(pairing->frames[depth].extras);
    return bytes;
}

static int64_t running_time(const struct frame *frame, int64_t time) {
    int64_t stopped = frame->extras ? frame->extras->paused + frame->extras->suspended : 0;
    return time - frame->start - stopped;
}

/* A zone opened during a pause runs, but none of that time belongs to the paused zone around it. */
static void settle(struct pairing *pairing, int64_t time) {
    if (G_LIKELY(!pairing->paused && !pairing->suspended))
        return;
    int64_t gap = MAX(time - pairing->settled, 0);
    pairing->settled += gap;
    uint32_t paused_depth = pairing->paused ? pairing->paused_depth : 0;
    for (uint32_t depth = 1; depth <= (pairing->suspended ? pairing->depth : paused_depth);
         depth++) {
        struct zone_extras *extras = extras_of(&pairing->frames[depth]);
        *(depth <= paused_depth ? &extras->paused : &extras->suspended) += gap;
    }
    struct frame *innermost = &pairing->frames[paused_depth];
    if (paused_depth > 0)
        innermost->children =
            pairing->paused_children -
            (pairing->depth > paused_depth ? running_time(innermost + 1, time) : 0);
}

void pairing_measure(struct pairing *pairing, uint32_t depth, int64_t time, struct zone *out) {
    time = MAX(time, pairing->time);
    if (pairing->settled < time || depth + 1 == pairing->paused_depth)
        settle(pairing, time);
    const struct frame *frame = &pairing->frames[depth + 1];
    const struct zone_extras *extras = frame->extras;
    int64_t running = running_time(frame, time);
    int64_t open_child = depth + 1 < pairing->depth ? running_time(frame + 1, time) : 0;
    *out = (struct zone){
        .site = frame->site,
        .node = frame->node,
        .depth = depth,
        .state = extras && extras->moved ? ZONE_ENDED_ELSEWHERE : ZONE_OPEN,
        .start = frame->start,
        .end = time,
        .duration = running + (extras ? extras->suspended : 0),
        .running = running,
        .self = running - frame->children - open_child,
        .extras = extras,
    };
}

static int end_zone(struct pairing *pairing, const struct event *event, struct zone *ended) {
    if (pairing->depth == 0)
        return -1;
    pairing_measure(pairing, pairing->depth - 1, event->time, ended);
    ended->state = event->type == EVENT_END       ? ZONE_CLOSED
                   : event->type == EVENT_ABANDON ? ZONE_ABANDONED
                                                  : ZONE_ENDED_ELSEWHERE;
    struct frame *frame = &pairing->frames[pairing->depth--];
    if (frame->extras) {
        extras_free(pairing->last_extras);
        pairing->last_extras = frame->extras;
    }
    frame[-1].children += event->type == EVENT_MOVED ? frame->children : ended->running;
    /* A moved zone's self time goes to its parent, except for the part during which the parent was
     * paused. */
    if (event->type == EVENT_MOVED && frame->extras && pairing->depth > 0)
        *(frame->extras->parent_was_paused ? &frame[-1].children
                                           : &extras_of(frame - 1)->self_in_pause) +=
            frame->extras->self_in_pause;
    if (pairing->paused && pairing->paused_depth > pairing->depth) {
        pairing->paused_depth = pairing->depth;
        pairing->paused_children = frame[-1].children;
    }
    return 1;
}

static int note_zone(struct pairing *pairing, const struct event *event) {
    if (event->b >= pairing->depth)
        return -1;
    struct zone_extras *extras = extras_of(&pairing->frames[event->b + 1]);
    if (event->type == EVENT_ZONE_VALUE) {
        extras->value = (int64_t)event->a;
        extras->has_value = true;
    } else if (event->type == EVENT_ZONE_COLOR) {
        extras->color = (uint32_t)event->a;
    } else if (event->type == EVENT_ZONE_STACK) {
        extras->call_stack.length = 0;
        bytes_add(&extras->call_stack, event->text, event->text_length & ~3U);
    } else if (extras->text.length + event->text_length < ZONE_MAX_TEXT) {
        if (extras->text.length)
            bytes_add_byte(&extras->text, '\n');
        bytes_add(&extras->text, event->text, event->text_length);
    }
    return 0;
}

static void resume(struct pairing *pairing, int64_t time) {
    uint32_t paused_depth = pairing->paused_depth;
    for (uint32_t depth = paused_depth; paused_depth > 0 && depth < pairing->depth; depth++) {
        struct zone zone;
        pairing_measure(pairing, depth, time, &zone);
        struct zone_extras *extras = extras_of(&pairing->frames[depth + 1]);
        extras->self_in_pause = zone.self;
        extras->parent_was_paused = depth == paused_depth;
    }
    pairing->paused = false;
    pairing->paused_depth = 0;
}

static void switch_clock(struct pairing *pairing, const struct event *event) {
    settle(pairing, event->time);
    pairing->settled = event->time;
    if (event->type == EVENT_FIBER_ENTER || event->type == EVENT_FIBER_LEAVE) {
        pairing->suspended = event->type == EVENT_FIBER_LEAVE;
    } else if (event->type == EVENT_RESUME) {
        resume(pairing, event->time);
    } else if (!pairing->paused) {
        pairing->paused = true;
        pairing->paused_depth = pairing->depth;
        pairing->paused_children = pairing->frames[pairing->depth].children;
        /* Give every open zone extras. The bulk path does not close such zones, so their ends come
         * back to this file. */
        for (uint32_t depth = 1; depth <= pairing->depth; depth++)
            extras_of(&pairing->frames[depth]);
    }
}

int pairing_apply(struct pairing *pairing, const struct event *event, struct zone *ended) {
    pairing->time = event->time;
    switch (event->type) {
    case EVENT_BEGIN:
        if (pairing->depth == TRACK_MAX_DEPTH || event->site == 0)
            return -1;
        if (pairing->suspended)
            settle(pairing, event->time);
        pairing_reserve(pairing, 1);
        pairing->frames[++pairing->depth] =
            (struct frame){.start = event->time, .site = event->site};
        return 0;
    case EVENT_END:
    case EVENT_ABANDON:
    case EVENT_MOVED:
        return end_zone(pairing, event, ended);
    case EVENT_ZONE_TEXT:
    case EVENT_ZONE_VALUE:
    case EVENT_ZONE_COLOR:
    case EVENT_ZONE_STACK:
        return note_zone(pairing, event);
    case EVENT_FIBER_ENTER:
    case EVENT_FIBER_LEAVE:
    case EVENT_PAUSE:
    case EVENT_RESUME:
        switch_clock(pairing, event);
        return 0;
    case EVENT_ZONE_NAME:
        if (event->b >= pairing->depth || event->site == 0)
            return -1;
        pairing->frames[event->b + 1].site = event->site;
        return 0;
    case EVENT_HIDDEN:
        pairing->frames[pairing->depth].children += (int64_t)event->a;
        return 0;
    default:
        return 0;
    }
}

bool pairing_prepare_plain(struct pairing *pairing, uint32_t steps) {
    if (pairing->paused || pairing->suspended || pairing->depth + steps > TRACK_MAX_DEPTH)
        return false;
    pairing_reserve(pairing, steps);
    return true;
}

uint32_t pairing_apply_inner(struct pairing *pairing, const struct steps *steps, uint32_t first) {
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites;
    size_t at = first, count = steps->count;
    if (!pairing_prepare_plain(pairing, steps->count - first))
        return first;
    struct frame *lowest = pairing->frames + pairing->depth, *top = lowest;
    for (; at < count && (sites[at] || top != lowest); at++)
        top = sites[at] ? pairing_open(top, times[at], sites[at]) : pairing_close(top, times[at]);
    pairing->depth = (uint32_t)(top - pairing->frames);
    if (at > first)
        pairing->time = times[at - 1];
    return (uint32_t)at;
}

bool pairing_apply_steps(struct pairing *pairing, const struct steps *steps) {
    for (uint32_t at = 0; (at = pairing_apply_inner(pairing, steps, at)) < steps->count; at++) {
        struct event event = steps_event(steps, at);
        struct zone ended;
        if (pairing_apply(pairing, &event, &ended) < 0)
            return false;
    }
    return true;
}

void pairing_mark_moved(struct pairing *pairing, uint32_t depth) {
    extras_of(&pairing->frames[depth + 1])->moved = true;
}

static void extras_save(const struct zone_extras *extras, struct bytes *out) {
    bytes_add_unsigned(out,
                       extras->has_value | extras->moved << 1 | extras->parent_was_paused << 2);
    bytes_add_signed(out, extras->self_in_pause);
    bytes_add_signed(out, extras->paused);
    bytes_add_signed(out, extras->suspended);
    bytes_add_signed(out, extras->value);
    bytes_add_unsigned(out, extras->color);
    bytes_add_sized(out, extras->text.data, extras->text.length);
    bytes_add_sized(out, extras->call_stack.data, extras->call_stack.length);
}

static void extras_load(struct zone_extras *extras, struct reader *in) {
    uint64_t flags = reader_unsigned(in);
    extras->has_value = flags & 1;
    extras->moved = flags & 2;
    extras->parent_was_paused = flags & 4;
    extras->self_in_pause = reader_signed(in);
    extras->paused = reader_signed(in);
    extras->suspended = reader_signed(in);
    extras->value = reader_signed(in);
    extras->color = (uint32_t)reader_unsigned(in);
    struct reader text = reader_sized(in), call_stack = reader_sized(in);
    bytes_add(&extras->text, text.at, reader_left(&text));
    bytes_add(&extras->call_stack, call_stack.at, reader_left(&call_stack) & ~(size_t)3);
}

void pairing_save(const struct pairing *pairing, struct bytes *out) {
    bytes_add_unsigned(out, (uint64_t)pairing->time);
    bytes_add_unsigned(out,
                       (uint64_t)pairing->depth << 2 | pairing->suspended << 1 | pairing->paused);
    if (pairing->paused || pairing->suspended) {
        bytes_add_signed(out, pairing->time - pairing->settled);
        bytes_add_unsigned(out, pairing->paused_depth);
        bytes_add_signed(out, pairing->paused_children);
    }
    for (uint32_t depth = 1; depth <= pairing->depth; depth++) {
        const struct frame *frame = &pairing->frames[depth];
        bytes_add_unsigned(out, (uint64_t)frame->site << 1 | (frame->extras != NULL));
        bytes_add_unsigned(out, (uint64_t)(pairing->time - frame->start));
        bytes_add_signed(out, frame->children);
        if (frame->extras)
            extras_save(frame->extras, out);
    }
}

bool pairing_load(struct pairing *pairing, struct reader *in) {
    pairing->time = (int64_t)reader_at_most(in, TRACE_MAX_TIME);
    uint64_t head = reader_at_most(in, (uint64_t)TRACK_MAX_DEPTH << 2 | 3), depth = head >> 2;
    pairing->paused = head & 1;
    pairing->suspended = head & 2;
    if (head & 3) {
        pairing->settled = pairing->time - reader_signed(in);
        pairing->paused_depth = (uint32_t)reader_at_most(in, depth);
        pairing->paused_children = reader_signed(in);
    }
    while (pairing->depth < depth && !in->broken) {
        pairing_reserve(pairing, 1);
        struct frame *frame = &pairing->frames[++pairing->depth];
        uint64_t site = reader_at_most(in, (uint64_t)TRACE_MAX_SITES << 1 | 1);
        *frame = (struct frame){.site = (uint32_t)(site >> 1)};
        frame->start = pairing->time - (int64_t)reader_at_most(in, (uint64_t)pairing->time);
        frame->children = reader_signed(in);
        if (site & 1)
            extras_load(extras_of(frame), in);
    }
    return !in->broken;
}

const char *zone_state_name(enum zone_state state) {
    static const char *const names[] = {"closed", "abandoned", "open", "moved"};
    return names[state];
}
