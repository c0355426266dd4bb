/* The lock tracker decides who waits and who holds. This file sends each change in that to the
 * viewer. */
#include "export/tracy/state.h"

#include "analysis/lock_ids.h"
#include "base/map.h"
#include "query/locks/lock_place.h"

enum { MAX_THREADS_ON_A_LOCK = 64, KIND_SHARED = 1 };

/* One of the viewer's locks. A lock with many threads takes several. */
struct lock_part {
    uint32_t id, threads;
    int64_t time;
    const struct shown_thread *owner; /* who holds it exclusively */
};

struct shown_lock {
    GPtrArray *parts, *holders;
};

struct shown_thread {
    const struct lock_thread *state; /* good while it waits or holds */
    struct lock_part *part;
    uint32_t thread;
    bool is_waiting, is_holding;
    enum lock_mode mode; /* of the wait or the hold */
};

/* Each process has a tracker of its own, to be freed when it ends. */
struct process_locks {
    struct lock_tracker *tracker;
    struct lock_ids *ids;
    GHashTable *locks;   /* by lock id */
    GHashTable *threads; /* by lock id and track */
};

struct tracy_locks {
    GHashTable *processes; /* of process_locks, by the process's id */
    uint32_t parts;
};

static void shown_lock_free(void *data) {
    struct shown_lock *lock = data;
    g_ptr_array_unref(lock->parts);
    g_ptr_array_unref(lock->holders);
    g_free(lock);
}

static void process_locks_free(void *data) {
    struct process_locks *own = data;
    g_hash_table_unref(own->threads);
    g_hash_table_unref(own->locks);
    lock_ids_free(own->ids);
    lock_tracker_free(own->tracker);
    g_free(own);
}

struct tracy_locks *tracy_locks_new(void) {
    struct tracy_locks *locks = g_new(struct tracy_locks, 1);
    *locks = (struct tracy_locks){map_new(process_locks_free)};
    return locks;
}

void tracy_locks_free(struct tracy_locks *locks) {
    g_hash_table_unref(locks->processes);
    g_free(locks);
}

void tracy_locks_forget(struct tracy *tracy, const struct process *process) {
    map_remove(tracy->locks->processes, (uint64_t)process->id);
}

static struct process_locks *locks_of(struct tracy *tracy, const struct process *process) {
    struct process_locks *own =
        map_ensure(tracy->locks->processes, (uint64_t)process->id, sizeof(*own));
    if (!own->tracker)
        *own = (struct process_locks){lock_tracker_new(NULL, NULL), lock_ids_new(),
                                      map_new(shown_lock_free), map_new(g_free)};
    return own;
}

static uint64_t location_of(struct tracy *tracy, struct process *process, const struct site *site) {
    const struct timeline_process *owner = timeline_owner(tracy->timeline, process);
    return tracy_location_key(tracy->names, owner, site) & ~TRACY_LOCATION_IS_SHARED;
}

/* Any lock may turn out to be shared, and the viewer must be told at the start. */
static void add_part(struct tracy *tracy, const struct lock *lock, GPtrArray *parts, int64_t time) {
    struct tracy_wire *wire = tracy->wire;
    struct lock_part *part = g_new(struct lock_part, 1);
    *part = (struct lock_part){.id = ++tracy->locks->parts, .time = time};
    g_ptr_array_add(parts, part);
    tracy->repairs[REPAIR_SPLIT_LOCK] += parts->len == 2;
    const struct site *site = process_site(lock->process, lock->site);
    const char *plain = site->name;
    g_autofree char *name =
        parts->len == 1 ? g_strdup(plain) : g_strdup_printf("%s (part %u)", plain, parts->len);
    g_autofree char *whole_name =
        tracy_whole_name(timeline_owner(tracy->timeline, lock->process), name);
    uint64_t location = location_of(tracy, lock->process, site);
    tracy_wire_pace(wire);
    tracy_put_item(wire, TRACY_LOCK_ANNOUNCE);
    tracy_put(wire, part->id, 4);
    tracy_put_time(wire, time);
    tracy_put(wire, location, 8);
    tracy_put(wire, KIND_SHARED, 1);
    tracy_put_text(wire, TRACY_FIRST_TEXT, whole_name);
    tracy_put_item(wire, TRACY_LOCK_NAME);
    tracy_put(wire, part->id, 4);
}

