/* Frames. One of Tracy's frame sets has either marks, or starts and ends that do not overlap. So a
 * name may need several sets. */
#include "export/tracy/state.h"

#include "analysis/frame_tracker.h"
#include "analysis/row_packer.h"
#include "base/map.h"

struct shown_set {
    uint32_t key;
    int64_t time;
};

/* The sets of one name. */
struct shown_frames {
    struct named_record name;
    void *marks;             /* a struct shown_set, or NULL */
    struct row_packer pairs; /* each row is a struct shown_set */
};

struct process_frames {
    struct process *process;
    struct frame_tracker *tracker;
    struct by_name_map *names; /* of struct shown_frames */
    GPtrArray *sets;           /* owns every struct shown_set */
};

static void shown_frames_free(void *data) {
    row_packer_clear(&((struct shown_frames *)data)->pairs);
    g_free(data);
}

static void process_frames_free(void *data) {
    struct process_frames *own = data;
    frame_tracker_free(own->tracker);
    by_name_map_free(own->names);
    g_ptr_array_unref(own->sets);
    g_free(own);
}

GHashTable *tracy_frames_new(void) {
    return map_new(process_frames_free);
}

static struct shown_set *add_set(struct tracy *tracy, struct process_frames *own,
                                 const struct shown_frames *frames, bool of_marks) {
    const struct timeline_process *owner = timeline_owner(tracy->timeline, own->process);
    const char *name = frames->name.site->name;
    bool is_main = of_marks && !tracy->has_main_frames && strcmp(name, "frame") == 0;
    tracy->has_main_frames |= is_main;
    struct shown_set *set = g_new0(struct shown_set, 1);
    set->key = is_main ? 0 : tracy_name_key(tracy->names, owner, name, true);
    g_ptr_array_add(own->sets, set);
    return set;
}

static void put_step(struct tracy *tracy, struct shown_set *set, enum tracy_item item,
                     int64_t time) {
    tracy_wire_pace(tracy->wire);
    tracy_put_item(tracy->wire, item);
    tracy_put_time(tracy->wire, tracy_keep_order(tracy, &set->time, time));
    tracy_put(tracy->wire, set->key, 8);
}

static void put_pair(struct tracy *tracy, struct process_frames *own,
                     const struct interval *frame) {
    struct shown_frames *frames = by_name_map_get(own->names, own->process, frame->site);
    int64_t start = MAX(frame->start, own->process->since);
    void **set = row_packer_place(&frames->pairs, start, frame->end);
    if (!*set)
        *set = add_set(tracy, own, frames, false);
    put_step(tracy, *set, TRACY_FRAME_START, start);
    put_step(tracy, *set, TRACY_FRAME_END, frame->end);
}

static void put_mark(struct tracy *tracy, struct process_frames *own, const struct event *mark) {
    struct shown_frames *frames = by_name_map_get(own->names, own->process, mark->site);
    if (!frames->marks)
        frames->marks = add_set(tracy, own, frames, true);
    put_step(tracy, frames->marks, TRACY_FRAME_MARK, mark->time);
}

void tracy_frames_add(struct tracy *tracy, const struct item *item) {
    struct process_frames *own =
        map_ensure(tracy->frames, (uint64_t)item->process->id, sizeof(*own));
    if (!own->process)
        *own =
            (struct process_frames){item->process, frame_tracker_new(),
                                    by_name_map_new(sizeof(struct shown_frames), shown_frames_free),
                                    g_ptr_array_new_with_free_func(g_free)};
    struct frame_change change = frame_tracker_apply(own->tracker, item);
    if (!change.data || !interval_end_is_picked(item))
        return;
    tracy->repairs[REPAIR_UNBALANCED_FRAME] += change.is_unbalanced;
    if (item->event.flags == FRAME_MARK)
        put_mark(tracy, own, &item->event);
    else if (change.has_ended)
        put_pair(tracy, own, &change.frame);
}

void tracy_frames_finish(struct tracy *tracy, bool only_spent) {
    MAP_FOR_EACH(struct process_frames, own, tracy->frames) {
        if (only_spent && !export_drops(own->process))
            continue;
        g_autoptr(GArray) open = frame_tracker_open(own->tracker);
        ARRAY_FOR_EACH(const struct interval, frame, open)
            if (interval_is_picked(frame))
                put_pair(tracy, own, frame);
        g_hash_table_iter_remove(&own_iter);
    }
}
