/* Whether a link is its flow's last is known only at the end of the trace. Links are therefore
 * sorted by their flow's id, which needs no memory for the flows under way. */
#include "import/flows.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A sorter orders by time. So while a link is sorted, its time holds the top 63 bits of the flow's
 * id, and its duration holds the real time. */
void flows_add_link(struct sorter *links, const struct import_event *link) {
    struct import_event waiting = *link;
    waiting.time = (int64_t)(link->value >> 1);
    waiting.duration = link->time;
    sorter_add(links, &waiting, NULL);
}

static int by_id_then_time(const struct import_event *a, const struct import_event *b, void *data) {
    (void)data;
    return a->value != b->value         ? COMPARE(a->value, b->value)
           : a->duration != b->duration ? COMPARE(a->duration, b->duration)
                                        : COMPARE(a->order, b->order);
}

struct sorter *flows_new_links(struct spill *spill) {
    return sorter_new(spill, by_id_then_time, NULL);
}

void flows_resolve(struct sorter *links, struct sorter *steps) {
    uint32_t started_as = 0; /* the site of the flow under way, or 0 */
    for (const struct import_event *next = sorter_next(links); next;) {
        struct import_event link = *next;
        next = sorter_next(links);
        bool is_last = !next || next->value != link.value;
        /* A flow that never left its first event stays unfinished, since it has no latency. */
        bool finishes = link.flags == LINK_FINISHES ||
                        (link.flags == LINK_FINISHES_IF_LAST && is_last && started_as);
        struct import_event step = link;
        step.kind = IMPORT_FLOW;
        step.time = link.duration;
        step.duration = 0;
        step.flags = finishes ? FLOW_FINISH : started_as ? FLOW_PASS : FLOW_START;
        /* profd identifies a flow by name and id, so every step gets the site of the first step. */
        step.site = started_as ? started_as : link.site;
        sorter_add(steps, &step, NULL);
        started_as = finishes || is_last ? 0 : step.site;
    }
}
