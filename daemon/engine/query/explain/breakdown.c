#include "query/explain/breakdown.h"

#include "base/map.h"
#include "query/global_sites.h"
#include "store/read/chunks.h"
#include "store/read/context_switches.h"
#include "store/read/cursor.h"
#include "store/read/totals.h"
#include "trace/summary.h"

/* SHORTEST_ABSENCE_NS: no thread can leave the CPU and come back in less time. */
enum { SHORTEST_ABSENCE_NS = 1000, PATH_MAX_DEPTH = 256 };

/* An instance with more than MAX_CHUNKS_WALKED chunks is read from the summaries, unless it has
 * waits, which they do not show. Reading summaries takes about as long as reading SUMMARY_EFFORT
 * events. */
enum { MAX_CHUNKS_WALKED = 32, SUMMARY_EFFORT = 1500000 };
#define UNSUMMARISED_EVENTS                                                                        \
    (EVENT_BIT(EVENT_LOCK) | EVENT_BIT(EVENT_PAUSE) | EVENT_BIT(EVENT_FIBER_LEAVE))

struct breakdown {
    struct summary *tree; /* only its nodes, which hold places in place of sites */
    struct global_sites *places;
    struct context_switches *schedule;
    GArray *sums;  /* of struct path_time, by path; NULL between reads */
    GArray *waits; /* of struct lock_wait, from 1 */
    int64_t effort;
};

struct instance_walk {
    struct breakdown *breakdown;
    const struct instance *instance;
    bool is_sampled;
    GArray *places;         /* by site; 0 until known */
    struct path_time *open; /* the calls under way; the first is the instance's own */
    uint32_t top, capacity;
    int64_t time; /* accounted up to here */
    bool is_paused, is_suspended, is_waiting;
    struct lock_wait wait;
};

struct breakdown *breakdown_new(struct catalog *catalog) {
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){
        summary_new(), global_sites_new(), context_switches_new(catalog, NULL),
        .waits = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct lock_wait)), 1)};
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown) {
    if (!breakdown)
        return;
    summary_free(breakdown->tree);
    global_sites_free(breakdown->places);
    context_switches_free(breakdown->schedule);
    g_array_unref(breakdown->waits);
    g_free(breakdown);
}

struct context_switches *breakdown_schedule(const struct breakdown *breakdown) {
    return breakdown->schedule;
}

static uint32_t path_inside(struct instance_walk *walk, uint32_t parent, uint32_t id) {
    const struct site *site = process_site(walk->instance->process, id);
    if (site->id >= walk->places->len)
        g_array_set_size(walk->places, site->id + 1);
    uint32_t *place = &g_array_index(walk->places, uint32_t, site->id);
    if (!*place)
        *place = global_sites_number(walk->breakdown->places, site);
    return summary_node(walk->breakdown->tree, parent, *place);
}

static void enter(struct instance_walk *walk, uint32_t site, bool counts) {
    if (++walk->top == walk->capacity)
        walk->open = g_renew(struct path_time, walk->open, walk->capacity *= 2);
    struct path_time *call = &walk->open[walk->top];
    *call = (struct path_time){.path = path_inside(walk, call[-1].path, site),
                               .count = counts,
                               .longest_call.start = walk->time};
}

static void keep_longer(struct stretch *longest, struct stretch stretch) {
    if (stretch_length(stretch) > stretch_length(*longest))
        *longest = stretch;
}

static struct path_time *sum_of(struct instance_walk *walk, uint32_t path) {
    GArray *sums = walk->breakdown->sums;
    if (path >= sums->len)
        g_array_set_size(sums, path + 1);
    return &g_array_index(sums, struct path_time, path);
}

static void add_call(struct instance_walk *walk, const struct path_time *call) {
    struct path_time *sum = sum_of(walk, call->path);
    sum->count += call->count;
    for (int part = 0; part < TIME_PARTS; part++)
        sum->parts[part] += call->parts[part];
    keep_longer(&sum->longest_call, call->longest_call);
    keep_longer(&sum->longest_block, call->longest_block);
}

