/* rule_cache.h: the simple rules of the addresses that walks have met. An entry is one word, with
 * both its key and its rule, so any thread or signal handler may read or replace it with no lock.
 *
 *     key's upper bits : 35 | CFA words : 13 | slot : 13 | saves fp : 1 | kind : 2
 *
 * A slot counts words down from the CFA. On x86-64 it is the frame pointer's, and the return
 * address is always in slot 1. On arm64 it is the return address's, and the frame pointer is in the
 * next. */
#pragma once

#include "client/core/system/system.h"
#include "client/core/system/tables.h"
#include "client/core/unwind/call_frame.h"

enum { RULE_KEY_BITS = 48, RULE_SET_BITS = 13, RULE_WAYS = 4, RULE_FIELD_BITS = 13 };
enum { RULE_SLOT_SHIFT = 3, RULE_CFA_SHIFT = 16, RULE_KEY_SHIFT = 29, RULE_SAVES_FP = 4 };

/* A key has one entry in the first table, and RULE_WAYS in a later one that few programs map. */
struct rule_cache {
    struct tables *tables;
    _Atomic uint64_t *first;
};

/* Its `first` is NULL if there is no memory. */
static inline struct rule_cache rule_cache_in(struct tables *tables) {
    void *first = tables_find(tables, TABLE_FIRST_RULES);
    return (struct rule_cache){
        tables,
        first ? first : tables_get(tables, TABLE_FIRST_RULES, sizeof(uint64_t) << RULE_SET_BITS)};
}

/* Maps both tables. */
bool rule_cache_reserve(struct tables *tables);
/* Does nothing if the key or the rule does not fit in an entry. */
void rule_cache_add(struct rule_cache cache, uint64_t key, struct simple_rule rule);

static inline size_t rule_set(uint64_t key) {
    return (key ^ key >> RULE_SET_BITS) % (1 << RULE_SET_BITS);
}

static inline bool rule_has_key(uint64_t entry, uint64_t key) {
    return entry >> RULE_KEY_SHIFT == key >> RULE_SET_BITS;
}

/* An empty entry matches the addresses below 8 KiB, and ends the walk there. */
static inline bool rule_cache_find(struct rule_cache cache, uint64_t key, uint64_t *entry) {
    if (LIKELY(rule_has_key(*entry = LOAD(&cache.first[rule_set(key)]), key)))
        return true;
    _Atomic uint64_t *later = *entry ? tables_find(cache.tables, TABLE_LATER_RULES) : NULL;
    for (size_t way = 0; later && way < RULE_WAYS; way++)
        if (rule_has_key(*entry = LOAD(&later[rule_set(key) * RULE_WAYS + way]), key))
            return true;
    return false;
}

static inline unsigned rule_kind(uint64_t entry) {
    return entry % 4;
}

static inline uintptr_t rule_cfa_words(uint64_t entry) {
    return (entry >> RULE_CFA_SHIFT) % (1 << RULE_FIELD_BITS);
}

static inline uintptr_t rule_slot(uint64_t entry) {
    return (entry >> RULE_SLOT_SHIFT) % (1 << RULE_FIELD_BITS);
}

#if defined(__x86_64__)
static inline uintptr_t rule_return_slot(uint64_t entry) {
    (void)entry;
    return 1;
}

static inline uintptr_t rule_fp_slot(uint64_t entry) {
    return rule_slot(entry);
}

static inline int32_t rule_offset_of_slot(struct simple_rule rule) {
    return rule.fp_offset;
}
#else
static inline uintptr_t rule_return_slot(uint64_t entry) {
    return rule_slot(entry);
}

static inline uintptr_t rule_fp_slot(uint64_t entry) {
    return rule_slot(entry) + 1;
}

static inline int32_t rule_offset_of_slot(struct simple_rule rule) {
    return rule.return_offset;
}
#endif
