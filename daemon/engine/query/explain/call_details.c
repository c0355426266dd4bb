#include "query/explain/call_details.h"

#include "base/text.h"
#include "store/read/attributes.h"
#include "store/read/cursor.h"

enum { TEXT_WIDTH = 60 };

static struct call_details details_of(struct process *process, struct stretch time,
                                      const struct zone_extras *extras) {
    struct call_details call = {time, .value = CELL_NONE, attributes_json(process, extras),
                                attributes_text(process, extras)};
    if (extras && extras->text.length)
        call.text = g_utf8_make_valid((const char *)extras->text.data, (gssize)extras->text.length);
    if (extras && extras->has_value)
        call.value = CELL_INT(extras->value);
    return call;
}

struct call_details call_details_of_span(const struct instance *span) {
    struct stretch time = {span->start, span->end};
    struct scan_range range = {span->process, span->end, span->end};
    struct scan scan = {&range, 1, EVENT_BITS_WITH_DURATION, CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range.process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        if (item->track == span->track && item->event.site == span->site->id &&
            item->event.time - event_duration(&item->event) == span->start)
            return details_of(span->process, time, item->zone.extras);
    return details_of(span->process, time, NULL);
}

struct call_details call_details_find(const struct instance *instance, uint32_t level,
                                      struct stretch during) {
    struct call_details unknown = {.time = during, .value = CELL_NONE};
    if (level == 0 || during.end == 0)
        return unknown;
    struct scan_range range = {instance->process, during.end, during.end};
    struct scan scan = {&range, 1, EVENT_BITS_ZONE_ENDS,
                        CURSOR_ALL_THREADS | CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range.process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        if (item->track == instance->track && item->zone.depth == level - 1 &&
            item->zone.start <= during.start)
            return details_of(item->process, (struct stretch){item->zone.start, item->zone.end},
                              item->zone.extras);
    return unknown;
}

void call_details_clear(struct call_details *call) {
    g_free(call->text);
    g_free(call->attributes);
    g_free(call->attribute_words);
}

void call_details_append(GString *words, const struct call_details *call) {
    struct short_text value = text_integer(call->value.integer);
    const char *parts[] = {call->text, call->value.type == CELL_NULL ? NULL : value.text,
                           call->attribute_words};
    bool is_first = true;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!parts[i])
            continue;
        g_autofree char *part = g_strdelimit(text_clip(parts[i], TEXT_WIDTH, FALSE), "\n", ' ');
        g_string_append_printf(words, "%s%s", is_first ? " [" : ", ", part);
        is_first = false;
    }
    g_string_append(words, is_first ? "" : "]");
}