static void leave(struct instance_walk *walk, struct path_time *call) {
    call->longest_call.end = walk->time;
    add_call(walk, call);
}

static void find_longest_block(struct instance_walk *walk, struct path_time *call, int64_t until) {
    for (int64_t time = walk->time; time < until;) {
        struct cpu_stretch stretch = context_switches_stretch(
            walk->breakdown->schedule, walk->instance->process, walk->instance->track, time);
        if (stretch.state == CPU_BLOCKED)
            keep_longer(&call->longest_block, (struct stretch){time, MIN(stretch.end, until)});
        time = stretch.end;
    }
}

static void add_running_time(struct instance_walk *walk, struct path_time *call, int64_t until) {
    int64_t gap = until - walk->time;
    if (walk->is_sampled && gap >= SHORTEST_ABSENCE_NS) {
        struct cpu_times times;
        context_switches_times(walk->breakdown->schedule, walk->instance->process,
                               walk->instance->track, walk->time, until, &times);
        call->parts[PART_BLOCKED] += times.blocked;
        call->parts[PART_PREEMPTED] += times.preempted;
        gap -= times.blocked + times.preempted;
        if (times.blocked > stretch_length(call->longest_block))
            find_longest_block(walk, call, until);
    } else if (!walk->is_sampled) {
        keep_longer(&call->longest_block, (struct stretch){walk->time, until});
    }
    call->parts[PART_WORK] += gap;
}

/* The path need not be the one that asked for the lock: mutex::lock() may be traced. */
static void add_waiting_time(struct instance_walk *walk, struct path_time *call, int64_t until) {
    GArray *waits = walk->breakdown->waits;
    struct path_time *sum = sum_of(walk, call->path);
    if (!sum->longest_wait)
        sum->longest_wait = g_array_set_size(waits, waits->len + 1)->len - 1;
    struct lock_wait *longest = &g_array_index(waits, struct lock_wait, sum->longest_wait);
    walk->wait.time = (struct stretch){walk->time, until};
    if (stretch_length(walk->wait.time) > stretch_length(longest->time))
        *longest = walk->wait;
    call->parts[PART_LOCK] += until - walk->time;
}

static void pass_time(struct instance_walk *walk, int64_t until) {
    struct path_time *call = &walk->open[walk->top];
    int64_t gap = until - walk->time;
    if (gap <= 0)
        return;
    /* A zone that was open at the start counts as a call only if some of it lies inside. */
    for (uint32_t place = walk->top; place > 0 && !walk->open[place].count; place--)
        walk->open[place].count = 1;
    if (walk->is_paused)
        call->parts[PART_PAUSED] += walk->instance->level ? 0 : gap;
    else if (walk->is_suspended)
        call->parts[PART_SUSPENDED] += gap;
    else if (walk->is_waiting)
        add_waiting_time(walk, call, until);
    else
        add_running_time(walk, call, until);
    walk->time = until;
}

static void see_lock(struct instance_walk *walk, const struct event *event) {
    unsigned step = event_lock_step(event);
    if (step == LOCK_RELEASED)
        return;
    walk->is_waiting = step == LOCK_WAITING;
    walk->wait = (struct lock_wait){event->a, event->site, event->stack};
}

static bool ends_zone(const struct item *item) {
    unsigned type = item->event.type;
    return (type == EVENT_END || type == EVENT_ABANDON || type == EVENT_MOVED) &&
           item->zone.state != ZONE_OPEN;
}

/* Learns from the first event which zones were open before it. */
static void start_walk(struct instance_walk *walk, const struct item *item) {
    uint32_t depth = item->zone_tracker->depth - (item->event.type == EVENT_BEGIN);
    for (uint32_t level = walk->instance->level + 1; level <= depth; level++)
        enter(walk, item->zone_tracker->zones[level].site, false);
    if (ends_zone(item) && depth >= walk->instance->level)
        enter(walk, item->zone.site, false);
}

