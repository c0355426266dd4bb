#include "query/explain/call_details.h"

#include "base/text.h"
#include "store/read/cursor.h"

enum { TEXT_WIDTH = 60 };

static struct call_details details_of(const struct zone *zone) {
    struct call_details call = {{zone->start, zone->end}, .value = CELL_NONE};
    const struct zone_extras *extras = zone->extras;
    if (extras && extras->text.length)
        call.text = g_utf8_make_valid((const char *)extras->text.data, (gssize)extras->text.length);
    if (extras && extras->has_value)
        call.value = CELL_INT(extras->value);
    return call;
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
            return details_of(&item->zone);
    return unknown;
}

void call_details_clear(struct call_details *call) {
    g_free(call->text);
}

void call_details_append(GString *words, const struct call_details *call) {
    bool has_value = call->value.type != CELL_NULL;
    if (!call->text && !has_value)
        return;
    g_autofree char *text = g_strdelimit(text_clip(call->text ?: "", TEXT_WIDTH, FALSE), "\n", ' ');
    g_string_append_printf(words, " [%s%s%s]", text, call->text && has_value ? ", " : "",
                           has_value ? text_integer(call->value.integer).text : "");
}
