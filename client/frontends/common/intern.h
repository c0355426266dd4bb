/* intern.h: tables that give one lasting address for each key. Entries are never removed. Nothing
 * here takes a lock or calls malloc(), so a table can be used from any thread, from inside an
 * allocator, and across fork().
 *
 * A table is a trie on the key's hash, so it grows without ever moving an entry. */
#pragma once

#include "hash.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { INTERN_ROOT_BITS = 8, INTERN_LEVEL_BITS = 2 };

struct intern_entry {
    struct intern_entry *_Atomic children[1 << INTERN_LEVEL_BITS];
    uint64_t hash;
    max_align_t value[];
};

static_assert(offsetof(struct intern_entry, value) == sizeof(struct intern_entry), "padded");

/* Starts zeroed. */
struct intern_trie {
    struct intern_entry *_Atomic roots[1 << INTERN_ROOT_BITS];
};

/* Returns zeroed memory for a value of intern_trie_add(), or NULL. It is never freed. */
void *intern_value_new(size_t bytes);

/* Returns the value that @matches @key. If there is none, adds and returns @fresh, which may be
 * NULL. Inline, so that a lookup on the path of each zone makes no call. */
static inline __attribute__((always_inline)) void *
intern_trie_add(struct intern_trie *trie, uint64_t hash, const void *key,
                bool (*matches)(const void *value, const void *key), void *fresh) {
    struct intern_entry *_Atomic *slot = &trie->roots[hash >> (64 - INTERN_ROOT_BITS)];
    for (uint64_t path = hash << INTERN_ROOT_BITS;; path <<= INTERN_LEVEL_BITS) {
        /* Acquire pairs with the exchange below: a thread that sees an entry sees its value filled
         * in. */
        struct intern_entry *entry = atomic_load_explicit(slot, memory_order_acquire);
        if (!entry) {
            if (!fresh)
                return NULL;
            struct intern_entry *added = (struct intern_entry *)fresh - 1;
            added->hash = hash;
            if (atomic_compare_exchange_strong(slot, &entry, added))
                return fresh;
        }
        if (entry->hash == hash && matches(entry->value, key))
            return entry->value;
        slot = &entry->children[path >> (64 - INTERN_LEVEL_BITS)];
    }
}

/* What follows is a trie for the usual kind of key: a few numbers and a text. */
struct intern_key {
    uint64_t numbers[3];
    const char *text; /* may be NULL if the length is 0 */
    size_t length;
};

struct intern_table {
    size_t value_bytes;
    /* Fills in a zeroed value before others can see it; @key's text is the table's own copy, with
     * a NUL. A value that then loses a race is left unused. May be NULL. */
    void (*prepare)(void *value, const struct intern_key *key);
    _Atomic size_t count;
    struct intern_trie trie;
};

/* Returns the key's value, or NULL if it has none. */
void *intern_find(struct intern_table *table, const struct intern_key *key);
/* The same, but adds the key if it is new. NULL means no memory. */
void *intern_add(struct intern_table *table, const struct intern_key *key);
/* Returns the one lasting copy of a text, with a NUL, or NULL. */
const char *intern_text(const char *text, size_t length);
