#include "formats/import/matching.h"

#include "base/map.h"
#include "base/text.h"
#include "formats/import/flows.h"

/* A named end looks this far down its stack for its begin. */
enum { BEGINS_SEARCHED = 256 };
/* Past the first, a span is taken never to end; past the second, the file is refused. */
enum { SPAN_BYTES = 48 << 20, OPEN_BYTES = 96 << 20, BYTES_OF_A_BEGIN = 128 };
enum { HEAR_EVERY = 1 << 18 };

struct begin {
    struct begin *outer;
    uint32_t depth;
    struct mark mark;
    char text[];
};

struct matching {
    struct intake *intake;
    struct begin **threads; /* the innermost of each track */
    GHashTable *spans;      /* the innermost of each id */
    size_t bytes;
    struct bytes text;
};

static void add_whole(struct matching *matching, struct mark *mark, const char *text) {
    mark->kind = mark->kind == MARK_BEGIN ? MARK_ZONE : MARK_SPAN;
    sorter_add(matching->intake->others, mark, text);
}

static void add_endless(struct matching *matching, struct mark mark, const char *text) {
    mark.duration = MARK_ENDLESS;
    add_whole(matching, &mark, text);
}

static void begin_free(struct matching *matching, struct begin *begin) {
    matching->bytes -= BYTES_OF_A_BEGIN + begin->mark.text_length;
    g_free(begin);
}

static void push(struct matching *matching, struct begin **stack, const struct mark *mark) {
    struct begin *begin = g_malloc(sizeof(*begin) + mark->text_length);
    *begin = (struct begin){*stack, *stack ? (*stack)->depth + 1 : 1, *mark};
    memcpy(begin->text, mark_text(mark), mark->text_length);
    *stack = begin;
    if (mark->kind == MARK_BEGIN && begin->depth > TRACK_MAX_DEPTH)
        intake_refuse(matching->intake, "has zones nested more than %s deep",
                      text_count(TRACK_MAX_DEPTH).text);
    if ((matching->bytes += BYTES_OF_A_BEGIN + mark->text_length) > OPEN_BYTES)
        intake_refuse(matching->intake, "has more than %d MiB of zones open at once",
                      OPEN_BYTES >> 20);
}

/* Unlinks the begin that @end closes. A writer that puts out each pair as it ends has the inner
 * begin first, so one that began together with those above it takes the innermost's place. */
static struct begin *take_begin(struct begin **stack, const struct mark *end) {
    struct begin **link = stack;
    for (int tried = 0; *link && end->name_hash && (*link)->mark.name_hash &&
                        (*link)->mark.name_hash != end->name_hash;
         link = &(*link)->outer)
        if (++tried == BEGINS_SEARCHED)
            return NULL;
    struct begin *found = *link;
    if (!found)
        return NULL;
    uint64_t order = found->mark.order;
    for (struct begin *above = *stack; above != found; above = above->outer) {
        above->depth--;
        if (above->mark.time != found->mark.time)
            continue;
        found->mark.order = MAX(found->mark.order, above->mark.order);
        bool is_next = above->outer == found;
        above->mark.order = is_next ? order : above->outer->mark.order;
    }
    *link = found->outer;
    return found;
}

static const char *join_texts(struct matching *matching, struct begin *begin,
                              const struct mark *end) {
    struct mark *mark = &begin->mark;
    if (end->text_length == 0)
        return begin->text;
    if (mark->text_length + !!mark->text_length + end->text_length >= ZONE_MAX_TEXT) {
        matching->intake->counts[REPAIRED_TEXTS]++;
        return begin->text;
    }
    struct bytes *text = &matching->text;
    text->length = 0;
    bytes_add(text, begin->text, mark->text_length);
    bytes_add(text, "\n", mark->text_length > 0);
    bytes_add(text, mark_text(end), end->text_length);
    matching->bytes += text->length - mark->text_length;
    mark->text_length = (uint16_t)text->length;
    return (const char *)text->data;
}

static void pop(struct matching *matching, struct begin **stack, const struct mark *end) {
    struct begin *begin = take_begin(stack, end);
    if (!begin) {
        matching->intake->counts[SKIPPED_ENDS]++;
        return;
    }
    struct mark *mark = &begin->mark;
    mark->duration = end->time - mark->time;
    mark->end_order = end->order;
    mark->flags |= end->flags;
    mark->value = end->flags & MARK_HAS_VALUE ? end->value : mark->value;
    mark->color = end->color ? end->color : mark->color;
    struct intake_track *track = matching->intake->tracks->pdata[mark->track];
    track->last_time = MAX(track->last_time, end->time);
    add_whole(matching, mark, join_texts(matching, begin, end));
    begin_free(matching, begin);
}

static void match_span(struct matching *matching, const struct mark *mark) {
    struct begin *stack = map_get(matching->spans, mark->value);
    if (mark->kind == MARK_SPAN_END)
        pop(matching, &stack, mark);
    else if (matching->bytes < SPAN_BYTES)
        push(matching, &stack, mark);
    else
        add_endless(matching, *mark, "");
    if (stack)
        map_set(matching->spans, mark->value, stack);
    else
        map_remove(matching->spans, mark->value);
}

static void leave_open(struct matching *matching, struct begin *stack) {
    for (struct begin *outer; stack; stack = outer) {
        outer = stack->outer;
        add_endless(matching, stack->mark, stack->text);
        begin_free(matching, stack);
    }
}

void matching_run(struct intake *intake, const struct import_watcher *watcher) {
    g_autofree struct begin **threads = g_new0(struct begin *, intake->tracks->len + 1);
    g_autoptr(GHashTable) spans = map_new(NULL);
    struct matching matching = {intake, threads, spans};
    CLEANUP(sorter_free) struct sorter *links = flows_new_links(intake->spill);
    CLEANUP(sorter_free) struct sorter *halves = STEAL(intake->halves);
    int64_t first = 0, last = 0, done = 0;
    intake_range(intake, &first, &last);
    for (const struct mark *mark; !intake_has_failed(intake) && (mark = sorter_next(halves));) {
        if (mark->time < first || mark->time > last)
            intake->counts[SKIPPED_TIMES]++;
        else if (mark->kind == MARK_BEGIN)
            push(&matching, &threads[mark->track], mark);
        else if (mark->kind == MARK_END)
            pop(&matching, &threads[mark->track], mark);
        else if (mark->kind == MARK_FLOW_LINK)
            flows_add_link(links, mark);
        else
            match_span(&matching, mark);
        if (++done % HEAR_EVERY == 0)
            watcher->hear("matching", (double)done / (double)sorter_count(halves), 0);
    }
    for (guint i = 0; i < intake->tracks->len; i++)
        leave_open(&matching, threads[i]);
    MAP_FOR_EACH(struct begin, stack, spans)
        leave_open(&matching, stack);
    bytes_clear(&matching.text);
    g_clear_pointer(&halves, sorter_free);
    flows_resolve(links, intake->others);
}
