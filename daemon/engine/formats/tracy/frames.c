/* Frames. A set is either of marks or of starts and ends, so a name used both ways makes two. */
#include "formats/tracy/state.h"

#include "base/map.h"

struct frame_set {
    uint32_t key;
    bool is_named;
    int64_t time;
};

struct frame_sets {
    struct process *process;
    const char *name;
    struct frame_set marks, spans;
    bool is_open;
    int64_t start;
};

static void put_frame(struct tracy *tracy, struct frame_sets *sets, enum tracy_item item,
                      int64_t time) {
    struct frame_set *set = item == TRACY_FRAME_MARK ? &sets->marks : &sets->spans;
    if (!set->is_named) {
        const struct timeline_process *owner = timeline_owner(tracy->timeline, sets->process);
        bool is_main =
            item == TRACY_FRAME_MARK && !tracy->has_main_frames && strcmp(sets->name, "frame") == 0;
        tracy->has_main_frames |= is_main;
        set->key = is_main ? 0 : tracy_name_key(tracy->names, owner, sets->name, true);
        set->is_named = true;
    }
    tracy_wire_pace(tracy->wire);
    tracy_put_item(tracy->wire, item);
    tracy_put_time(tracy->wire, tracy_keep_order(tracy, &set->time, time));
    tracy_put(tracy->wire, set->key, 8);
}

/* The start is sent with the end, when it is known whether the frame reaches the range. */
static void close_frame(struct tracy *tracy, struct frame_sets *sets, int64_t time) {
    if (sets->is_open && time >= sets->process->since) {
        put_frame(tracy, sets, TRACY_FRAME_START, MAX(sets->start, sets->process->since));
        put_frame(tracy, sets, TRACY_FRAME_END, time);
    }
    sets->is_open = false;
}

void tracy_frames_add(struct tracy *tracy, const struct item *item) {
    const struct event *event = &item->event;
    struct process *process = item->process;
    if (event_has_unknown_step(event) || !process_picks_site(process, event->site))
        return;
    struct frame_sets *sets =
        map_ensure(tracy->frame_sets, tracy_namesake_key(tracy, item), sizeof(*sets));
    sets->process = process;
    sets->name = process_site(process, event->site)->name;
    bool on_picked_track = process_picks_track(process, item->track);
    bool is_picked = on_picked_track && event->time >= process->since;
    if (event->flags == FRAME_MARK) {
        if (is_picked)
            put_frame(tracy, sets, TRACY_FRAME_MARK, event->time);
        return;
    }
    bool is_start = event->flags == FRAME_START;
    tracy->repairs[REPAIR_UNBALANCED_FRAME] += is_picked && is_start == sets->is_open;
    close_frame(tracy, sets, event->time);
    sets->is_open = is_start && on_picked_track;
    sets->start = event->time;
}

void tracy_frames_finish(struct tracy *tracy, bool only_spent) {
    MAP_FOR_EACH(struct frame_sets, sets, tracy->frame_sets) {
        if (only_spent && !sets->process->is_spent)
            continue;
        close_frame(tracy, sets, process_last_time(sets->process));
        g_hash_table_iter_remove(&sets_iter);
    }
}
