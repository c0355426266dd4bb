#include "client/core/process/recent_names.h"

#include "client/core/process/names.h"

#include <string.h>

static const profd_site nowhere;

static size_t true_length(const char *name, size_t length) {
    return length == PROFD_TO_NUL ? strnlen(name, ARENA_NAME_BYTES + 1) : length;
}

static size_t slot_of(const profd_site *site, const char *name, size_t length) {
    return (names_hash(name, length, (uint64_t)site->color << 32 | site->line) >> 32) %
           RECENT_NAMES;
}

static bool text_is(const char *given, const char *kept, size_t length) {
    return given ? strncmp(given, kept, length) == 0 && !given[length] : length == 0;
}

uint64_t recent_names_find(const struct process *process, const profd_site *site, const char *name,
                           size_t length) {
    site = site ? site : &nowhere;
    if ((length = true_length(name, length)) > ARENA_NAME_BYTES)
        return 0;
    /* Acquire pairs with the release below: a thread that sees the id can read the entry. */
    uint64_t state = atomic_load_explicit(&process->recent_names[slot_of(site, name, length)],
                                          memory_order_acquire);
    const struct arena_site *entry = state ? names_at(process, state & SITE_STATE_ID_MASK) : NULL;
    if (!entry || entry->line != site->line || entry->color != site->color ||
        entry->lengths[SITE_NAME] != length || memcmp(entry + 1, name, length) != 0)
        return 0;
    const char *const given[SITE_TEXTS] = {NULL, site->function, site->file, site->category,
                                           site->unit};
    const char *kept = (const char *)(entry + 1) + length;
    for (int which = SITE_FUNCTION; which < SITE_TEXTS; kept += entry->lengths[which++])
        if (!text_is(given[which], kept, entry->lengths[which]))
            return 0;
    return state;
}

void recent_names_remember(struct process *process, const profd_site *site, const char *name,
                           size_t length, uint64_t state) {
    if ((length = true_length(name, length)) > ARENA_NAME_BYTES)
        return;
    _Atomic uint64_t *slot = &process->recent_names[slot_of(site ? site : &nowhere, name, length)];
    if (LOAD(slot) != state)
        atomic_store_explicit(slot, state, memory_order_release);
}
