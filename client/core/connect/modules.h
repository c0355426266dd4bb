/* modules.h: sites for addresses in modules. The daemon names them from the module's file, which it
 * is sent as a descriptor. */
#pragma once

#include "client/core/process/process.h"

enum { ADDRESS_SLOTS = 1 << 18, VARIABLE_SLOTS = 1 << 13 };

/* The key is a code address. It has the bit ADDRESS_UNLOADABLE if its library was not loaded with
 * the program. That bit keeps the fast path from matching, because another library may later be
 * loaded at the same address. */
struct address_slot {
    _Atomic uint64_t key;
    _Atomic uint64_t state;
};

/* A dropped function's state is SITE_STATE_OFF and its id, with no epoch, so no new rule changes
 * it. Its hooks still keep unwritten zones, so that an inner call's exit cannot end an outer call
 * that was recorded. Once none of those is open, the state gains STATE_SILENT and they do nothing.
 */
#define STATE_SILENT (UINT64_C(1) << GENERATION_RULES_SHIFT)

static inline bool state_is_dropped(uint64_t state) {
    return (state & ~(STATE_SILENT | SITE_STATE_ID_MASK)) == SITE_STATE_OFF;
}

static inline bool state_is_silent(uint64_t state) {
    return (state & ~SITE_STATE_ID_MASK) == (STATE_SILENT | SITE_STATE_OFF);
}

/* Functions that are near each other share a cache line. */
static inline size_t address_home(uintptr_t address) {
    return address / 32 % ADDRESS_SLOTS;
}

/* The cached state of a variable in a module that cannot be unloaded, or 0. */
static inline uint64_t modules_variable_state(struct process *process, uintptr_t address) {
    struct address_slot *slots = tables_find(&process->tables, TABLE_VARIABLES);
    for (size_t at = address_home(address); slots; at++) {
        struct address_slot *slot = &slots[at % VARIABLE_SLOTS];
        uint64_t key = LOAD(&slot->key);
        if (key == address)
            return atomic_load_explicit(&slot->state, memory_order_acquire);
        if (!key)
            break;
    }
    return 0;
}

/* Maps the tables that the first call stacks need. */
bool modules_reserve(struct process *process);
/* These two return a slot whose state is up to date, or NULL if a table is full. @flags are a
 * profd_function's, and decide the state of a new slot. */
struct address_slot *modules_find_slot(struct process *process, uintptr_t address,
                                       enum arena_site_kind kind, unsigned flags);
/* For a function that has a source site in place of an address. */
struct address_slot *modules_slot_for_site(struct process *process, uint32_t id, unsigned flags);
/* Brings the slot's state up to date with the rules. Returns false if it has no state yet. */
bool modules_refresh(const struct process *process, struct address_slot *slot);
void modules_send_all(struct process *process);
