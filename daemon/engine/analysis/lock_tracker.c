#include "analysis/lock_tracker.h"

#include "base/map.h"

/* This many idle lock_threads are kept, so that locks in steady use need no allocation. */
enum { IDLE_THREADS_KEPT = 16384 };

/* The `b` of a saved wait, and of a saved failure. */
enum { SAVED_CONTENDED = 1, SAVED_SOLE_HOLDER = 2 };
enum { SAVED_HANDED_OVER = 1 };

static guint lock_hash(gconstpointer data) {
    const struct lock *lock = data;
    return map_hash(GSIZE_TO_POINTER(lock->address + (uintptr_t)lock->process));
}

static gboolean lock_equal(gconstpointer left, gconstpointer right) {
    const struct lock *a = left, *b = right;
    return a->address == b->address && a->process == b->process;
}

static guint key_hash(gconstpointer data) {
    const struct lock_key *key = data;
    return map_hash(GSIZE_TO_POINTER(key->address + (uintptr_t)key->process)) + key->track;
}

static gboolean key_equal(gconstpointer left, gconstpointer right) {
    const struct lock_key *a = left, *b = right;
    return a->address == b->address && a->track == b->track && a->process == b->process;
}

struct lock_tracker *lock_tracker_new(lock_sink *sink, void *data) {
    struct lock_tracker *tracker = g_new(struct lock_tracker, 1);
    *tracker = (struct lock_tracker){
        .threads = g_ptr_array_new(),
        .call_sites = call_sites_new(),
        .threads_by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
        .locks = g_hash_table_new_full(lock_hash, lock_equal, g_free, NULL),
        .drop_idle_at = IDLE_THREADS_KEPT,
        .sink = sink,
        .data = data};
    return tracker;
}

void lock_tracker_free(struct lock_tracker *tracker) {
    if (!tracker)
        return;
    g_ptr_array_unref(tracker->threads);
    call_sites_free(tracker->call_sites);
    g_hash_table_unref(tracker->threads_by_key);
    g_hash_table_unref(tracker->locks);
    g_free(tracker);
}

static void drop_idle(struct lock_tracker *tracker) {
    guint kept = 0;
    POINTERS_FOR_EACH(struct lock_thread, thread, tracker->threads) {
        if (thread->wait.call_site || thread->releases_due ||
            (thread->lock->is_handed_over && thread->lock->n_threads == 1)) {
            tracker->threads->pdata[kept++] = thread;
            continue;
        }
        if (--thread->lock->n_threads == 0)
            g_hash_table_remove(tracker->locks, thread->lock);
        g_hash_table_remove(tracker->threads_by_key, thread);
    }
    g_ptr_array_set_size(tracker->threads, (gint)kept);
    tracker->drop_idle_at = 2 * kept + IDLE_THREADS_KEPT;
}

const struct lock *lock_tracker_find(const struct lock_tracker *tracker, struct process *process,
                                     uint64_t address) {
    return g_hash_table_lookup(tracker->locks, &(struct lock){process, address});
}

static struct lock_thread *add_thread(struct lock_tracker *tracker, struct lock_key key) {
    if (tracker->threads->len >= tracker->drop_idle_at)
        drop_idle(tracker);
    struct lock wanted = {key.process, key.address};
    struct lock *lock = g_hash_table_lookup(tracker->locks, &wanted);
    if (!lock)
        g_hash_table_add(tracker->locks, lock = g_memdup2(&wanted, sizeof(wanted)));
    lock->n_threads++;
    struct lock_thread *thread = g_new(struct lock_thread, 1);
    *thread = (struct lock_thread){key, lock, .link.data = thread};
    g_hash_table_add(tracker->threads_by_key, thread);
    g_ptr_array_add(tracker->threads, thread);
    return thread;
}

