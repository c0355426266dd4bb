#include "query/lock_summary.h"

#include "base/map.h"

/* This many entries take about as much room as a struct lock_stats with its histograms. */
enum { MAX_ENTRIES_LOGGED = 64, ENTRIES_ADDED_UP = 255 };
/* Flags of an entry, after those of enum lock_interval_flags. */
enum { ENTRY_IS_OPEN = 1 << 8, ENTRY_IS_UNMATCHED_UNLOCK = 1 << 9 };

/* What one interval adds to a lock's statistics. */
struct lock_entry {
    unsigned flags;
    uint32_t call_site, stack, track;
    int64_t length; /* within the range; 0 without LOCK_IS_PICKED */
    int64_t blocking;
    int64_t wait_start; /* 0 unless it is a contended wait, which keeps the log small */
};

struct lock_slot {
    uint64_t n_entries : 8; /* or ENTRIES_ADDED_UP */
    uint64_t place : 56;    /* of the last entry in the log, or of the lock in added_up */
};

/* A thread's last acquisition. It is held back, since a mark may still say whose it was. */
struct unmarked_wait {
    uint32_t id; /* the lock's; 0 if there is none */
    struct lock_entry entry;
};

struct lock_summary {
    enum lock_users kind_of_users;
    struct lock_tracker *tracker;
    struct lock_ids *ids;
    GArray *slots;         /* by lock id */
    struct bytes log;      /* each entry starts with the distance back to its lock's previous one */
    GPtrArray *added_up;   /* of struct lock_stats */
    GPtrArray *call_sites; /* by number */
    GHashTable *users;     /* by lock id and key */
    GHashTable *stack_keys; /* users' keys, by the call site's number and the event's stack */
    GHashTable *place_keys; /* the same keys, by what tells users apart */
    GHashTable *unmarked;   /* struct unmarked_wait, by process and track */
    struct unmarked_wait *last_unmarked; /* the last that was looked up, and its key */
    uint64_t last_thread;
    struct lock_stats scratch; /* the last that lock_summary_stats() made from the log */
};

static void add_to_sums(struct lock_sums *sums, const struct lock_entry *entry) {
    unsigned flags = entry->flags;
    int64_t shared_length = flags & LOCK_IS_SHARED ? entry->length : 0;
    if (flags & LOCK_IS_HOLD) {
        sums->hold += entry->length;
        sums->shared_hold += shared_length;
        sums->blocking += entry->blocking;
        return;
    }
    sums->wait += entry->length;
    sums->shared_wait += shared_length;
    sums->count += !!(flags & LOCK_WAS_ACQUIRED);
    sums->shared += flags & LOCK_WAS_ACQUIRED && flags & LOCK_IS_SHARED;
    sums->recursive += !!(flags & LOCK_WAS_RECURSIVE);
    sums->contended += !!(flags & LOCK_WAS_CONTENDED);
    sums->failed += !!(flags & LOCK_HAS_FAILED);
}

/* Keys that come from stacks count down, clear of the call sites' numbers. */
static uint32_t key_of_user(struct lock_summary *summary, const struct lock_entry *entry) {
    if (summary->kind_of_users == USERS_ARE_THREADS)
        return entry->track;
    if (!entry->stack)
        return entry->call_site;
    uint64_t event = map_pair(entry->call_site, entry->stack);
    void *key = map_get(summary->stack_keys, event);
    if (key)
        return GPOINTER_TO_UINT(key);
    const struct call_site *call_site = summary->call_sites->pdata[entry->call_site];
    const struct call_stack *stack = call_stack_of(call_site->process, entry->stack);
    uint64_t place = summary->kind_of_users == USERS_ARE_STACKS
                         ? stack->number
                         : map_pair(entry->call_site, call_stack_own_part(stack)->frame_number);
    if (!(key = map_get(summary->place_keys, place)))
        map_set(summary->place_keys, place,
                key = GUINT_TO_POINTER(UINT32_MAX - g_hash_table_size(summary->place_keys)));
    map_set(summary->stack_keys, event, key);
    return GPOINTER_TO_UINT(key);
}

static struct lock_user *find_user(struct lock_summary *summary, struct lock_stats *stats,
                                   uint32_t id, const struct lock_entry *entry) {
    uint32_t key = key_of_user(summary, entry);
    struct lock_user *user = map_ensure(summary->users, map_pair(id, key), sizeof(*user));
    if (!user->lock_id) {
        *user =
            (struct lock_user){id, key, summary->call_sites->pdata[entry->call_site], entry->stack};
        *(stats->last_user ? &stats->last_user->next : &stats->first_user) = user;
        stats->last_user = user;
    }
    return user;
}

