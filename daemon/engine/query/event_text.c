#include "query/event_text.h"

#include "base/text.h"
#include "query/columns.h"

#include <inttypes.h>

char *event_describe(struct process *process, const struct event *event, int64_t duration) {
    const struct site *site = process_site(process, event->site);
    const char *verb = event_words(event)->verb;
    switch (event->type) {
    case EVENT_PLOT:
        return g_strdup_printf("%s %s = %s", verb, site->name,
                               label_of_value(cell_plotted(event), site->unit).text);
    case EVENT_MESSAGE:
        return g_strdup_printf("%s: %s", verb, event->text);
    case EVENT_ALLOC:
        return g_strdup_printf("%s %s at %s in %s", verb,
                               text_bytes((int64_t)MIN(event->b, INT64_MAX)).text,
                               label_of_address(event->a).text, site->name);
    case EVENT_FREE:
        return g_strdup_printf("%s %s in %s", verb, label_of_address(event->a).text, site->name);
    case EVENT_FLOW:
        return g_strdup_printf("%s %s %" PRIu64, verb, site->name, event->a);
    case EVENT_FIBER_ENTER:
    case EVENT_FIBER_LEAVE:
        return g_strdup_printf("%s %s", verb,
                               label_of_thread(process_track(process, (uint32_t)event->a)).text);
    case EVENT_PAUSE:
    case EVENT_RESUME:
    case EVENT_RESET:
        return g_strdup(verb);
    case EVENT_LOSS:
        return g_strdup_printf("%s %s events (%s)", verb, text_count((int64_t)event->a).text,
                               loss_kind_name(event->flags));
    case EVENT_MISTAKE:
        return g_strdup_printf("%s %s", verb, mistake_name(event->flags));
    default:
        return duration < 0 ? g_strdup_printf("%s %s", verb, site->name)
                            : g_strdup_printf("%s %s after %s", verb, site->name,
                                              text_duration(duration).text);
    }
}