/* A stretch may have no event, and may begin while its thread waits for a lock. Returns the time
 * from which the events are still to be read. */
static int64_t start_stretch(struct instance_walk *walk) {
    const struct instance *instance = walk->instance;
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(instance->process, instance->start);
    const struct zone_tracker *zones = map_get(snapshot, instance->track);
    if (!zones)
        return instance->start;
    for (uint32_t level = 1; level <= zones->depth; level++)
        enter(walk, zones->zones[level].site, false);
    walk->is_suspended = zones->suspended;
    struct scan_range last = {instance->process, zones->time, zones->time};
    struct scan scan = {&last, 1, EVENT_BIT(EVENT_LOCK), CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(last.process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        if (item->track == instance->track)
            see_lock(walk, &item->event);
    return instance->start + 1;
}

static void see_event(struct instance_walk *walk, const struct item *item) {
    const struct event *event = &item->event;
    const struct zone_tracker *zone_tracker = item->zone_tracker;
    uint32_t level = walk->instance->level, top = MAX(zone_tracker->depth, level) - level;
    pass_time(walk, event->time);
    if (event->type == EVENT_LOCK) {
        see_lock(walk, event);
    } else if (event->type == EVENT_HIDDEN) {
        int64_t *parts = walk->open[walk->top].parts;
        int64_t hidden = (int64_t)MIN(event->a, (uint64_t)MAX(parts[PART_WORK], 0));
        parts[PART_WORK] -= hidden;
        parts[PART_HIDDEN] += hidden;
    } else if (event->type == EVENT_ZONE_NAME) {
        for (uint32_t place = 1; place <= MIN(walk->top, top); place++)
            walk->open[place].path = path_inside(walk, walk->open[place - 1].path,
                                                 zone_tracker->zones[level + place].site);
    }
    while (walk->top > top)
        leave(walk, &walk->open[walk->top--]);
    while (walk->top < top)
        enter(walk, zone_tracker->zones[level + walk->top + 1].site,
              event->time < walk->instance->end || event->time == walk->instance->start);
    walk->is_paused = zone_tracker->paused && zone_tracker->depth <= zone_tracker->paused_depth;
    walk->is_suspended = zone_tracker->suspended;
}

/* Leaves out the paths that the instance was not in. */
static GArray *take_sums(struct breakdown *breakdown) {
    GArray *sums = STEAL(breakdown->sums);
    guint kept = 0;
    for (uint32_t path = 0; path < sums->len; path++) {
        struct path_time sum = g_array_index(sums, struct path_time, path);
        sum.path = path;
        for (int part = 0; part < TIME_PARTS; part++)
            sum.self += sum.parts[part];
        if (sum.count || sum.self)
            g_array_index(sums, struct path_time, kept++) = sum;
    }
    if (kept == sums->len)
        return sums;
    GArray *fewer = g_array_sized_new(FALSE, FALSE, sizeof(struct path_time), kept);
    g_array_append_vals(fewer, sums->data, kept);
    g_array_unref(sums);
    return fewer;
}

bool breakdown_is_sampled(struct breakdown *breakdown, const struct instance *instance) {
    return context_switches_times(breakdown->schedule, instance->process, instance->track,
                                  instance->start, instance->end, &(struct cpu_times){0});
}

static void read_events(struct instance_walk *walk, struct scan_range range) {
    const struct instance *instance = walk->instance;
    walk->open = g_new0(struct path_time, walk->capacity = 16);
    walk->open[0].longest_call.start = instance->start;
    bool started = instance->kind == INSTANCE_STRETCH;
    if (started)
        range.since = start_stretch(walk);
    struct scan scan = {&range, 1, EVENT_BITS_ALL, CURSOR_ANY_ORDER | CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range.process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor)); walk->breakdown->effort++) {
        if (item->track != instance->track)
            continue;
        if (!started)
            start_walk(walk, item);
        started = true;
        see_event(walk, item);
    }
    pass_time(walk, instance->end);
    for (uint32_t place = 0; place <= walk->top; place++)
        leave(walk, &walk->open[place]);
    g_free(walk->open);
}