static struct shown_lock *show_lock(struct process_locks *own, struct lock *lock) {
    struct shown_lock *shown = map_ensure(own->locks, lock_ids_get(own->ids, lock), sizeof(*shown));
    if (!shown->parts)
        *shown = (struct shown_lock){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new()};
    return shown;
}

/* Returns NULL if its thread has no id of its own. */
static struct shown_thread *show_thread(struct tracy *tracy, const struct lock_thread *state,
                                        int64_t time) {
    bool is_own;
    uint32_t thread = tracy_thread_id(tracy, state->lock->process, state->key.track, &is_own);
    tracy->repairs[REPAIR_NO_THREAD] += !is_own;
    if (!is_own)
        return NULL;
    struct process_locks *own = locks_of(tracy, state->lock->process);
    GPtrArray *parts = show_lock(own, state->lock)->parts;
    if (parts->len == 0 ||
        ((struct lock_part *)parts->pdata[parts->len - 1])->threads == MAX_THREADS_ON_A_LOCK)
        add_part(tracy, state->lock, parts, time);
    struct shown_thread *shown =
        map_ensure(own->threads, map_pair(state->lock->id, state->key.track), sizeof(*shown));
    *shown = (struct shown_thread){state, parts->pdata[parts->len - 1], thread};
    shown->part->threads++;
    return shown;
}

/* @step is the item for an exclusive lock. */
static void put_step(struct tracy *tracy, const struct shown_thread *shown, enum tracy_item step,
                     int64_t time) {
    struct tracy_wire *wire = tracy->wire;
    bool is_shared = shown->mode == MODE_SHARED, is_release = step == TRACY_LOCK_RELEASE;
    tracy_wire_pace(wire);
    tracy_put_item(wire, is_shared ? step + (TRACY_SHARED_WAIT - TRACY_LOCK_WAIT) : step);
    tracy_put(wire, shown->thread, is_release ? 0 : 4);
    tracy_put(wire, shown->part->id, 4);
    tracy_put_delta(wire, &wire->serial_time, tracy_keep_order(tracy, &shown->part->time, time));
    tracy_put(wire, shown->thread, is_release && is_shared ? 4 : 0);
}

/* Gives the thread's last wait or hold its line. */
static void put_mark(struct tracy *tracy, const struct shown_thread *shown,
                     const struct lock_start *start) {
    struct lock_place place = lock_place_of_start(start);
    const struct call_site *call_site = lock_start_call_site(start);
    uint64_t location = place.stack
                            ? tracy_place_key(tracy->names, &place.site) & ~TRACY_LOCATION_IS_SHARED
                            : location_of(tracy, call_site->process, call_site->site);
    tracy_put_item(tracy->wire, TRACY_LOCK_MARK);
    tracy_put(tracy->wire, shown->thread, 4);
    tracy_put(tracy->wire, shown->part->id, 4);
    tracy_put(tracy->wire, location, 8);
}

static void start_waiting(struct tracy *tracy, struct shown_thread *shown,
                          const struct lock_start *start, int64_t time) {
    shown->is_waiting = true;
    shown->mode = start->mode;
    put_step(tracy, shown, TRACY_LOCK_WAIT, time);
    put_mark(tracy, shown, start);
}

/* Ends a wait that failed. In the viewer only a hold can end a wait, so send a hold of no length.
 * The viewer applies a release to the last thread that obtained the lock, so the true owner then
 * obtains it again. */
