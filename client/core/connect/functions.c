#include "client/core/connect/functions.h"

#include "client/core/process/names.h"

enum { IDS = ARENA_MAX_NAMES_BYTES / ARENA_SITE_ALIGN };
enum function_kind { NO_FUNCTION, FUNCTION_DROPPABLE, FUNCTION_PICKED };

/* TABLE_FUNCTIONS has one for each id. */
struct entry {
    _Atomic uint32_t slot; /* its number */
    _Atomic uint8_t kind;
    _Atomic uint8_t use;
};

const profd_hook_editor *_Atomic functions_hook_editor;

static struct entry *entry_of(struct process *process, uint32_t id) {
    struct entry *table = tables_find(&process->tables, TABLE_FUNCTIONS);
    return table ? &table[id] : NULL;
}

static struct address_slot *first_slot(struct process *process) {
    return tables_find(&process->tables, TABLE_ADDRESSES);
}

static struct address_slot *remember(struct process *process, struct address_slot *slot,
                                     bool is_picked) {
    if (!slot || !tables_get(&process->tables, TABLE_FUNCTIONS, IDS * sizeof(struct entry)))
        return NULL;
    struct entry *entry = entry_of(process, LOAD(&slot->state) & SITE_STATE_ID_MASK);
    if (LOAD(&entry->kind) != NO_FUNCTION)
        return slot;
    STORE(&entry->slot, (uint32_t)(slot - first_slot(process)));
    atomic_store(&entry->kind, is_picked ? FUNCTION_PICKED : FUNCTION_DROPPABLE);
    STORE(&process->header->traces_functions, true);
    return slot;
}

struct address_slot *functions_find_address(struct process *process, uintptr_t address) {
    const profd_hook_editor *editor = atomic_load(&functions_hook_editor);
    unsigned flags = editor ? editor->flags_of((const void *)address) : 0;
    return remember(process, modules_find_slot(process, address, ARENA_SITE_FUNCTION, flags),
                    flags & PROFD_FUNCTION_PICKED);
}

static struct address_slot *find_by_site(struct process *process, const profd_site *site,
                                         unsigned flags) {
    struct site_draft draft;
    site_draft_from(&draft, site, NULL, 0);
    uint32_t id = names_find_content(process, &draft) & SITE_STATE_ID_MASK;
    return id ? modules_slot_for_site(process, id, flags) : NULL;
}

struct address_slot *functions_find(struct process *process, profd_function *function) {
    /* After fork(), or with a new arena, the function points into another table. */
    struct address_slot *slot = LOAD(function_state(function));
    if (slot && (uintptr_t)slot - (uintptr_t)first_slot(process) < ADDRESS_SLOTS * sizeof(*slot) &&
        modules_refresh(process, slot))
        return slot;
    slot = function->address ? modules_find_slot(process, (uintptr_t)function->address,
                                                 ARENA_SITE_FUNCTION, function->flags)
                             : find_by_site(process, function->site, function->flags);
    slot = remember(process, slot, function->flags & PROFD_FUNCTION_PICKED);
    STORE(&process->function_extra_ns, function->extra_ns);
    /* Release pairs with the fast path's acquire: a thread that follows the pointer sees the
     * slot. */
    atomic_store_explicit(function_state(function), slot, memory_order_release);
    return slot;
}

struct address_slot *functions_droppable(struct process *process, uint32_t id) {
    struct entry *entry = entry_of(process, id);
    return entry && atomic_load(&entry->kind) == FUNCTION_DROPPABLE
               ? first_slot(process) + LOAD(&entry->slot)
               : NULL;
}

enum site_use functions_note_use(struct process *process, uint32_t id, enum site_use use) {
    struct arena_site *site = (struct arena_site *)names_at(process, id);
    _Atomic uint8_t *noted = (_Atomic uint8_t *)&site->switched_off;
    if (site->kind != ARENA_SITE_SOURCE)
        noted = &entry_of(process, id)->use;
    return LOAD(noted) == use ? use : atomic_exchange(noted, use);
}
