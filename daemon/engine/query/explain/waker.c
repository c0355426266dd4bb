#include "query/explain/waker.h"

#include "analysis/flow_tracker.h"
#include "analysis/lock_tracker.h"
#include "base/map.h"
#include "store/read/context_switches.h"
#include "store/read/sampled_threads.h"

/* A woken thread may have to wait for a CPU, so its waker may be done well before the wait ends.
 * Within 1/CLOSE of the wait that is unlikely to be chance, and past 1/NEAR it counts for nothing.
 */
enum { CLOSE = 20, NEAR = 3, NEAR_AT_MOST_NS = 250000000 };
/* The weights of a thread's evidence are added up, and STRONG makes it the likely waker. */
enum { WEAK = 1, STRONG = 2 };

struct suspect {
    struct waker waker;
    int weights[EVIDENCE_LOCK];
};

struct waker_search {
    struct context_switches *schedule;
    const struct instance *waiter;
    struct stretch wait;
    int64_t close, near;
    bool is_sampled;                /* otherwise the waiter may have been working */
    GHashTable *suspects;           /* by process and track */
    struct lock_place signalled_at; /* for EVIDENCE_CONDITION, which only one thread can have */
};

static bool is_waiter(const struct waker_search *search, struct process *process, uint32_t track) {
    const struct instance *waiter = search->waiter;
    return process == waiter->process &&
           process_track(process, track)->tid == process_track(process, waiter->track)->tid;
}

/* @done is when the thread did what may have ended the wait. */
static void add_evidence(struct waker_search *search, struct flow_point done,
                         enum evidence evidence, int weight) {
    if (done.time <= search->wait.start || is_waiter(search, done.process, done.track))
        return;
    struct suspect *suspect = map_ensure(
        search->suspects, map_pair((uint32_t)done.process->id, done.track), sizeof(*suspect));
    int64_t end = MAX(suspect->waker.time.end, MIN(done.time, search->wait.end));
    suspect->waker = (struct waker){done.process,
                                    done.track,
                                    {search->wait.start, end},
                                    MAX(suspect->waker.evidence, evidence)};
    suspect->weights[evidence] = MAX(suspect->weights[evidence], weight);
}

static bool fills_wait(const struct waker_search *search, int64_t start, int64_t end) {
    return MIN(end, search->wait.end) - MAX(start, search->wait.start) >=
           stretch_length(search->wait) / 2;
}

static int64_t distance_to_end(const struct waker_search *search, int64_t time) {
    return ABS(search->wait.end - time);
}

/* For a stretch of work, or a zone. */
static void weigh_timing(struct waker_search *search, int64_t start, struct flow_point end) {
    int64_t distance = distance_to_end(search, end.time);
    if (fills_wait(search, start, end.time) &&
        distance <= (search->is_sampled ? search->near : search->close))
        add_evidence(search, end, EVIDENCE_TIMING,
                     search->is_sampled && distance <= search->close ? STRONG : WEAK);
}

/* The last stretch in which the thread wanted a CPU, of those that began by the wait's end. */
static struct cpu_stretch last_work(const struct waker_search *search, struct process *process,
                                    uint32_t track) {
    struct cpu_stretch last =
        context_switches_stretch(search->schedule, process, track, search->wait.end);
    return last.state == CPU_RUNNING || last.start == 0
               ? last
               : context_switches_stretch(search->schedule, process, track, last.start - 1);
}

static void weigh_thread(struct waker_search *search, struct process *process, uint32_t track) {
    struct cpu_stretch work = last_work(search, process, track);
    if (work.state != CPU_RUNNING || work.start == 0)
        return;
    struct flow_point end = {process, track, work.end};
    weigh_timing(search, work.start, end);
    struct cpu_times times;
    context_switches_times(search->schedule, process, track, search->wait.start, search->wait.end,
                           &times);
    struct cpu_stretch before =
        context_switches_stretch(search->schedule, process, track, work.start - 1);
    bool worked_with_breaks = times.on_cpu + times.preempted >= stretch_length(search->wait) / 2 &&
                              distance_to_end(search, work.end) <= search->close;
    bool woke_just_before = before.state == CPU_BLOCKED &&
                            fills_wait(search, before.start, before.end) &&
                            distance_to_end(search, work.start) <= search->close;
    if (worked_with_breaks || woke_just_before)
        add_evidence(search, end, EVIDENCE_TIMING, WEAK);
}

static void weigh_threads(struct waker_search *search, struct process *process) {
    g_autoptr(GHashTable) threads = map_new(g_free);
    MAP_FOR_EACH(const struct track_info, track, process_tracks(process))
        if (track->kind == TRACK_SAMPLED && track->start <= search->wait.end &&
            (!track->end || track->end >= search->wait.end - search->near))
            weigh_thread(search, process, sampled_thread_find(threads, process, track->id)->track);
}

static struct cursor *read_run(const struct waker_search *search, struct stretch time,
                               uint64_t types, unsigned flags) {
    struct catalog *catalog = search->waiter->process->catalog;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if (process->run == search->waiter->process->run && process->start <= time.end &&
            process->end >= time.start)
            g_array_append_vals(ranges, &(struct scan_range){process, time.start, time.end}, 1);
    return cursor_of_scan(catalog,
                          &(struct scan){SCAN_RANGES(ranges), types, flags | CURSOR_ALL_THREADS});
}

/* A thread may signal from inside a zone, and lose its CPU to the waiter before the zone ends. But
 * a zone that ends later may also be that of a thread which the waiter went on to wake. */