static void give_up_waiting(struct tracy *tracy, struct shown_thread *shown, int64_t time) {
    shown->is_waiting = false;
    tracy->repairs[REPAIR_FAILED_WAIT]++;
    put_step(tracy, shown, TRACY_LOCK_OBTAIN, time);
    put_step(tracy, shown, TRACY_LOCK_RELEASE, time);
    if (shown->part->owner && shown->mode == MODE_EXCLUSIVE)
        for (enum tracy_item step = TRACY_LOCK_WAIT; step <= TRACY_LOCK_RELEASE; step++)
            put_step(tracy, shown->part->owner, step, time);
}

static bool is_picked(const struct lock_start *start) {
    return start->call_site && start->is_picked;
}

static void release_if_over(struct tracy *tracy, struct shown_lock *lock,
                            struct shown_thread *shown, int64_t time) {
    const struct lock_start *hold = &shown->state->hold;
    if (!shown->is_holding || (is_picked(hold) && hold->mode == shown->mode))
        return;
    put_step(tracy, shown, TRACY_LOCK_RELEASE, time);
    shown->is_holding = false;
    if (shown->part->owner == shown)
        shown->part->owner = NULL;
    g_ptr_array_remove_fast(lock->holders, shown);
}

/* A recursive hold is one hold, and a holder's own waits are not shown. */
static void update(struct tracy *tracy, const struct lock_thread *state, int64_t time) {
    struct process_locks *own = locks_of(tracy, state->lock->process);
    struct shown_lock *lock = show_lock(own, state->lock);
    struct shown_thread *shown = map_get(own->threads, map_pair(state->lock->id, state->key.track));
    const struct lock_start *start = state->hold.call_site ? &state->hold : &state->wait;
    if (shown) {
        shown->state = state;
        release_if_over(tracy, lock, shown, time);
    }
    /* Other threads lose the lock when this thread takes it from them, or releases it for them. */
    if (state->lock->holders.length <= 1)
        for (guint i = lock->holders->len; i-- > 0;)
            release_if_over(tracy, lock, lock->holders->pdata[i], time);
    if (shown && shown->is_waiting && (!is_picked(start) || start->mode != shown->mode))
        give_up_waiting(tracy, shown, time);
    if (!is_picked(start) || (!shown && !(shown = show_thread(tracy, state, time))) ||
        shown->is_holding)
        return;
    if (!shown->is_waiting)
        start_waiting(tracy, shown, start, time);
    if (start != &state->hold)
        return;
    put_step(tracy, shown, TRACY_LOCK_OBTAIN, time);
    shown->is_waiting = false;
    shown->is_holding = true;
    if (shown->mode == MODE_EXCLUSIVE)
        shown->part->owner = shown;
    g_ptr_array_add(lock->holders, shown);
}

static void mark_hold(struct tracy *tracy, const struct lock_thread *state) {
    struct process_locks *own = locks_of(tracy, state->lock->process);
    const struct shown_thread *shown =
        map_get(own->threads, map_pair(state->lock->id, state->key.track));
    if (!shown || !shown->is_holding)
        return;
    tracy_wire_pace(tracy->wire);
    put_mark(tracy, shown, &state->hold);
}

void tracy_locks_add(struct tracy *tracy, const struct item *item) {
    struct lock_change change = lock_tracker_apply(locks_of(tracy, item->process)->tracker, item);
    if (item->event.time < item->process->since)
        return;
    tracy->repairs[REPAIR_UNMATCHED_UNLOCK] += change.mistake != MISTAKES && event_is_picked(item);
    update(tracy, change.thread, item->event.time);
    if (event_is_lock_mark(&item->event))
        mark_hold(tracy, change.thread);
}

void tracy_locks_catch_up(struct tracy *tracy, struct process *process) {
    const struct lock_tracker *tracker = locks_of(tracy, process)->tracker;
    POINTERS_FOR_EACH(const struct lock_thread, state, tracker->threads)
        if (state->hold.call_site || state->wait.call_site)
            update(tracy, state, process->since);
}
