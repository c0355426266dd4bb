#include "intern.h"

#include "mapping.h"
#include "sanitizers.h"

#include <stdalign.h>

enum { CHUNK_BYTES = 64 << 10, OWN_MAPPING_BYTES = CHUNK_BYTES / 4 };

struct intern_chunk {
    _Atomic size_t used;
    max_align_t bytes[];
};

struct keyed_value {
    struct intern_key key;
    max_align_t value[]; /* followed by the key's text */
};

static void *map_zeroed(size_t bytes) {
    int saved_errno = errno;
    sanitizers_pause();
    void *memory = mapping_new_private(bytes);
    sanitizers_resume();
    if (memory)
        sanitizers_keep_reachable(memory, bytes);
    errno = saved_errno;
    return memory;
}

/* Threads that find the chunk full at the same moment each map a new one. The last to publish wins,
 * and the rest of the others' chunks is wasted. */
static void *allocate(size_t bytes) {
    static struct intern_chunk *_Atomic current;
    if (bytes >= OWN_MAPPING_BYTES)
        return map_zeroed(bytes);
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    struct intern_chunk *chunk = atomic_load(&current);
    size_t offset = chunk ? atomic_fetch_add(&chunk->used, bytes) : CHUNK_BYTES;
    if (offset + bytes <= CHUNK_BYTES - sizeof(*chunk))
        return (char *)chunk->bytes + offset;
    if (!(chunk = map_zeroed(CHUNK_BYTES)))
        return NULL;
    atomic_store(&chunk->used, bytes);
    atomic_store(&current, chunk);
    return chunk->bytes;
}

void *intern_value_new(size_t bytes) {
    struct intern_entry *entry = allocate(sizeof(*entry) + bytes);
    return entry ? entry->value : NULL;
}

static uint64_t hash_key(const struct intern_key *key) {
    uint64_t hash = hash_text(key->text, key->length, 0);
    for (int i = 0; i < 3; i++)
        hash = hash_word(hash, key->numbers[i]);
    return hash_word(hash, 0);
}

/* Not memcmp() on the numbers: MemorySanitizer never saw them being set. */
static inline bool has_key(const void *value, const void *key) {
    const struct intern_key *a = &((const struct keyed_value *)value)->key, *b = key;
    return a->numbers[0] == b->numbers[0] && a->numbers[1] == b->numbers[1] &&
           a->numbers[2] == b->numbers[2] && a->length == b->length &&
           (!a->length || memcmp(a->text, b->text, a->length) == 0);
}

void *intern_find(struct intern_table *table, const struct intern_key *key) {
    struct keyed_value *found = intern_trie_add(&table->trie, hash_key(key), key, has_key, NULL);
    return found ? found->value : NULL;
}

static __attribute__((noinline)) void *add_new(struct intern_table *table,
                                               const struct intern_key *key) {
    struct keyed_value *fresh =
        intern_value_new(sizeof(*fresh) + table->value_bytes + key->length + 1);
    if (!fresh)
        return NULL;
    char *text = (char *)fresh->value + table->value_bytes;
    sanitizers_pause();
    if (key->length)
        memcpy(text, key->text, key->length);
    fresh->key = *key;
    fresh->key.text = text;
    if (table->prepare)
        table->prepare(fresh->value, &fresh->key);
    sanitizers_resume();
    struct keyed_value *kept = intern_trie_add(&table->trie, hash_key(key), key, has_key, fresh);
    atomic_fetch_add(&table->count, kept == fresh);
    return kept->value;
}

void *intern_add(struct intern_table *table, const struct intern_key *key) {
    void *value = intern_find(table, key);
    return value ? value : add_new(table, key);
}

const char *intern_text(const char *text, size_t length) {
    /* This table's values have no bytes, so a value's address is that of the key's text, which
     * follows it. */
    static struct intern_table texts;
    return text ? intern_add(&texts, &(struct intern_key){.text = text, .length = length}) : NULL;
}
