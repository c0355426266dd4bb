#include "query/locks/deadlocks.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/locks/lock_place.h"
#include "store/read/chunks.h"

enum { LIVE_BYTES_SEARCHED = 2 << 20 };
/* The mutex's own functions may be traced, and then their zones follow the request. */
enum { AFTER_REQUEST_NS = 10000000 };
enum { DEADLOCKS_NOTED = 5, LINKS_NOTED = 8 };

static struct process *open_alone(struct process *process, struct catalog **catalog) {
    struct error err;
    struct filter filter = {.only_process = process->id};
    /* A failure stays in the database, for the caller's catalog_check(). */
    if (catalog_new(catalog, process->catalog->database, &filter, &err) < 0 ||
        (*catalog)->processes->len == 0)
        return NULL;
    (*catalog)->status.interrupted = process->catalog->status.interrupted;
    (*catalog)->status.interrupted_data = process->catalog->status.interrupted_data;
    return (*catalog)->processes->pdata[0];
}

static int compare_times(gconstpointer left, gconstpointer right) {
    const struct zone_tracker *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->time > b->time) - (a->time < b->time);
}

/* @snapshot tells when each thread's last event was. */
static bool has_last_request(const struct scan_range *range, GHashTable *snapshot,
                             struct scan_status *status) {
    struct scan scan = {range, 1, LOCK_EVENTS,
                        CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES | CURSOR_ANY_ORDER, status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    g_autoptr(GHashTable) waiting = map_new(NULL);
    for (const struct item *item; (item = cursor_next(cursor));) {
        const struct zone_tracker *zones = map_get(snapshot, item->track);
        if (!zones || zones->time > range->until)
            continue;
        if (event_lock_step(&item->event) == LOCK_WAITING)
            map_set(waiting, item->track, waiting);
        else
            map_remove(waiting, item->track);
    }
    return g_hash_table_size(waiting) > 0;
}

bool deadlocks_are_possible(struct process *process) {
    struct scan_status status = scan_status_branch(&process->catalog->status);
    g_autoptr(GHashTable) snapshot = chunks_read_snapshot(&status, process, process->end);
    g_autoptr(GPtrArray) silent = g_ptr_array_new();
    MAP_FOR_EACH(struct zone_tracker, zones, snapshot)
        if (zones->time <= wait_graph_latest_request(process))
            g_ptr_array_add(silent, zones);
    g_ptr_array_sort(silent, compare_times);
    /* Threads that fell silent at about the same time share one scan. */
    struct zone_tracker **zones = (struct zone_tracker **)silent->pdata;
    for (guint i = 0; i < silent->len;) {
        struct scan_range range = {process, zones[i]->time - AFTER_REQUEST_NS, zones[i]->time};
        for (; i < silent->len && zones[i]->time - AFTER_REQUEST_NS <= range.until; i++)
            range.until = zones[i]->time;
        if (has_last_request(&range, snapshot, &status))
            return true;
    }
    return false;
}

/* Without its state, a scan misses the holds from before it, but invents none. */
static void replay(struct lock_tracker *tracker, struct process *process, bool is_live) {
    struct scan_range range = {process, process->end, process->end};
    struct scan scan = {&range, 1, LOCK_EVENTS, CURSOR_REPLAY};
    int64_t horizon =
        is_live ? chunks_recent_start(process, process->end, LOCK_EVENTS, LIVE_BYTES_SEARCHED) : 0;
    if (horizon) {
        struct tracker_snapshot last =
            chunks_find_tracker_snapshot(process->catalog->database, &range, LOCK_EVENTS);
        chunk_reader_free(last.events);
        if (last.time < horizon) {
            range.since = horizon;
            scan.flags = CURSOR_ALL_THREADS;
        }
    }
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        lock_tracker_apply(tracker, item);
}

struct deadlocks deadlocks_read(struct process *process) {
    struct deadlocks deadlocks = {.tracker = lock_tracker_new(NULL, NULL)};
    struct process *alone = open_alone(process, &deadlocks.catalog);
    if (alone)
        replay(deadlocks.tracker, alone, process->catalog->filter.recent);
    /* A release may have been among events that are damaged, or that retention has deleted. */
    const struct scan_status *status = alone ? &deadlocks.catalog->status : NULL;
    if (!status || status->trimmed.set || g_hash_table_size(status->damage)) {
        deadlocks.found = g_array_new(FALSE, FALSE, sizeof(struct deadlock));
        return deadlocks;
    }
    deadlocks.found = wait_graph_deadlocks(deadlocks.tracker, alone);
    for (guint i = deadlocks.found->len; i-- > 0;)
        if (g_array_index(deadlocks.found, struct deadlock, i).since > process->until)
            g_array_remove_index(deadlocks.found, i);
    return deadlocks;
}

void deadlocks_clear(struct deadlocks *deadlocks) {
    g_array_unref(deadlocks->found);
    lock_tracker_free(deadlocks->tracker);
    catalog_free(deadlocks->catalog);
}

const char *deadlock_kind_name(enum deadlock_kind kind) {
    return (const char *const[]){"cycle", "self", "orphaned"}[kind];
}

static void append_place(GString *text, const struct lock_start *start) {
    struct lock_place place = lock_place_of_start(start);
    if (place.stack || start->mark)
        g_string_append_printf(text, " in %s", place.site.name);
    if (place.site.line)
        g_string_append_printf(text, " at %s", label_of_place(&place.site).text);
}

char *deadlock_link_text(const struct deadlock *deadlock, const struct deadlock_link *link) {
    const struct lock_thread *waiter = link->waiter, *blocker = link->blocker;
    struct process *process = waiter->lock->process;
    const struct track_info *waiting = process_track(process, waiter->key.track),
                            *blocking = process_track(process, blocker->key.track);
    struct label other = label_of_thread_beside(blocking, waiting);
    GString *text = g_string_new(label_of_thread_beside(waiting, blocking).text);
    g_string_append_printf(text, " waits for %s", process_site(process, waiter->lock->site)->name);
    append_place(text, &waiter->wait);
    if (deadlock_link_is_queued(link)) {
        g_string_append_printf(text, ", behind the writer %s", other.text);
        return g_string_free(text, FALSE);
    }
    g_string_append_printf(text, ", which %s took%s", blocker == waiter ? "it" : other.text,
                           blocker->hold.mode == MODE_SHARED ? " shared" : "");
    append_place(text, &blocker->hold);
    g_string_append(text, deadlock->kind == DEADLOCK_ORPHANED ? " before it exited" : "");
    return g_string_free(text, FALSE);
}

static void note_deadlock(const struct deadlock *deadlock, struct process *process,
                          struct table *table) {
    g_autoptr(GString) links = g_string_new(NULL);
    for (guint i = 0; i < MIN(deadlock->links->len, LINKS_NOTED); i++) {
        g_autofree char *text =
            deadlock_link_text(deadlock, &g_array_index(deadlock->links, struct deadlock_link, i));
        g_string_append_printf(links, "%s%s", i ? "; " : "", text);
    }
    if (deadlock->links->len > LINKS_NOTED)
        g_string_append_printf(links, "; and %u more", deadlock->links->len - LINKS_NOTED);
    int64_t lasted = MAX(process_range_end(process) - deadlock->since, 0);
    struct note *note =
        table_note(table, NOTE_DEADLOCK, "Deadlock%s for %s: %s.", label_of_owner(process).text,
                   text_duration(lasted).text, links->str);
    note_set(note, "pid", process->pid);
    note_set(note, "threads", deadlock->links->len);
    note_set(note, "start_ns", deadlock->since - process->run->start);
}

void deadlocks_note_found(const struct deadlocks *deadlocks, struct process *process,
                          struct table *table) {
    guint count = deadlocks->found->len;
    for (guint i = 0; i < MIN(count, DEADLOCKS_NOTED); i++)
        note_deadlock(&g_array_index(deadlocks->found, struct deadlock, i), process, table);
    if (count > DEADLOCKS_NOTED)
        table_note(table, NOTE_MORE_NOTES,
                   "There are %u deadlocks%s; the rows of `postmortem` have all.", count,
                   label_of_owner(process).text);
}

void deadlocks_note(struct process *process, struct table *table) {
    struct deadlocks deadlocks = deadlocks_read(process);
    deadlocks_note_found(&deadlocks, process, table);
    deadlocks_clear(&deadlocks);
}