static struct lock_start start_of(struct lock_tracker *tracker, const struct item *item) {
    return (struct lock_start){call_sites_find(tracker->call_sites, item, item->event.site),
                               item->event.time,
                               item->event.flags & LOCK_SHARED ? MODE_SHARED : MODE_EXCLUSIVE,
                               event_place_is_picked(item),
                               item->event.stack,
                               .is_timed = item->event.flags & LOCK_TIMED};
}

static struct lock_thread *first_holder(const struct lock *lock) {
    return lock->holders.head ? lock->holders.head->data : NULL;
}

/* Whether a thread that asks for the lock in @mode has to wait. */
static bool is_held_against(const struct lock *lock, enum lock_mode mode) {
    const struct lock_thread *holder = first_holder(lock);
    return holder && (mode == MODE_EXCLUSIVE || holder->hold.mode == MODE_EXCLUSIVE);
}

/* The number of holds so far that would have made a thread in @mode wait. */
static int64_t turns_against(const struct lock *lock, enum lock_mode mode) {
    return lock->turns[MODE_EXCLUSIVE] + (mode == MODE_EXCLUSIVE ? lock->turns[MODE_SHARED] : 0);
}

static void settle_blame(struct lock *lock, int64_t time) {
    int64_t gap = time - MAX(lock->settled, lock->process->since);
    lock->settled = time;
    for (enum lock_mode mode = 0; mode < LOCK_MODES && gap > 0; mode++)
        if (lock->picked_waiters[mode] && is_held_against(lock, mode))
            lock->blame += (long double)gap * lock->picked_waiters[mode] / lock->holders.length;
}

static void yield(struct lock_tracker *tracker, const struct lock_thread *thread,
                  const struct lock_start *start, int64_t end, unsigned flags, bool is_open) {
    if (!tracker->sink)
        return;
    struct lock *lock = thread->lock;
    struct lock_interval interval = {
        {lock->process, start->call_site->site->id, thread->key.track, start->time, end, is_open},
        lock,
        lock_start_call_site(start),
        flags | (start->mode == MODE_SHARED ? LOCK_IS_SHARED : 0) |
            (start->is_picked ? LOCK_IS_PICKED : 0),
        .stack = start->stack};
    if (flags & LOCK_IS_HOLD)
        interval.blocking = (int64_t)MIN(lock->blame - thread->blame_at_hold + 0.5, TRACE_MAX_TIME);
    tracker->sink(tracker->data, &interval);
}

static void forget_wait(struct lock_thread *thread) {
    thread->lock->n_waiters -= thread->wait.call_site != NULL;
    thread->lock->picked_waiters[thread->wait.mode] -= thread->is_counted_waiting;
    thread->is_counted_waiting = false;
    thread->wait.call_site = NULL;
}

static void start_wait(struct lock_thread *thread, struct lock_start wait, bool is_sole_holder) {
    struct lock *lock = thread->lock;
    forget_wait(thread);
    thread->wait = wait;
    thread->turns_at_wait = turns_against(lock, wait.mode);
    thread->found_it_held = !is_sole_holder && is_held_against(lock, wait.mode);
    thread->is_counted_waiting = !is_sole_holder && wait.is_picked;
    lock->picked_waiters[wait.mode] += thread->is_counted_waiting;
    lock->n_waiters++;
}

/* @outcome is the acquisition or the failure. */
static void end_wait(struct lock_tracker *tracker, struct lock_thread *thread,
                     const struct lock_start *outcome, unsigned flags) {
    struct lock_start wait = *outcome;
    if (thread->wait.call_site) {
        wait.time = thread->wait.time;
        wait.stack = wait.stack ? wait.stack : thread->wait.stack;
        flags |= LOCK_WAS_WAITING;
    }
    yield(tracker, thread, &wait, outcome->time, flags, false);
    forget_wait(thread);
}

static void end_hold(struct lock_tracker *tracker, struct lock_thread *thread, int64_t time) {
    yield(tracker, thread, &thread->hold, time, LOCK_IS_HOLD, false);
    g_queue_unlink(&thread->lock->holders, &thread->link);
    thread->hold.call_site = NULL;
}

