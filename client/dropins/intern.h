/* intern.h: tables that give one lasting address for each key. They take no lock, so any thread
 * may use one and fork() may come at any time. Entries are never removed. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intern_key {
    uint64_t numbers[3];
    const char *text; /* may be NULL if the length is 0 */
    size_t length;
};

struct intern_table {
    size_t value_bytes;
    /* Fills in a zeroed value before others can see it; @key's text is the table's own copy, with
     * a NUL. A value that then loses a race is thrown away. May be NULL. */
    void (*prepare)(void *value, const struct intern_key *key);
    struct intern_entry *_Atomic root;
    _Atomic size_t count;
};

/* Returns the key's value, or NULL if it has none. */
void *intern_find(struct intern_table *table, const struct intern_key *key);
/* The same, but adds the key if it is new. NULL means no memory. */
void *intern_add(struct intern_table *table, const struct intern_key *key);
/* Returns the one lasting copy of a text, with a NUL, or NULL. */
const char *intern_text(const char *text, size_t length);
