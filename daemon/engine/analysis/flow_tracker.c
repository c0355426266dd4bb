#include "analysis/flow_tracker.h"

#include "base/map.h"

/* Of the flows under way with one id, only this many of the oldest are candidates for a step. */
enum { FLOWS_SEARCHED = 256 };
enum { RECENT_SITES = 16 };

struct run_flows {
    GHashTable *groups;    /* by name */
    GHashTable *under_way; /* queues of struct flow, by id */
};

struct flow_tracker {
    GHashTable *runs;
    /* By site, to spare most steps two look-ups. */
    struct recent_site {
        int64_t process;
        uint32_t site;
        struct run_flows *run;
        struct flow_group *group;
    } recent[RECENT_SITES];
    struct flow finished; /* the last flow to finish */
};

static void queue_free(void *queue) {
    g_queue_free_full(queue, g_free);
}

static void run_flows_free(void *data) {
    struct run_flows *run = data;
    g_hash_table_unref(run->groups);
    g_hash_table_unref(run->under_way);
    g_free(run);
}

struct flow_tracker *flow_tracker_new(void) {
    struct flow_tracker *tracker = g_new(struct flow_tracker, 1);
    *tracker = (struct flow_tracker){map_new(run_flows_free)};
    return tracker;
}

void flow_tracker_free(struct flow_tracker *tracker) {
    if (tracker)
        g_hash_table_unref(tracker->runs);
    g_free(tracker);
}

static struct run_flows *find_run(struct flow_tracker *tracker, const struct run *run) {
    struct run_flows *flows = map_ensure(tracker->runs, (uint64_t)run->id, sizeof(*flows));
    if (!flows->groups)
        *flows = (struct run_flows){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    map_new(queue_free)};
    return flows;
}

static struct flow_group *find_group(struct run_flows *run, const char *name) {
    struct flow_group *group = g_hash_table_lookup(run->groups, name);
    if (!group)
        g_hash_table_insert(run->groups, g_strdup(name), group = g_new0(struct flow_group, 1));
    return group;
}

static GList *find_flow(GQueue *queue, const struct flow_group *group,
                        const struct process *process) {
    GList *best = NULL, *link = queue ? queue->head : NULL;
    for (int tried = 0; link && tried < FLOWS_SEARCHED; link = link->next, tried++) {
        const struct flow *flow = link->data;
        if (group->has_started && flow->group != group)
            continue;
        if (flow->last.process == process)
            return link;
        best = best ? best : link;
    }
    return best;
}

struct flow_change flow_tracker_apply(struct flow_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    if (event_has_unknown_step(event))
        return (struct flow_change){0};
    struct recent_site *recent = &tracker->recent[event->site % RECENT_SITES];
    if (recent->process != item->process->id || recent->site != event->site) {
        struct run_flows *flows = find_run(tracker, item->process->run);
        *recent =
            (struct recent_site){item->process->id, event->site, flows,
                                 find_group(flows, process_site(item->process, event->site)->name)};
    }
    struct run_flows *run = recent->run;
    struct flow_group *group = recent->group;
    struct flow_point here = {item->process, item->track, event->time};
    GQueue *queue = map_get(run->under_way, event->a);
    if (event->flags == FLOW_START) {
        if (!queue)
            map_set(run->under_way, event->a, queue = g_queue_new());
        group->start_site = group->has_started ? group->start_site : event->site;
        group->has_started = true;
        struct flow started = {group, event->a, here, here};
        g_queue_push_tail(queue, g_memdup2(&started, sizeof(started)));
        return (struct flow_change){group, queue->tail->data};
    }
    GList *link = find_flow(queue, group, item->process);
    if (!link)
        return (struct flow_change){group};
    struct flow *flow = link->data;
    struct flow_point before = flow->last;
    flow->last = here;
    flow->left_process |= here.process != flow->first.process;
    flow->left_thread |= flow->left_process || here.track != flow->first.track;
    flow->is_finished = event->flags == FLOW_FINISH;
    if (!flow->is_finished) {
        flow->passes++;
        return (struct flow_change){group, flow, before};
    }
    tracker->finished = *flow;
    g_free(flow);
    g_queue_delete_link(queue, link);
    if (queue->length == 0)
        map_remove(run->under_way, event->a);
    return (struct flow_change){group, &tracker->finished, before};
}

GPtrArray *flow_tracker_open(const struct flow_tracker *tracker) {
    GPtrArray *flows = g_ptr_array_new();
    MAP_FOR_EACH(struct run_flows, run, tracker->runs)
        MAP_FOR_EACH(GQueue, queue, run->under_way)
            for (GList *link = queue->head; link; link = link->next)
                g_ptr_array_add(flows, link->data);
    return flows;
}

static void save_step(struct state_saver *saver, const struct flow_group *group, uint64_t id,
                      struct flow_point point, enum flow_step step) {
    state_saver_add(saver, point.track, NULL,
                    (struct event){point.time, EVENT_FLOW, step, group->start_site, id});
}

void flow_tracker_save(const struct flow_tracker *tracker, struct state_saver *saver) {
    MAP_FOR_EACH(struct run_flows, run, tracker->runs) {
        /* A whole flow before all others says that its name has started one. */
        MAP_FOR_EACH(const struct flow_group, group, run->groups) {
            if (!group->has_started)
                continue;
            save_step(saver, group, 0, (struct flow_point){0}, FLOW_START);
            save_step(saver, group, 0, (struct flow_point){0}, FLOW_FINISH);
        }
        MAP_FOR_EACH(GQueue, queue, run->under_way)
            for (const GList *link = queue->head; link; link = link->next) {
                const struct flow *flow = link->data;
                save_step(saver, flow->group, flow->id, flow->first, FLOW_START);
            }
    }
}