static void add_to_stats(struct lock_summary *summary, struct lock_stats *stats, uint32_t id,
                         const struct lock_entry *entry) {
    if (entry->flags & ENTRY_IS_UNMATCHED_UNLOCK) {
        stats->unmatched_unlocks++;
        return;
    }
    struct lock_user *user = find_user(summary, stats, id, entry);
    add_to_sums(&stats->sums, entry);
    add_to_sums(&user->sums, entry);
    if (entry->blocking > user->worst_blocking) {
        user->worst_blocking = entry->blocking;
        user->worst_track = entry->track;
        user->stack = entry->stack;
    }
    if (!(entry->flags & LOCK_IS_PICKED))
        return;
    bool is_hold = entry->flags & LOCK_IS_HOLD;
    if (entry->wait_start && entry->length > stats->longest_wait) {
        stats->longest_wait = entry->length;
        stats->longest_wait_start = entry->wait_start;
        stats->longest_wait_track = entry->track;
    }
    if (is_hold || entry->flags & (LOCK_WAS_WAITING | LOCK_WAS_ACQUIRED))
        histogram_add(is_hold ? &stats->holds : &stats->waits, entry->length);
    if (entry->flags & ENTRY_IS_OPEN)
        ++*(is_hold ? &stats->held : &stats->waiting);
}

static void clear_stats(struct lock_summary *summary, struct lock_stats *stats) {
    for (struct lock_user *next, *user = stats->first_user; user; user = next) {
        next = user->next;
        map_remove(summary->users, map_pair(user->lock_id, user->key));
    }
    histogram_clear(&stats->waits);
    histogram_clear(&stats->holds);
    *stats = (struct lock_stats){0};
}

static void log_entry(struct bytes *log, struct lock_slot *slot, const struct lock_entry *entry) {
    size_t place = log->length;
    const uint64_t fields[] = {
        slot->n_entries ? place - slot->place : 0,
        entry->flags,
        entry->call_site,
        entry->stack,
        entry->track,
        (uint64_t)entry->length,
        (uint64_t)(entry->flags & LOCK_IS_HOLD ? entry->blocking : entry->wait_start)};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        bytes_add_unsigned(log, fields[i]);
    *slot = (struct lock_slot){slot->n_entries + 1, place};
}

static void add_up_log(struct lock_summary *summary, struct lock_stats *stats, uint32_t id) {
    struct lock_slot slot = g_array_index(summary->slots, struct lock_slot, id);
    struct lock_entry entries[MAX_ENTRIES_LOGGED];
    size_t count = slot.n_entries, place = slot.place;
    for (size_t i = count; i-- > 0;) {
        struct reader in = reader_of(summary->log.data + place, summary->log.length - place);
        place -= reader_unsigned(&in);
        entries[i].flags = (unsigned)reader_unsigned(&in);
        entries[i].call_site = (uint32_t)reader_unsigned(&in);
        entries[i].stack = (uint32_t)reader_unsigned(&in);
        entries[i].track = (uint32_t)reader_unsigned(&in);
        entries[i].length = (int64_t)reader_unsigned(&in);
        int64_t last = (int64_t)reader_unsigned(&in);
        entries[i].blocking = entries[i].flags & LOCK_IS_HOLD ? last : 0;
        entries[i].wait_start = entries[i].flags & LOCK_IS_HOLD ? 0 : last;
    }
    for (size_t i = 0; i < count; i++)
        add_to_stats(summary, stats, id, &entries[i]);
}

static struct lock_slot *slot_of(struct lock_summary *summary, uint32_t id) {
    if (id >= summary->slots->len)
        g_array_set_size(summary->slots, id + 1);
    return &g_array_index(summary->slots, struct lock_slot, id);
}

static void add_entry(struct lock_summary *summary, uint32_t id, const struct lock_entry *entry) {
    struct lock_slot *slot = slot_of(summary, id);
    if (slot->n_entries < MAX_ENTRIES_LOGGED)
        return log_entry(&summary->log, slot, entry);
    if (slot->n_entries == MAX_ENTRIES_LOGGED) {
        struct lock_stats *stats = g_new0(struct lock_stats, 1);
        add_up_log(summary, stats, id);
        *slot = (struct lock_slot){ENTRIES_ADDED_UP, summary->added_up->len};
        g_ptr_array_add(summary->added_up, stats);
    }
    add_to_stats(summary, summary->added_up->pdata[slot->place], id, entry);
}

static uint32_t keep_call_site(struct lock_summary *summary, const struct call_site *call_site) {
    if (call_site->number >= summary->call_sites->len)
        g_ptr_array_set_size(summary->call_sites, (gint)call_site->number + 1);
    summary->call_sites->pdata[call_site->number] = (void *)call_site;
    return call_site->number;
}

