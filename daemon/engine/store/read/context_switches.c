#include "store/read/context_switches.h"

#include "base/map.h"
#include "store/read/cursor.h"
#include "store/read/sampled_threads.h"

enum { CHANGES_PER_SUM = 32 };

struct state_times {
    int64_t ns[CPU_STATES];
};

struct states {
    GArray *changes; /* time * 4 + cpu_state, from a first of 0 */
    GArray *sums;    /* the state_times before every CHANGES_PER_SUM-th change */
    struct state_times total;
    int64_t known_until;
    struct states *fiber; /* while loading: the one that the thread is running */
    guint last_found;
};

struct context_switches {
    struct catalog *catalog;
    GArray *ranges;
    GHashTable *states; /* by process and tid; NULL until loaded */
    uint64_t last_track;
    struct states *last_states;
};

static void states_free(void *data) {
    struct states *states = data;
    g_array_unref(states->changes);
    g_array_unref(states->sums);
    g_free(states);
}

static int64_t time_at(const struct states *states, guint index) {
    return g_array_index(states->changes, int64_t, index) / CPU_STATES;
}

static enum cpu_state state_at(const struct states *states, guint index) {
    return g_array_index(states->changes, int64_t, index) % CPU_STATES;
}

static void append(struct states *states, int64_t time, enum cpu_state state) {
    guint last = states->changes->len - 1;
    if (state == state_at(states, last))
        return;
    time = CLAMP(time, time_at(states, last), TRACE_MAX_TIME);
    states->total.ns[state_at(states, last)] += time - time_at(states, last);
    if (states->changes->len % CHANGES_PER_SUM == 0)
        g_array_append_val(states->sums, states->total);
    g_array_append_vals(states->changes, &(int64_t){time * CPU_STATES + state}, 1);
}

static void change(struct states *states, int64_t time, enum cpu_state state, int64_t known_until) {
    if (time > states->known_until)
        append(states, states->known_until, CPU_UNKNOWN);
    states->known_until = known_until;
    if (time <= known_until)
        append(states, time, state);
}

static uint64_t key_of(struct process *process, uint32_t track) {
    return map_pair((uint32_t)process->id, (uint32_t)process_track(process, track)->tid);
}

static struct states *ensure_states(struct context_switches *schedule, struct process *process,
                                    uint32_t track) {
    struct states *states = map_ensure(schedule->states, key_of(process, track), sizeof(*states));
    if (!states->changes) {
        states->changes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int64_t)), 1);
        states->sums = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct state_times)), 1);
    }
    return states;
}

static void take_event(struct context_switches *schedule, const struct item *item) {
    const struct event *event = &item->event;
    bool is_switch = event->type == EVENT_SCHEDULE;
    struct states *thread =
        ensure_states(schedule, item->process, is_switch ? item->track : (uint32_t)event->a);
    if (is_switch) {
        int64_t end = process_track(item->process, item->track)->end;
        change(thread, event->time, event->flags % CPU_STATES, end ? end : item->process->end);
    } else {
        thread->fiber = ensure_states(schedule, item->process, item->track);
    }
    bool leaves = event->type == EVENT_FIBER_LEAVE;
    if (thread->fiber)
        change(thread->fiber, event->time,
               leaves ? CPU_UNKNOWN : state_at(thread, thread->changes->len - 1),
               thread->known_until);
    if (leaves)
        thread->fiber = NULL;
}

