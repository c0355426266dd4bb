#include "query/wording.h"

#include "base/text.h"
#include "query/columns.h"

#include <inttypes.h>

struct words {
    const char *type, *verb;
};

static struct words words_for(const struct event *event) {
    static const struct words plain[EVENT_TYPES] = {
        [EVENT_BEGIN] = {"begin", "began"},
        [EVENT_END] = {"end", "ended"},
        [EVENT_ABANDON] = {"abandon", "abandoned"},
        [EVENT_LATE_END] = {"end", "ended"},
        [EVENT_SPAN_BEGIN] = {"span_begin", "began span"},
        [EVENT_SPAN_END] = {"span_end", "ended span"},
        [EVENT_PLOT] = {"plot", "plotted"},
        [EVENT_MESSAGE] = {"message", "said"},
        [EVENT_ALLOC] = {"alloc", "allocated"},
        [EVENT_FREE] = {"free", "freed"},
        [EVENT_FIBER_ENTER] = {"fiber_enter", "switched in on"},
        [EVENT_FIBER_LEAVE] = {"fiber_leave", "switched out on"},
        [EVENT_PAUSE] = {"pause", "paused"},
        [EVENT_RESUME] = {"resume", "resumed"},
        [EVENT_RESET] = {"reset", "reset the totals"},
        [EVENT_LOSS] = {"loss", "lost"},
        [EVENT_MISTAKE] = {"mistake", "made the mistake"},
    };
    static const struct words steps[EVENT_TYPES][4] = {
        [EVENT_FRAME] = {{"frame_mark", "marked frame"},
                         {"frame_start", "started frame"},
                         {"frame_finish", "finished frame"}},
        [EVENT_FLOW] = {{"flow_start", "started flow"},
                        {"flow_pass", "passed flow"},
                        {"flow_finish", "finished flow"}},
        [EVENT_LOCK] = {{"lock_waiting", "asked for"},
                        {"lock_acquired", "locked"},
                        {"lock_failed", "failed to lock"},
                        {"lock_released", "unlocked"}},
    };
    struct words words =
        plain[event->type].type ? plain[event->type] : steps[event->type][event->flags & 3];
    return words.type ? words : (struct words){"unknown", "did something unknown to"};
}

const char *wording_of_type(const struct event *event) {
    return words_for(event).type;
}

char *wording_of_event(struct process *process, const struct event *event, int64_t duration) {
    const struct site *site = process_site(process, event->site);
    const char *verb = words_for(event).verb;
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