static struct unmarked_wait *unmarked_of(struct lock_summary *summary,
                                         const struct process *process, uint32_t track) {
    uint64_t thread = map_pair((uint32_t)process->id, track);
    if (!summary->last_unmarked || thread != summary->last_thread)
        summary->last_unmarked =
            map_ensure(summary->unmarked, thread, sizeof(struct unmarked_wait));
    summary->last_thread = thread;
    return summary->last_unmarked;
}

static void add_unmarked(struct lock_summary *summary, struct unmarked_wait *wait) {
    if (wait->id)
        add_entry(summary, wait->id, &wait->entry);
    wait->id = 0;
}

static void see_mark(struct lock_summary *summary, const struct lock_thread *thread) {
    struct unmarked_wait *wait = unmarked_of(summary, thread->key.process, thread->key.track);
    if (thread->hold.call_site && thread->hold.mark && wait->id == thread->lock->id)
        wait->entry.call_site = keep_call_site(summary, thread->hold.mark);
}

static void add_interval(void *data, const struct lock_interval *given) {
    struct lock_summary *summary = data;
    const struct interval *interval = &given->interval;
    uint32_t id = lock_ids_get(summary->ids, given->lock);
    int64_t since = interval->process->since;
    struct lock_entry entry = {given->flags | (interval->is_open ? ENTRY_IS_OPEN : 0),
                               keep_call_site(summary, given->call_site),
                               given->stack,
                               interval->track,
                               0,
                               given->blocking};
    if (interval->end < since)
        return;
    if (entry.flags & LOCK_IS_PICKED)
        entry.length = MAX(interval->end - MAX(interval->start, since), 0);
    else if (!entry.blocking)
        return;
    if (entry.length && entry.flags & LOCK_WAS_CONTENDED && !(entry.flags & LOCK_IS_HOLD))
        entry.wait_start = interval->end - entry.length;
    struct unmarked_wait *wait = unmarked_of(summary, interval->process, interval->track);
    add_unmarked(summary, wait);
    if (entry.flags & LOCK_WAS_ACQUIRED)
        *wait = (struct unmarked_wait){id, entry};
    else
        add_entry(summary, id, &entry);
}

struct lock_summary *lock_summary_read(struct catalog *catalog, enum lock_users users) {
    struct lock_summary *summary = g_new(struct lock_summary, 1);
    *summary = (struct lock_summary){.kind_of_users = users,
                                     .tracker = lock_tracker_new(add_interval, summary),
                                     .ids = lock_ids_new(),
                                     .slots = g_array_new(FALSE, TRUE, sizeof(struct lock_slot)),
                                     .added_up = g_ptr_array_new_with_free_func(g_free),
                                     .call_sites = g_ptr_array_new(),
                                     .users = map_new(g_free),
                                     .stack_keys = map_new(NULL),
                                     .place_keys = map_new(NULL),
                                     .unmarked = map_new(g_free)};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, LOCK_EVENTS, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct lock_change change = lock_tracker_apply(summary->tracker, item);
        if (event_is_lock_mark(&item->event))
            see_mark(summary, change.thread);
        if (change.mistake != MISTAKES && event_is_picked(item))
            add_entry(summary, lock_ids_get(summary->ids, change.thread->lock),
                      &(struct lock_entry){ENTRY_IS_UNMATCHED_UNLOCK});
    }
    lock_tracker_finish(summary->tracker);
    MAP_FOR_EACH(struct unmarked_wait, wait, summary->unmarked)
        add_unmarked(summary, wait);
    return summary;
}

void lock_summary_free(struct lock_summary *summary) {
    if (!summary)
        return;
    clear_stats(summary, &summary->scratch);
    POINTERS_FOR_EACH(struct lock_stats, stats, summary->added_up)
        clear_stats(summary, stats);
    lock_tracker_free(summary->tracker);
    lock_ids_free(summary->ids);
    g_array_unref(summary->slots);
    bytes_clear(&summary->log);
    g_ptr_array_unref(summary->added_up);
    g_ptr_array_unref(summary->call_sites);
    g_hash_table_unref(summary->users);
    g_hash_table_unref(summary->stack_keys);
    g_hash_table_unref(summary->place_keys);
    g_hash_table_unref(summary->unmarked);
    g_free(summary);
}

const struct lock_ids *lock_summary_ids(const struct lock_summary *summary) {
    return summary->ids;
}

const struct lock_stats *lock_summary_stats(struct lock_summary *summary, uint32_t id) {
    const struct lock_slot *slot = slot_of(summary, id);
    if (slot->n_entries == ENTRIES_ADDED_UP)
        return summary->added_up->pdata[slot->place];
    clear_stats(summary, &summary->scratch);
    add_up_log(summary, &summary->scratch, id);
    return &summary->scratch;
}
