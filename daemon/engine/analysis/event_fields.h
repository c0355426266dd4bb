/* event_fields.h: the values of one event, for SQL views and subscriptions. event_groups[] says
 * which events have which. */
#pragma once

#include "analysis/event_filter.h"
#include "base/cell.h"
#include "store/read/call_stack.h"
#include "trace/crash.h"

static inline struct cell cell_plotted(const struct event *event) {
    return event->flags & PLOT_IS_DOUBLE ? CELL_DOUBLE(event_plot_value(event))
                                         : CELL_INT(event->a);
}

static inline struct cell cell_of_color(uint64_t color) {
    return color ? CELL_INT(color & 0xffffff) : CELL_NONE;
}

/* The text of EVENT_FIELD_TEXT does not end in NUL: it has the event's text_length. */
static inline struct cell event_field_value(const struct item *item, enum event_field field) {
    const struct event *event = &item->event;
    switch (field) {
    case EVENT_FIELD_STEP:
        return CELL_STRING(event_words(event)->step);
    case EVENT_FIELD_ID:
        return CELL_INT(event->a);
    case EVENT_FIELD_ADDRESS:
        return event->type != EVENT_CRASH || crash_has_address(event) ? CELL_INT(event->a)
                                                                      : CELL_NONE;
    case EVENT_FIELD_SIZE:
        return event->type == EVENT_FREE ? CELL_NONE : CELL_INT(event->b);
    case EVENT_FIELD_SHARED:
        return CELL_BOOL(event->flags & LOCK_SHARED);
    case EVENT_FIELD_VALUE:
        return cell_plotted(event);
    case EVENT_FIELD_UNIT:
        return CELL_STRING(process_site(item->process, event->site)->unit);
    case EVENT_FIELD_SEVERITY:
        return CELL_STRING(severity_name(event->flags));
    case EVENT_FIELD_COLOR:
        return cell_of_color(event->a);
    case EVENT_FIELD_TEXT:
        return CELL_STRING(event->text);
    case EVENT_FIELD_ZONE:
        return item->zone_tracker->depth ? CELL_STRING(event_zone_name(item)) : CELL_NONE;
    case EVENT_FIELD_ON_TID:
        return CELL_INT(process_track(item->process, (uint32_t)event->a)->tid);
    case EVENT_FIELD_MISTAKE:
        return CELL_STRING(mistake_name(event->flags));
    case EVENT_FIELD_ADVICE:
        return CELL_STRING(mistake_advice(event->flags));
    case EVENT_FIELD_STATE:
        return CELL_STRING(cpu_state_name(event->flags));
    case EVENT_FIELD_CPU:
        return event->flags == CPU_UNKNOWN ? CELL_NONE : CELL_INT(event->a);
    case EVENT_FIELD_STACK:
        return event->stack ? CELL_STRING(call_stack_text(
                                  item->process, call_stack_of(item->process, event->stack)))
                            : CELL_NONE;
    case EVENT_FIELD_WEIGHT:
        return event->type == EVENT_FREE
                   ? CELL_NONE
                   : CELL_DOUBLE((double)event_weight(event->b, event->flags) / EVENT_WEIGHT_UNIT);
    case EVENT_FIELD_SIGNAL:
        return CELL_INT(event->flags);
    case EVENT_FIELD_REASON:
        return CELL_STRING(crash_reason(event));
    case EVENT_NO_FIELD:
    case EVENT_FIELDS:
        break;
    }
    return CELL_NONE;
}
