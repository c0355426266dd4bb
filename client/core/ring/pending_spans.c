#include "client/core/ring/pending_spans.h"

/* An entry goes in the later table only if the first has no room. */
enum { FIRST_SLOTS = 1 << 13, LATER_SLOTS = 1 << 17, PROBES = 16, EMPTY = 0, IN_USE = 1 };

struct pending_slot {
    _Atomic uint64_t handle;
    struct pending_span pending;
};

static size_t slots_of(enum table which) {
    return which == TABLE_FIRST_PENDING ? FIRST_SLOTS : LATER_SLOTS;
}

static struct pending_slot *table_of(struct process *process, enum table which) {
    return tables_get(&process->tables, which, slots_of(which) * sizeof(struct pending_slot));
}

bool pending_spans_reserve(struct process *process, size_t ring_bytes) {
    return table_of(process, TABLE_FIRST_PENDING) &&
           (ring_bytes < LATER_SLOTS * sizeof(struct pending_slot) ||
            table_of(process, TABLE_LATER_PENDING));
}

/* Consecutive serials get neighbouring slots, which share a page. Each further attempt jumps far,
 * to get past a run of open spans. */
static struct pending_slot *probe(struct pending_slot *table, enum table which, uint64_t handle,
                                  uint64_t attempt) {
    uint64_t place = handle + (uint64_t)handle_stack(handle) * 4099 + attempt * 8721;
    return &table[place & (slots_of(which) - 1)];
}

static bool fill(struct pending_slot *slot, uint64_t seen, uint64_t handle,
                 const struct pending_span *pending) {
    if (!atomic_compare_exchange_strong(&slot->handle, &seen, IN_USE))
        return false;
    slot->pending = *pending;
    atomic_store_explicit(&slot->handle, handle, memory_order_release);
    return true;
}

/* Takes an empty slot. With @forgets, takes the slot of an abandoned zone instead. */
static bool add_to(struct process *process, enum table which, bool forgets, uint64_t handle,
                   const struct pending_span *pending) {
    struct pending_slot *table = table_of(process, which);
    for (int attempt = 0; table && attempt < PROBES; attempt++) {
        struct pending_slot *slot = probe(table, which, handle, attempt);
        uint64_t seen = LOAD(&slot->handle);
        bool forgettable = seen != IN_USE && handle_stack(seen) != HANDLE_SPAN_STACK;
        if ((forgets ? forgettable : seen == EMPTY) && fill(slot, seen, handle, pending))
            return true;
    }
    return false;
}

bool pending_spans_add(struct ring *ring, uint64_t handle, const struct pending_span *pending) {
    struct process *process = ring->process;
    if (add_to(process, TABLE_FIRST_PENDING, false, handle, pending))
        return true;
    /* A reserved thread must make no system call, so it overwrites an abandoned zone instead of
     * mapping the later table. */
    if (LOAD(&ring->reserved) && !tables_find(&process->tables, TABLE_LATER_PENDING) &&
        add_to(process, TABLE_FIRST_PENDING, true, handle, pending))
        return true;
    return add_to(process, TABLE_LATER_PENDING, false, handle, pending) ||
           add_to(process, TABLE_LATER_PENDING, true, handle, pending) ||
           add_to(process, TABLE_FIRST_PENDING, true, handle, pending);
}

static inline struct pending_slot *find_in(struct process *process, enum table which,
                                           uint64_t handle) {
    struct pending_slot *table = tables_find(&process->tables, which);
    for (int attempt = 0; table && attempt < PROBES; attempt++) {
        struct pending_slot *slot = probe(table, which, handle, attempt);
        /* Acquire pairs with the release in fill(): who sees the handle sees the start. */
        if (atomic_load_explicit(&slot->handle, memory_order_acquire) == handle)
            return slot;
    }
    return NULL;
}

static inline struct pending_slot *find(struct process *process, uint64_t handle) {
    return find_in(process, TABLE_FIRST_PENDING, handle)
               ?: find_in(process, TABLE_LATER_PENDING, handle);
}

bool pending_spans_take(struct process *process, uint64_t handle, struct pending_span *out) {
    struct pending_slot *slot = find(process, handle);
    if (!slot || !atomic_compare_exchange_strong(&slot->handle, &handle, IN_USE))
        return false;
    *out = slot->pending;
    atomic_store_explicit(&slot->handle, EMPTY, memory_order_release);
    return true;
}

bool pending_spans_note(struct process *process, uint64_t handle, struct ring_event *note) {
    struct pending_slot *slot = find(process, handle);
    if (!slot)
        return false;
    note->ticks = slot->pending.start;
    note->b =
        pending_span_id(handle, __atomic_fetch_add(&slot->pending.n_notes, 1, __ATOMIC_RELAXED));
    return true;
}