/* First ends any holds that conflict with this one. Their releases were recorded late, or were
 * lost. */
static void start_hold(struct lock_tracker *tracker, struct lock_thread *thread,
                       const struct lock_start *hold) {
    struct lock *lock = thread->lock;
    while (is_held_against(lock, hold->mode))
        end_hold(tracker, first_holder(lock), hold->time);
    thread->hold = *hold;
    thread->blame_at_hold = lock->blame;
    g_queue_push_tail_link(&lock->holders, &thread->link);
    lock->turns[hold->mode]++;
}

/* Whether another thread has held the lock during the thread's wait. */
static bool is_contended(const struct lock_thread *thread) {
    return thread->found_it_held ||
           turns_against(thread->lock, thread->wait.mode) != thread->turns_at_wait;
}

static void acquire(struct lock_tracker *tracker, struct lock_thread *thread,
                    const struct lock_start *hold) {
    bool was_holding = thread->hold.call_site != NULL;
    bool was_contended = thread->wait.call_site && is_contended(thread);
    end_wait(tracker, thread, hold,
             LOCK_WAS_ACQUIRED | (was_contended ? LOCK_WAS_CONTENDED : 0) |
                 (was_holding ? LOCK_WAS_RECURSIVE : 0));
    if (!was_holding || (thread->hold.mode == MODE_SHARED && hold->mode == MODE_EXCLUSIVE))
        start_hold(tracker, thread, hold);
    thread->releases_due = was_holding ? thread->releases_due + 1 : 1;
}

/* The event's mode is ignored, since pthread_rwlock_unlock() does not know it. */
static bool release(struct lock_tracker *tracker, struct lock_thread *thread, int64_t time) {
    if (thread->releases_due == 0 && is_held_against(thread->lock, MODE_SHARED)) {
        thread = first_holder(thread->lock);
        thread->lock->is_handed_over = true;
    }
    if (thread->releases_due == 0)
        return false;
    if (--thread->releases_due == 0 && thread->hold.call_site)
        end_hold(tracker, thread, time);
    return true;
}

/* The events are those of lock_tracker_save(). */
static void restore(struct lock_tracker *tracker, struct lock_thread *thread, unsigned step,
                    const struct item *item) {
    struct lock_start start = start_of(tracker, item);
    uint64_t b = item->event.b;
    if (step == LOCK_WAITING) {
        start_wait(thread, start, b & SAVED_SOLE_HOLDER);
        thread->found_it_held = b & SAVED_CONTENDED;
    } else if (step == LOCK_FAILED) {
        thread->lock->site = item->event.site;
        thread->lock->id = 0;
        thread->lock->is_handed_over = b & SAVED_HANDED_OVER;
    } else {
        thread->releases_due = (int64_t)CLAMP(b, 1, (uint64_t)TRACE_MAX_TIME);
        if (step == LOCK_ACQUIRED && !thread->hold.call_site)
            start_hold(tracker, thread, &start);
    }
}

struct lock_change lock_tracker_apply(struct lock_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    struct lock_key key = {item->process, event->a, item->track};
    struct lock_thread *thread = g_hash_table_lookup(tracker->threads_by_key, &key);
    if (!thread)
        thread = add_thread(tracker, key);
    if (G_UNLIKELY(event_is_lock_mark(event))) {
        /* A recursive hold belongs to its outermost acquisition. */
        if (thread->hold.call_site && (thread->releases_due == 1 || item->is_restored))
            thread->hold.mark = call_sites_find(tracker->call_sites, item, event->site);
        return (struct lock_change){thread, MISTAKES};
    }
    struct lock *lock = thread->lock;
    if (!lock->holders.length && !lock->n_waiters && lock->site != event->site) {
        lock->site = event->site;
        lock->id = 0;
    }
    settle_blame(lock, event->time);
    unsigned step = event_lock_step(event);
    if (G_UNLIKELY(item->is_restored)) {
        restore(tracker, thread, step, item);
        return (struct lock_change){thread, MISTAKES};
    }
    if (step == LOCK_RELEASED)
        return (struct lock_change){
            thread, release(tracker, thread, event->time) ? MISTAKES : MISTAKE_UNMATCHED_UNLOCK};
    struct lock_start start = start_of(tracker, item);
    /* A holder that asks again waits for the other holders, if any, and not for itself. */
    if (step == LOCK_WAITING)
        start_wait(thread, start, thread->hold.call_site && lock->holders.length == 1);
    else if (step == LOCK_ACQUIRED)
        acquire(tracker, thread, &start);
    else if (step == LOCK_FAILED)
        end_wait(tracker, thread, &start, LOCK_HAS_FAILED);
    return (struct lock_change){thread, MISTAKES};
}

