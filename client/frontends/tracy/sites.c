#include "sites.h"

#include "intern.h"
#include "sanitizers.h"

#include <string.h>

enum {
    /* A program that makes up a location for each zone stops costing memory at 32,768 of them. */
    TABLE_BYTES = 16 << 20,
    MIN_CHARGED_BYTES = 512,
    /* One more than profd keeps, so that profd notices a text that is too long. */
    MAX_TEXT_BYTES = 4097,
};

struct site_table {
    struct intern_trie trie;
    _Atomic size_t charged_bytes;
};

struct slice slice_of(const char *text) {
    return (struct slice){text, text ? strlen(text) : 0};
}

static size_t kept_length(struct slice slice) {
    return !slice.bytes ? 0
                        : strnlen(slice.bytes,
                                  slice.length < MAX_TEXT_BYTES ? slice.length : MAX_TEXT_BYTES);
}

static uint64_t slice_hash(struct slice slice, uint64_t seed) {
    return hash_text(slice.bytes, kept_length(slice), seed);
}

static bool slice_equals(struct slice slice, const char *text) {
    size_t length = kept_length(slice);
    return text ? length && strncmp(text, slice.bytes, length) == 0 && !text[length] : !length;
}

static const char *slice_copy(struct slice slice, char **end) {
    size_t length = kept_length(slice);
    if (!length)
        return NULL;
    sanitizers_pause();
    char *copy = memcpy(*end, slice.bytes, length);
    sanitizers_resume();
    copy[length] = '\0';
    *end += length + 1;
    return copy;
}

struct site_texts site_texts_of(const profd_site *site) {
    if (!site)
        return (struct site_texts){0};
    return (struct site_texts){slice_of(site->name), slice_of(site->function),
                               slice_of(site->file), slice_of(site->category),
                               slice_of(site->unit), site->line,
                               site->color};
}

size_t site_texts_bytes(const struct site_texts *texts) {
    enum { TERMINATORS = 5 };
    return sizeof(profd_site) + kept_length(texts->name) + kept_length(texts->function) +
           kept_length(texts->file) + kept_length(texts->category) + kept_length(texts->unit) +
           TERMINATORS;
}

profd_site *site_texts_write(const struct site_texts *texts, void *memory) {
    profd_site *site = memory;
    char *end = (char *)(site + 1);
    *site = (profd_site){.size = sizeof(*site), .line = texts->line, .color = texts->color};
    site->name = slice_copy(texts->name, &end);
    site->function = slice_copy(texts->function, &end);
    site->file = slice_copy(texts->file, &end);
    site->category = slice_copy(texts->category, &end);
    site->unit = slice_copy(texts->unit, &end);
    return site;
}

profd_site site_of_location(const struct ___tracy_source_location_data *location) {
    return (profd_site){.size = sizeof(profd_site),
                        .line = location->line,
                        .name = location->name,
                        .function = location->function,
                        .file = location->file,
                        .color = location->color};
}

static void *site_new(struct site_table *table, size_t bytes) {
    if (atomic_load(&table->charged_bytes) >= TABLE_BYTES)
        return NULL;
    atomic_fetch_add(&table->charged_bytes, bytes > MIN_CHARGED_BYTES ? bytes : MIN_CHARGED_BYTES);
    return intern_value_new(bytes);
}

static inline bool location_matches(const void *value, const void *key) {
    const profd_site *site = value;
    const struct ___tracy_source_location_data *location = key;
    return site->name == location->name && site->function == location->function &&
           site->file == location->file && site->line == location->line &&
           site->color == location->color;
}

profd_site *sites_find_location(const struct ___tracy_source_location_data *location) {
    static struct site_table table;
    uint64_t hash = hash_word(hash_word(0, (uintptr_t)location->name + location->line),
                              (uintptr_t)location->function);
    profd_site *site = intern_trie_add(&table.trie, hash, location, location_matches, NULL);
    if (site || !(site = site_new(&table, sizeof(*site))))
        return site;
    *site = site_of_location(location);
    return intern_trie_add(&table.trie, hash, location, location_matches, site);
}

static bool texts_match(const void *value, const void *key) {
    const profd_site *site = value;
    const struct site_texts *texts = key;
    return site->line == texts->line && site->color == texts->color &&
           slice_equals(texts->name, site->name) && slice_equals(texts->function, site->function) &&
           slice_equals(texts->file, site->file) && slice_equals(texts->category, site->category) &&
           slice_equals(texts->unit, site->unit);
}

profd_site *sites_find_texts(const struct site_texts *texts) {
    static struct site_table table;
    uint64_t hash = slice_hash(texts->function, (uint64_t)texts->color << 32 | texts->line);
    hash = slice_hash(texts->name, hash);
    profd_site *site = intern_trie_add(&table.trie, hash, texts, texts_match, NULL);
    if (site || !(site = site_new(&table, site_texts_bytes(texts))))
        return site;
    return intern_trie_add(&table.trie, hash, texts, texts_match, site_texts_write(texts, site));
}
