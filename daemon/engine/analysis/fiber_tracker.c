#include "analysis/fiber_tracker.h"

#include "base/map.h"

struct fiber_tracker *fiber_tracker_new(void) {
    struct fiber_tracker *tracker = g_new(struct fiber_tracker, 1);
    tracker->fibers = map_new(g_free);
    return tracker;
}

void fiber_tracker_free(struct fiber_tracker *tracker) {
    if (tracker)
        g_hash_table_unref(tracker->fibers);
    g_free(tracker);
}

static bool have_one_name(struct process *process, uint32_t site, uint32_t other) {
    return site == other ||
           strcmp(process_site(process, site)->name, process_site(process, other)->name) == 0;
}

struct fiber *fiber_tracker_apply(struct fiber_tracker *tracker, const struct item *item) {
    struct process *process = item->process;
    const struct event *event = &item->event;
    uint64_t key = map_pair((uint32_t)process->id, item->track);
    if (event->type == EVENT_FIBER_LEAVE) {
        struct fiber *fiber = map_get(tracker->fibers, key);
        if (!fiber || !fiber->turn.is_open)
            return NULL;
        fiber->turn.end = event->time;
        fiber->turn.is_open = false;
        return fiber;
    }
    struct fiber *fiber = map_ensure(tracker->fibers, key, sizeof(*fiber));
    if (!fiber->turn.process || !have_one_name(process, fiber->turn.site, event->site))
        *fiber = (struct fiber){.thread = (uint32_t)event->a};
    fiber->previous_thread = fiber->thread;
    fiber->thread = (uint32_t)event->a;
    fiber->turn = (struct interval){
        process,        event->site, item->track, event->time, process_range_end(process),
        .is_open = true};
    return fiber;
}

void fiber_tracker_save(const struct fiber_tracker *tracker, struct state_saver *saver) {
    MAP_FOR_EACH(const struct fiber, fiber, tracker->fibers) {
        const struct interval *turn = &fiber->turn;
        int64_t track_end = process_track(turn->process, turn->track)->end;
        if (!turn->is_open && track_end && track_end <= saver->time)
            continue;
        uint32_t earlier_thread = turn->is_open ? fiber->previous_thread : fiber->thread;
        /* At time 0, so that this turn ends none that its thread is running now. */
        if (!turn->is_open || earlier_thread != fiber->thread) {
            state_saver_add(
                saver, turn->track, NULL,
                (struct event){0, EVENT_FIBER_ENTER, .site = turn->site, earlier_thread});
            state_saver_add(saver, turn->track, NULL,
                            (struct event){0, EVENT_FIBER_LEAVE, .a = earlier_thread});
        }
        if (turn->is_open)
            state_saver_add(
                saver, turn->track, fiber->data,
                (struct event){turn->start, EVENT_FIBER_ENTER, .site = turn->site, fiber->thread});
    }
}