static int compare_tracks(gconstpointer left, gconstpointer right) {
    const struct lock_thread *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->key.track > b->key.track) - (a->key.track < b->key.track);
}

void lock_tracker_finish(struct lock_tracker *tracker) {
    /* Otherwise the order would depend on where the scan began, and so would ties in an answer. */
    g_ptr_array_sort(tracker->threads, compare_tracks);
    POINTERS_FOR_EACH(struct lock_thread, thread, tracker->threads) {
        int64_t end = MAX(process_range_end(thread->lock->process), thread->lock->settled);
        settle_blame(thread->lock, end);
        bool never_ended = end >= thread->lock->process->end;
        if (thread->wait.call_site)
            yield(tracker, thread, &thread->wait, end,
                  LOCK_WAS_WAITING | (never_ended || is_contended(thread) ? LOCK_WAS_CONTENDED : 0),
                  true);
        if (thread->hold.call_site)
            yield(tracker, thread, &thread->hold, end, LOCK_IS_HOLD, true);
    }
}

static void save_start(struct state_saver *saver, const struct lock_thread *thread,
                       const struct lock_start *start, unsigned step, uint64_t b) {
    unsigned flags =
        step | (start->mode == MODE_SHARED ? LOCK_SHARED : 0) | (start->is_timed ? LOCK_TIMED : 0);
    state_saver_add(saver, thread->key.track, start->call_site,
                    (struct event){start->time, EVENT_LOCK, (uint8_t)flags,
                                   start->call_site->site->id, thread->key.address, b,
                                   .stack = start->stack});
}

/* An acquisition is a hold, and its `b` the releases due. A release has those of a hold that
 * another has ended. A failure has what belongs to the lock itself, such as the site that names it.
 */
void lock_tracker_save(const struct lock_tracker *tracker, struct state_saver *saver) {
    POINTERS_FOR_EACH(const struct lock_thread, thread, tracker->threads) {
        const struct lock *lock = thread->lock;
        const struct call_site *held = thread->hold.call_site, *awaited = thread->wait.call_site;
        struct event event = {saver->time, EVENT_LOCK,    LOCK_RELEASED,
                              lock->site,  lock->address, (uint64_t)thread->releases_due};
        if (held)
            save_start(saver, thread, &thread->hold, LOCK_ACQUIRED, event.b);
        else if (thread->releases_due)
            state_saver_add(saver, thread->key.track, NULL, event);
        if (held && thread->hold.mark)
            save_start(saver, thread, &(struct lock_start){thread->hold.mark, saver->time},
                       LOCK_MARK, 0);
        /* With no filter, only a sole holder's wait is not counted. */
        if (awaited)
            save_start(saver, thread, &thread->wait, LOCK_WAITING,
                       (is_contended(thread) ? SAVED_CONTENDED : 0) |
                           (thread->is_counted_waiting ? 0 : SAVED_SOLE_HOLDER));
        event.flags = LOCK_FAILED;
        event.b = lock->is_handed_over ? SAVED_HANDED_OVER : 0;
        if (event.b || (held && held->site->id != lock->site) ||
            (awaited && awaited->site->id != lock->site))
            state_saver_add(saver, thread->key.track, NULL, event);
    }
}
