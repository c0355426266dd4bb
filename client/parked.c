#include "client/parked.h"

#include "client/zone_stack.h"

enum { SLOTS = 1 << 17, PROBES = 16, EMPTY = 0, IN_USE = 1 };

struct slot {
    _Atomic uint64_t handle;
    struct parked parked;
};

static struct slot *table_of(struct process *process) {
    return system_map_once(&process->parked_table, SLOTS * sizeof(struct slot));
}

bool parked_prepare(struct process *process) {
    return table_of(process);
}

/* Serials that follow each other share a page; the odd steps leave a run of open spans. */
static struct slot *probe(struct slot *table, uint64_t handle, uint64_t attempt) {
    return &table[(handle + (uint64_t)handle_stack(handle) * 4099 + attempt * 8209) % SLOTS];
}

static bool fill(struct slot *slot, uint64_t seen, uint64_t handle, const struct parked *parked) {
    if (!atomic_compare_exchange_strong(&slot->handle, &seen, IN_USE))
        return false;
    slot->parked = *parked;
    atomic_store_explicit(&slot->handle, handle, memory_order_release);
    return true;
}

bool parked_add(struct process *process, uint64_t handle, const struct parked *parked) {
    struct slot *table = table_of(process);
    for (int attempt = 0; table && attempt < 2 * PROBES; attempt++) {
        struct slot *slot = probe(table, handle, attempt % PROBES);
        uint64_t seen = LOAD(&slot->handle);
        bool forgettable = seen != IN_USE && handle_stack(seen) != HANDLE_SPAN_STACK;
        if ((attempt < PROBES ? seen == EMPTY : forgettable) && fill(slot, seen, handle, parked))
            return true;
    }
    return false;
}

bool parked_take(struct process *process, uint64_t handle, struct parked *out) {
    struct slot *table = atomic_load(&process->parked_table);
    for (int attempt = 0; table && attempt < PROBES; attempt++) {
        struct slot *slot = probe(table, handle, attempt);
        uint64_t seen = handle;
        if (LOAD(&slot->handle) == handle &&
            atomic_compare_exchange_strong(&slot->handle, &seen, IN_USE)) {
            *out = slot->parked;
            atomic_store_explicit(&slot->handle, EMPTY, memory_order_release);
            return true;
        }
    }
    return false;
}
