/* Context switches, paired as viewers need them: a CPU runs one thread at a time, a thread leaves
 * the CPU that it entered, and neither goes back in time. Lost records, the edges of the range and
 * a follower's rounds would each break that. */
#include "export/timeline/timeline_state.h"

#include "base/map.h"
#include "store/read/sampled_threads.h"

struct cpu_turn {
    uint32_t number;
    struct switched_thread *thread; /* NULL while none is known to run */
    int64_t time;
};

struct switched_thread {
    struct process *process;
    uint32_t track;
    struct cpu_turn *cpu; /* NULL unless it is running */
    int64_t time;
    struct event before_range; /* its last switch before the range, until that is written */
};

struct switches {
    GHashTable *cpus, *threads; /* by number; by process and sampled track */
};

void switches_init(struct timeline *timeline) {
    timeline->switches = g_new(struct switches, 1);
    *timeline->switches = (struct switches){map_new(g_free), map_new(g_free)};
}

void switches_free(struct switches *switches) {
    g_hash_table_unref(switches->cpus);
    g_hash_table_unref(switches->threads);
    g_free(switches);
}

static void write_switch(struct timeline *timeline, struct switched_thread *thread, int64_t time,
                         enum cpu_state state) {
    struct cpu_turn *cpu = thread->cpu;
    thread->time = cpu->time = MAX(time, MAX(thread->time, cpu->time));
    timeline->writer->cpu_switch(timeline->data,
                                 timeline_thread(timeline, thread->process, thread->track),
                                 cpu->time, cpu->number, state);
}

static void leave_cpu(struct timeline *timeline, struct switched_thread *thread, int64_t time,
                      enum cpu_state state) {
    if (!thread || !thread->cpu)
        return;
    write_switch(timeline, thread, time, state);
    thread->cpu->thread = NULL;
    thread->cpu = NULL;
}

static void take_switch(struct timeline *timeline, struct switched_thread *thread,
                        const struct event *event) {
    int64_t time = MAX(event->time, thread->process->since);
    enum cpu_state state = event->flags % CPU_STATES;
    leave_cpu(timeline, thread, time, state == CPU_RUNNING ? CPU_PREEMPTED : state);
    if (state != CPU_RUNNING)
        return;
    struct cpu_turn *cpu = map_ensure(timeline->switches->cpus, (uint32_t)event->a, sizeof(*cpu));
    leave_cpu(timeline, cpu->thread, time, CPU_PREEMPTED);
    cpu->number = (uint32_t)event->a;
    cpu->thread = thread;
    thread->cpu = cpu;
    write_switch(timeline, thread, time, CPU_RUNNING);
}

/* Starts the threads that were running when their range began. */
static void catch_up(struct timeline *timeline, GPtrArray *early) {
    POINTERS_FOR_EACH(struct switched_thread, thread, early) {
        take_switch(timeline, thread, &thread->before_range);
        thread->before_range.time = 0;
    }
    g_ptr_array_set_size(early, 0);
}

void switches_add_round(struct timeline *timeline) {
    g_autoptr(GArray) ranges = follow_ranges(&timeline->job->following);
    if (timeline->rounds == 0)
        ARRAY_FOR_EACH(struct scan_range, range, ranges)
            range->since =
                range->since <= MIN(range->until, range->process->end) ? 0 : range->since;
    struct scan_status status = scan_status_branch(&timeline->job->catalog->status);
    struct scan scan = {SCAN_RANGES(ranges), EVENT_BIT(EVENT_SCHEDULE), CURSOR_ALL_THREADS,
                        &status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(timeline->job->catalog, &scan);
    g_autoptr(GHashTable) memo = map_new(g_free);
    g_autoptr(GPtrArray) early = g_ptr_array_new();
    for (const struct item *item; (item = cursor_next(cursor));
         output_pace(timeline->job->output)) {
        const struct sampled_thread *found = sampled_thread_find(memo, item->process, item->track);
        if (!found->is_picked || event_is_wait_stack(&item->event))
            continue;
        struct switched_thread *thread =
            map_ensure(timeline->switches->threads,
                       map_pair((uint32_t)item->process->id, item->track), sizeof(*thread));
        thread->process = item->process;
        thread->track = found->track;
        if (item->event.time >= item->process->since) {
            catch_up(timeline, early);
            take_switch(timeline, thread, &item->event);
            continue;
        }
        if (!thread->before_range.time)
            g_ptr_array_add(early, thread);
        thread->before_range = item->event;
    }
    catch_up(timeline, early);
}

void switches_finish(struct timeline *timeline, bool only_spent) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, timeline->switches->threads);
    for (void *value; g_hash_table_iter_next(&iter, NULL, &value);) {
        struct switched_thread *thread = value;
        if (only_spent && !export_drops(thread->process))
            continue;
        leave_cpu(timeline, thread, process_last_time(thread->process), CPU_UNKNOWN);
        g_hash_table_iter_remove(&iter);
    }
}
