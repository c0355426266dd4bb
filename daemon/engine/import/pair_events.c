#include "import/pair_events.h"

#include "base/map.h"
#include "base/text.h"
#include "import/flows.h"

/* A named end looks this far down its stack for its begin. */
enum { BEGINS_SEARCHED = 256 };
/* Limits on the memory of open begins. Past SPAN_BYTES, a new span is taken never to end. Past
 * OPEN_BYTES, the file is refused. */
enum { SPAN_BYTES = 48 << 20, OPEN_BYTES = 96 << 20, BYTES_OF_A_BEGIN = 128 };
enum { REPORT_EVERY = 1 << 18 };

struct begin {
    struct begin *outer;
    uint32_t depth;
    struct import_event event;
    char text[];
};

struct matching {
    struct import_state *state;
    struct begin **threads; /* the innermost begin of each track */
    GHashTable *spans;      /* the innermost begin of each span id */
    size_t bytes;
    struct bytes text;
};

static void add_paired(struct matching *matching, struct import_event *event, const char *text) {
    event->kind = event->kind == IMPORT_BEGIN ? IMPORT_ZONE : IMPORT_SPAN;
    sorter_add(matching->state->others, event, text);
}

static void add_endless(struct matching *matching, struct import_event event, const char *text) {
    event.duration = IMPORT_ENDLESS;
    add_paired(matching, &event, text);
}

static void begin_free(struct matching *matching, struct begin *begin) {
    matching->bytes -= BYTES_OF_A_BEGIN + begin->event.text_length;
    g_free(begin);
}

static void push(struct matching *matching, struct begin **stack,
                 const struct import_event *event) {
    struct begin *begin = g_malloc(sizeof(*begin) + event->text_length);
    *begin = (struct begin){*stack, *stack ? (*stack)->depth + 1 : 1, *event};
    memcpy(begin->text, import_event_text(event), event->text_length);
    *stack = begin;
    if (event->kind == IMPORT_BEGIN && begin->depth > TRACK_MAX_DEPTH)
        import_state_refuse(matching->state, "has zones nested more than %s deep",
                            text_count(TRACK_MAX_DEPTH).text);
    if ((matching->bytes += BYTES_OF_A_BEGIN + event->text_length) > OPEN_BYTES)
        import_state_refuse(matching->state, "has more than %d MiB of zones open at once",
                            OPEN_BYTES >> 20);
}

/* Unlinks the begin that @end closes. Some writers output each begin together with its end, when
 * the zone ends, so an inner begin precedes an outer begin that has the same time. Such begins have
 * their `order` rotated, so that the one that is closed first becomes the innermost. */
static struct begin *take_begin(struct begin **stack, const struct import_event *end) {
    struct begin **link = stack;
    for (int tried = 0; *link && end->name_hash && (*link)->event.name_hash &&
                        (*link)->event.name_hash != end->name_hash;
         link = &(*link)->outer)
        if (++tried == BEGINS_SEARCHED)
            return NULL;
    struct begin *found = *link;
    if (!found)
        return NULL;
    uint64_t order = found->event.order;
    for (struct begin *above = *stack; above != found; above = above->outer) {
        above->depth--;
        if (above->event.time != found->event.time)
            continue;
        found->event.order = MAX(found->event.order, above->event.order);
        bool is_next = above->outer == found;
        above->event.order = is_next ? order : above->outer->event.order;
    }
    *link = found->outer;
    return found;
}

static const char *join_notes(struct matching *matching, struct begin *begin,
                              const struct import_event *end) {
    struct import_event *event = &begin->event;
    if (end->text_length == 0)
        return begin->text;
    if (event->text_length + end->text_length > IMPORT_MAX_TEXT) {
        matching->state->counts[REPAIRED_TEXTS]++;
        return begin->text;
    }
    struct bytes *text = &matching->text;
    text->length = 0;
    bytes_add(text, begin->text, event->text_length);
    bytes_add(text, import_event_text(end), end->text_length);
    matching->bytes += text->length - event->text_length;
    event->text_length = (uint16_t)text->length;
    return (const char *)text->data;
}

static void pop(struct matching *matching, struct begin **stack, const struct import_event *end) {
    struct begin *begin = take_begin(stack, end);
    if (!begin) {
        matching->state->counts[SKIPPED_ENDS]++;
        return;
    }
    struct import_event *event = &begin->event;
    event->duration = end->time - event->time;
    event->end_order = end->order;
    event->flags |= end->flags;
    event->color = end->color ? end->color : event->color;
    struct import_track *track = matching->state->tracks->pdata[event->track];
    track->last_time = MAX(track->last_time, end->time);
    add_paired(matching, event, join_notes(matching, begin, end));
    begin_free(matching, begin);
}

static void match_span(struct matching *matching, const struct import_event *event) {
    struct begin *stack = map_get(matching->spans, event->value);
    if (event->kind == IMPORT_SPAN_END)
        pop(matching, &stack, event);
    else if (matching->bytes < SPAN_BYTES)
        push(matching, &stack, event);
    else
        add_endless(matching, *event, "");
    if (stack)
        map_set(matching->spans, event->value, stack);
    else
        map_remove(matching->spans, event->value);
}

static void leave_open(struct matching *matching, struct begin *stack) {
    for (struct begin *outer; stack; stack = outer) {
        outer = stack->outer;
        add_endless(matching, stack->event, stack->text);
        begin_free(matching, stack);
    }
}

void pair_events(struct import_state *state, const struct import_progress *progress) {
    g_autofree struct begin **threads = g_new0(struct begin *, state->tracks->len + 1);
    g_autoptr(GHashTable) spans = map_new(NULL);
    struct matching matching = {state, threads, spans};
    CLEANUP(sorter_free) struct sorter *links = flows_new_links(state->spill);
    CLEANUP(sorter_free) struct sorter *unpaired = STEAL(state->unpaired);
    int64_t first = 0, last = 0, done = 0;
    import_state_range(state, &first, &last);
    for (const struct import_event *event;
         !import_state_has_failed(state) && (event = sorter_next(unpaired));) {
        if (event->time < first || event->time > last)
            state->counts[SKIPPED_TIMES]++;
        else if (event->kind == IMPORT_BEGIN)
            push(&matching, &threads[event->track], event);
        else if (event->kind == IMPORT_END)
            pop(&matching, &threads[event->track], event);
        else if (event->kind == IMPORT_FLOW_LINK)
            flows_add_link(links, event);
        else
            match_span(&matching, event);
        if (++done % REPORT_EVERY == 0)
            progress->report("matching", (double)done / (double)sorter_count(unpaired), 0);
    }
    for (guint i = 0; i < state->tracks->len; i++)
        leave_open(&matching, threads[i]);
    MAP_FOR_EACH(struct begin, stack, spans)
        leave_open(&matching, stack);
    bytes_clear(&matching.text);
    g_clear_pointer(&unpaired, sorter_free);
    flows_resolve(links, state->others);
}