/* Zones at the instance's depth or outside it have no self time during the instance, except for the
 * instance itself. */
static void read_summaries(struct instance_walk *walk, const struct scan_range *range) {
    const struct instance *instance = walk->instance;
    CLEANUP(summary_free)
    struct summary *tree =
        totals_of_range(&range->process->catalog->status, range, TOTALS_TREE | TOTALS_BY_TRACK)
            .summary;
    g_autofree struct {
        uint32_t path, depth;
        bool is_ours;
    } *ours = g_malloc0_n(tree->n_nodes, sizeof(*ours));
    int64_t rest = instance->duration;
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        ours[index] = ours[node->parent];
        if (node->parent == 0)
            ours[index].is_ours = node->site == instance->track;
        else if (ours[index].is_ours && ++ours[index].depth > instance->level) {
            ours[index].path = path_inside(walk, ours[index].path, node->site);
            add_call(walk, &(struct path_time){ours[index].path, .count = node->count,
                                               .parts[PART_WORK] = node->self});
            rest -= node->self;
        }
    }
    add_call(walk, &(struct path_time){.parts[PART_WORK] = rest});
    walk->breakdown->effort += SUMMARY_EFFORT;
}

GArray *breakdown_read(struct breakdown *breakdown, const struct instance *instance) {
    breakdown->sums = g_array_new(FALSE, TRUE, sizeof(struct path_time));
    g_autoptr(GArray) places = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct instance_walk walk = {.breakdown = breakdown,
                                 .instance = instance,
                                 .is_sampled = breakdown_is_sampled(breakdown, instance),
                                 .places = places,
                                 .time = instance->start};
    add_call(&walk, &(struct path_time){.count = 1});
    struct scan_range range = {instance->process, instance->start, instance->end};
    struct chunk_count count = chunks_count(&range);
    if (count.chunks > MAX_CHUNKS_WALKED && !(count.types & UNSUMMARISED_EVENTS) &&
        !walk.is_sampled && process_picks_track(instance->process, instance->track))
        read_summaries(&walk, &range);
    else
        read_events(&walk, range);
    return take_sums(breakdown);
}

struct lock_wait breakdown_wait(const struct breakdown *breakdown, const struct path_time *time) {
    return g_array_index(breakdown->waits, struct lock_wait, time->longest_wait);
}

int64_t breakdown_effort(const struct breakdown *breakdown) {
    return breakdown->effort;
}

const struct site *breakdown_site(const struct breakdown *breakdown,
                                  const struct instance *instance, uint32_t path) {
    return path ? global_sites_site(breakdown->places, breakdown->tree->nodes[path].site)
           : instance->level ? instance->site
                             : NULL;
}

uint32_t breakdown_path_of(struct breakdown *breakdown, const struct instance *instance,
                           const struct zone_tracker *zones) {
    uint32_t path = 0;
    for (uint32_t level = instance->level + 1; level <= zones->depth; level++) {
        const struct site *site = process_site(instance->process, zones->zones[level].site);
        path = summary_node(breakdown->tree, path, global_sites_number(breakdown->places, site));
    }
    return path;
}

uint32_t breakdown_depth(const struct breakdown *breakdown, const struct instance *instance,
                         uint32_t path) {
    uint32_t depth = instance->level;
    for (; path; path = breakdown->tree->nodes[path].parent)
        depth++;
    return depth;
}

char *breakdown_path(const struct breakdown *breakdown, const struct instance *instance,
                     uint32_t path) {
    GString *text = g_string_new(NULL);
    for (int depth = 0; depth < PATH_MAX_DEPTH; depth++) {
        const struct site *site = breakdown_site(breakdown, instance, path);
        if (site) {
            g_string_prepend(text, depth ? " > " : "");
            g_string_prepend(text, site->name);
        }
        if (!path)
            break;
        path = breakdown->tree->nodes[path].parent;
    }
    return g_string_free(text, FALSE);
}
