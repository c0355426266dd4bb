/* A trie on the key's hash, two bits to a level: it grows without ever moving an entry. */
#include "client/dropins/intern.h"

#include "client/hash.h"
#include "client/sanitizers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct intern_entry {
    struct intern_entry *_Atomic children[4];
    uint64_t hash;
    struct intern_key key;
    max_align_t value[]; /* followed by the key's text */
};

static uint64_t hash_key(const struct intern_key *key) {
    uint64_t hash = hash_text(key->text, key->length, 0);
    for (int i = 0; i < 3; i++)
        hash = hash_word(hash, key->numbers[i]);
    return hash_word(hash, 0);
}

/* Not memcmp() on the numbers: MemorySanitizer never saw them being set. */
static bool keys_equal(const struct intern_key *a, const struct intern_key *b) {
    return a->numbers[0] == b->numbers[0] && a->numbers[1] == b->numbers[1] &&
           a->numbers[2] == b->numbers[2] && a->length == b->length &&
           (!a->length || memcmp(a->text, b->text, a->length) == 0);
}

static struct intern_entry *entry_new(const struct intern_table *table,
                                      const struct intern_key *key, uint64_t hash) {
    int saved_errno = errno;
    struct intern_entry *entry = calloc(1, sizeof(*entry) + table->value_bytes + key->length + 1);
    errno = saved_errno;
    if (!entry)
        return NULL;
    char *text = (char *)entry->value + table->value_bytes;
    if (key->length)
        memcpy(text, key->text, key->length);
    entry->hash = hash;
    entry->key = *key;
    entry->key.text = text;
    if (table->prepare)
        table->prepare(entry->value, &entry->key);
    return entry;
}

static void *look_up(struct intern_table *table, const struct intern_key *key, bool may_add) {
    uint64_t hash = hash_key(key);
    struct intern_entry *_Atomic *slot = &table->root, *fresh = NULL;
    for (uint64_t path = hash;; path <<= 2) {
        /* Acquire pairs with the exchange below: who sees an entry sees it prepared. */
        struct intern_entry *entry = atomic_load_explicit(slot, memory_order_acquire);
        if (!entry) {
            if (!may_add)
                return NULL;
            sanitizers_pause();
            fresh = fresh ? fresh : entry_new(table, key, hash);
            sanitizers_resume();
            if (!fresh)
                return NULL;
            if (atomic_compare_exchange_strong(slot, &entry, fresh)) {
                atomic_fetch_add(&table->count, 1);
                return fresh->value;
            }
        }
        if (entry->hash == hash && keys_equal(&entry->key, key)) {
            if (fresh)
                free(fresh);
            return entry->value;
        }
        slot = &entry->children[path >> 62];
    }
}

void *intern_find(struct intern_table *table, const struct intern_key *key) {
    return look_up(table, key, false);
}

void *intern_add(struct intern_table *table, const struct intern_key *key) {
    return look_up(table, key, true);
}

const char *intern_text(const char *text, size_t length) {
    /* With no value, its address is that of the text. */
    static struct intern_table texts;
    return text ? intern_add(&texts, &(struct intern_key){.text = text, .length = length}) : NULL;
}