static void weigh_zones(struct waker_search *search) {
    int64_t end = search->wait.end;
    struct stretch around = {end - search->near, end + search->close};
    CLEANUP(cursor_free)
    struct cursor *cursor = read_run(search, around, EVENT_BIT(EVENT_END), CURSOR_ANY_ORDER);
    for (const struct item *item; (item = cursor_next(cursor));) {
        const struct zone *zone = &item->zone;
        if (!fills_wait(search, zone->start, zone->end))
            continue;
        struct cpu_stretch work = last_work(search, item->process, item->track);
        if (zone->end <= end || (work.state == CPU_RUNNING && work.end >= zone->end))
            weigh_timing(search, zone->start,
                         (struct flow_point){item->process, item->track, zone->end});
    }
}

/* A flow's tag is the place of its last step in @steps, from 1. */
static void weigh_flows(struct waker_search *search) {
    const struct instance *waiter = search->waiter;
    struct stretch wait = search->wait;
    struct stretch around = {wait.start - stretch_length(wait), wait.end + search->close};
    CLEANUP(cursor_free) struct cursor *cursor = read_run(search, around, FLOW_EVENTS, 0);
    CLEANUP(flow_tracker_free) struct flow_tracker *flows = flow_tracker_new();
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct flow_point));
    bool has_received = false;
    for (const struct item *item; !has_received && (item = cursor_next(cursor));) {
        struct flow *flow = flow_tracker_apply(flows, item).flow;
        if (!flow)
            continue;
        if (!flow->tag)
            flow->tag = g_array_append_val(steps, flow->last)->len;
        struct flow_point *step = &g_array_index(steps, struct flow_point, flow->tag - 1);
        struct flow_point before = *step, here = *step = flow->last;
        bool is_waiters = flow->first.process == waiter->process &&
                          flow->first.track == waiter->track && flow->first.time <= wait.start;
        if (here.process == waiter->process && here.track == waiter->track) {
            has_received = here.time >= wait.end && item->event.flags != FLOW_START;
            /* The step that the other thread took may be its job's start, and not its end. */
            before.time = is_waiters ? wait.end : before.time;
            if (has_received)
                add_evidence(search, before, EVIDENCE_FLOW, STRONG);
        } else if (is_waiters && flow->is_finished && here.time <= wait.end) {
            add_evidence(search, here, EVIDENCE_FLOW, WEAK);
        }
    }
}

/* A wait on a condition variable is recorded as a release, and an acquisition of the same mutex. */
static void weigh_condition(struct waker_search *search) {
    const struct instance *waiter = search->waiter;
    struct scan_range range = {waiter->process, search->wait.start - search->close,
                               search->wait.end + search->close};
    struct scan scan = {&range, 1, LOCK_EVENTS, CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range.process->catalog, &scan);
    uint64_t mutex = 0;
    struct flow_point signaller = {0};
    for (const struct item *item; (item = cursor_next(cursor));) {
        const struct event *event = &item->event;
        if (item->track != waiter->track) {
            if (event->a == mutex && event->flags == LOCK_ACQUIRED &&
                event->time <= search->wait.end) {
                signaller = (struct flow_point){item->process, item->track, event->time};
                search->signalled_at =
                    lock_place_of_event(item->process, event->site, event->stack);
            }
        } else if (event->time <= search->wait.start) {
            mutex = event->flags == LOCK_RELEASED ? event->a : 0;
        } else {
            if (mutex && event->a == mutex && signaller.process &&
                distance_to_end(search, signaller.time) <= search->near)
                add_evidence(search, signaller, EVIDENCE_CONDITION,
                             search->is_sampled ? STRONG : WEAK);
            return;
        }
    }
}

static int weight_of(const struct suspect *suspect) {
    int weight = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(suspect->weights); i++)
        weight += suspect->weights[i];
    return weight;
}

/* Of equals, the last to be done is the one that the waiter could not go on without. */
static bool is_likelier(const struct suspect *a, const struct suspect *b) {
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b);
    if (a->waker.evidence != b->waker.evidence)
        return a->waker.evidence > b->waker.evidence;
    return a->waker.time.end > b->waker.time.end;
}

struct waker waker_find(struct breakdown *breakdown, const struct instance *waiter,
                        struct stretch wait) {
    g_autoptr(GHashTable) suspects = map_new(g_free);
    int64_t near = MIN(stretch_length(wait) / NEAR, NEAR_AT_MOST_NS);
    struct waker_search search = {breakdown_schedule(breakdown),
                                  waiter,
                                  wait,
                                  MIN(stretch_length(wait) / CLOSE, near),
                                  near,
                                  breakdown_is_sampled(breakdown, waiter),
                                  suspects};
    weigh_condition(&search);
    weigh_flows(&search);
    weigh_zones(&search);
    POINTERS_FOR_EACH(struct process, process, waiter->process->catalog->processes)
        if (search.is_sampled && process->run == waiter->process->run &&
            process->start <= wait.end && process->end >= wait.start)
            weigh_threads(&search, process);
    const struct suspect *best = NULL;
    MAP_FOR_EACH(const struct suspect, suspect, suspects)
        if (!best || is_likelier(suspect, best))
            best = suspect;
    if (!best)
        return (struct waker){0};
    struct waker waker = best->waker;
    waker.confidence = weight_of(best) >= STRONG ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE;
    if (waker.evidence == EVIDENCE_CONDITION)
        waker.place = search.signalled_at;
    return waker;
}