static void load(struct context_switches *schedule) {
    schedule->states = map_new(states_free);
    g_autoptr(GArray) ranges = sampled_ranges(schedule->ranges);
    struct scan_status status = scan_status_branch(&schedule->catalog->status);
    uint64_t types =
        EVENT_BIT(EVENT_SCHEDULE) | EVENT_BIT(EVENT_FIBER_ENTER) | EVENT_BIT(EVENT_FIBER_LEAVE);
    struct scan scan = {SCAN_RANGES(ranges), types, CURSOR_ALL_THREADS, &status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(schedule->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        take_event(schedule, item);
    MAP_FOR_EACH(struct states, states, schedule->states)
        append(states, states->known_until, CPU_UNKNOWN);
}

struct context_switches *context_switches_new(struct catalog *catalog, GArray *ranges) {
    struct context_switches *schedule = g_new(struct context_switches, 1);
    *schedule =
        (struct context_switches){.catalog = catalog,
                                  .ranges = ranges ? g_array_ref(ranges) : scan_ranges_of(catalog),
                                  .last_track = UINT64_MAX};
    return schedule;
}

void context_switches_free(struct context_switches *schedule) {
    if (!schedule)
        return;
    g_array_unref(schedule->ranges);
    if (schedule->states)
        g_hash_table_unref(schedule->states);
    g_free(schedule);
}

/* The last change at or before @time. */
static guint find(struct states *states, int64_t time) {
    guint low = states->last_found, count = states->changes->len;
    if (time_at(states, low) <= time && (low + 1 == count || time < time_at(states, low + 1)))
        return low;
    low = 0;
    for (guint high = count; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        *(time_at(states, middle) <= time ? &low : &high) = middle;
    }
    return states->last_found = low;
}

static struct state_times times_before(const struct states *states, guint index, int64_t time) {
    struct state_times times =
        g_array_index(states->sums, struct state_times, index / CHANGES_PER_SUM);
    for (guint at = index - index % CHANGES_PER_SUM; at <= index; at++)
        times.ns[state_at(states, at)] +=
            (at < index ? time_at(states, at + 1) : time) - time_at(states, at);
    return times;
}

static struct states *states_of(struct context_switches *schedule, struct process *process,
                                uint32_t track) {
    if (!schedule->states)
        load(schedule);
    if (schedule->last_track != map_pair((uint32_t)process->id, track)) {
        schedule->last_track = map_pair((uint32_t)process->id, track);
        schedule->last_states = map_get(schedule->states, key_of(process, track));
    }
    return schedule->last_states;
}

struct time_range schedule_running_around(struct context_switches *schedule,
                                          struct process *process, uint32_t track, int64_t time) {
    struct states *states = states_of(schedule, process, track);
    guint index = states ? find(states, time) : 0;
    /* The last state is always CPU_UNKNOWN. */
    if (!states || state_at(states, index) != CPU_RUNNING)
        return (struct time_range){0};
    return (struct time_range){true, time_at(states, index), time_at(states, index + 1)};
}

bool context_switches_times(struct context_switches *schedule, struct process *process,
                            uint32_t track, int64_t from, int64_t to, struct cpu_times *out) {
    struct states *states = states_of(schedule, process, track);
    *out = (struct cpu_times){0};
    if (!states || to < from)
        return false;
    guint first = find(states, from), last = find(states, to);
    struct state_times before = {0}, after = {0};
    if (first == last) {
        after.ns[state_at(states, first)] = to - from;
    } else {
        before = times_before(states, first, from);
        after = times_before(states, last, to);
    }
    *out = (struct cpu_times){after.ns[CPU_RUNNING] - before.ns[CPU_RUNNING],
                              after.ns[CPU_BLOCKED] - before.ns[CPU_BLOCKED],
                              after.ns[CPU_PREEMPTED] - before.ns[CPU_PREEMPTED]};
    return first != last || state_at(states, first) != CPU_UNKNOWN;
}

static enum cpu_state stretch_state_at(const struct states *states, guint index) {
    return state_at(states, index) == CPU_PREEMPTED ? CPU_RUNNING : state_at(states, index);
}

struct cpu_stretch context_switches_stretch(struct context_switches *schedule,
                                            struct process *process, uint32_t track, int64_t time) {
    struct states *states = states_of(schedule, process, track);
    if (!states)
        return (struct cpu_stretch){CPU_UNKNOWN, 0, TRACE_MAX_TIME};
    guint first = find(states, time), after = first + 1, count = states->changes->len;
    enum cpu_state state = stretch_state_at(states, first);
    while (first > 0 && stretch_state_at(states, first - 1) == state)
        first--;
    while (after < count && stretch_state_at(states, after) == state)
        after++;
    return (struct cpu_stretch){state, time_at(states, first),
                                after < count ? time_at(states, after) : TRACE_MAX_TIME};
}
