#include "query/relay.h"

#include "base/map.h"

/* Of the flows under way with one id, only this many of the oldest are candidates for a step. */
enum { FLOWS_SEARCHED = 256 };

struct run_flows {
    GHashTable *routes;    /* by name */
    GHashTable *under_way; /* queues, by id */
};

static void queue_free(void *queue) {
    g_queue_free_full(queue, g_free);
}

static void run_flows_free(void *data) {
    struct run_flows *run = data;
    g_hash_table_unref(run->routes);
    g_hash_table_unref(run->under_way);
    g_free(run);
}

static void route_free(void *data) {
    struct route *route = data;
    histogram_clear(&route->latencies);
    g_free(route);
}

struct relay *relay_new(const struct selection *picked, struct listing *flows) {
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){picked, g_ptr_array_new_with_free_func(route_free),
                            map_new(run_flows_free), flows};
    return relay;
}

void relay_free(struct relay *relay) {
    if (!relay)
        return;
    g_hash_table_unref(relay->runs);
    g_ptr_array_unref(relay->routes);
    g_free(relay);
}

static struct run_flows *find_run(struct relay *relay, const struct run *run) {
    struct run_flows *flows = map_ensure(relay->runs, (uint64_t)run->id, sizeof(*flows));
    if (!flows->routes)
        *flows = (struct run_flows){g_hash_table_new(g_str_hash, g_str_equal), map_new(queue_free)};
    return flows;
}

static struct route *find_route(struct relay *relay, struct run_flows *run,
                                const struct item *item) {
    const struct site *site = process_site(item->process, item->event.site);
    struct route *route = g_hash_table_lookup(run->routes, site->name);
    if (!route) {
        g_ptr_array_add(relay->routes, route = g_new(struct route, 1));
        *route = (struct route){item->process->run, site};
        g_hash_table_insert(run->routes, (void *)site->name, route);
    }
    return route;
}

/* The oldest with the step's name, from its own process if there is one, since processes often
 * count from 1 alike. A name that never starts a flow, such as "receive", continues any. */
static GList *find_flow(GQueue *queue, const struct route *route, const struct process *process) {
    GList *best = NULL, *link = queue ? queue->head : NULL;
    for (int tried = 0; link && tried < FLOWS_SEARCHED; link = link->next, tried++) {
        const struct flow *flow = link->data;
        if (route->has_started && flow->route != route)
            continue;
        if (flow->last.process == process)
            return link;
        best = best ? best : link;
    }
    return best;
}

static void count_flow(struct relay *relay, const struct flow *flow) {
    if (!flow->picked)
        return;
    struct route *route = flow->route;
    int64_t latency = flow->last.time - flow->first.time;
    route->count++;
    route->passes += flow->passes;
    route->across_threads += flow->left_thread;
    route->across_processes += flow->left_process;
    if (flow->finished) {
        route->finished++;
        route->total = MIN(route->total + latency, TRACE_MAX_TIME);
        histogram_add(&route->latencies, latency);
    }
    if (relay->flows)
        listing_add(relay->flows, flow, flow->finished ? latency : INT64_MAX, -flow->first.time);
}

static bool is_picked(const struct relay *relay, const struct item *item) {
    return map_get(relay->picked->processes_by_id, (uint64_t)item->process->id) &&
           scope_picks(item);
}

void relay_apply(struct relay *relay, const struct item *item) {
    const struct event *event = &item->event;
    if (event_has_unknown_step(event))
        return;
    struct run_flows *run = find_run(relay, item->process->run);
    struct route *route = find_route(relay, run, item);
    struct waypoint here = {item->process, item->track, event->time};
    GQueue *queue = map_get(run->under_way, event->a);
    if (event->flags == FLOW_START) {
        if (!queue)
            map_set(run->under_way, event->a, queue = g_queue_new());
        if (!route->has_started)
            route->site = process_site(item->process, event->site);
        route->has_started = true;
        struct flow flow = {route, event->a, here, here, .picked = is_picked(relay, item)};
        g_queue_push_tail(queue, g_memdup2(&flow, sizeof(flow)));
        return;
    }
    GList *link = find_flow(queue, route, item->process);
    if (!link) {
        route->unstarted += is_picked(relay, item);
        return;
    }
    struct flow *flow = link->data;
    flow->last = here;
    flow->left_process |= here.process != flow->first.process;
    flow->left_thread |= flow->left_process || here.track != flow->first.track;
    if (!(flow->finished = event->flags == FLOW_FINISH)) {
        flow->passes++;
        return;
    }
    count_flow(relay, flow);
    g_free(flow);
    g_queue_delete_link(queue, link);
    if (queue->length == 0)
        map_remove(run->under_way, event->a);
}

void relay_finish(struct relay *relay) {
    MAP_FOR_EACH(struct run_flows, run, relay->runs)
        MAP_FOR_EACH(GQueue, queue, run->under_way)
            for (GList *link = queue->head; link; link = link->next)
                count_flow(relay, link->data);
}
