#include "sites.h"

#include "../hash.h"
#include "../mapping.h"
#include "../sanitizers.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SLOTS = 1 << 15,
    PROBES = 32,
    CHUNK_BYTES = 64 << 10,
    MOST_CHUNKS = 256,
    MOST_TEXT_BYTES = 4097, /* one more than profd keeps, so that it sees the cut */
};

static const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);

/* Memory is mapped when first needed, since mlockall() would pin a static array. */
static void *map_once(void *_Atomic *place, size_t bytes) {
    void *memory = atomic_load(place), *earlier = NULL;
    if (memory)
        return memory;
    int saved_errno = errno;
    sanitizers_pause();
    memory = mapping_new_private(bytes);
    if (memory && !atomic_compare_exchange_strong(place, &earlier, memory))
        munmap(memory, bytes);
    sanitizers_resume();
    errno = saved_errno;
    return atomic_load(place);
}

void *sites_allocate(size_t bytes) {
    static void *_Atomic chunks[MOST_CHUNKS];
    static _Atomic size_t used;
    bytes = (bytes + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    size_t before = atomic_load(&used), offset;
    do {
        size_t room = CHUNK_BYTES - before % CHUNK_BYTES;
        offset = bytes <= room ? before : before + room;
        if (bytes > CHUNK_BYTES || offset / CHUNK_BYTES >= MOST_CHUNKS)
            return NULL;
    } while (!atomic_compare_exchange_weak(&used, &before, offset + bytes));
    char *chunk = map_once(&chunks[offset / CHUNK_BYTES], CHUNK_BYTES);
    return chunk ? chunk + offset % CHUNK_BYTES : NULL;
}

struct slice slice_of(const char *text) {
    return (struct slice){text, text ? strlen(text) : 0};
}

static size_t kept_length(struct slice slice) {
    return !slice.bytes ? 0
                        : strnlen(slice.bytes,
                                  slice.length < MOST_TEXT_BYTES ? slice.length : MOST_TEXT_BYTES);
}

uint64_t slice_hash(struct slice slice, uint64_t seed) {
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

/* Two threads may both make a site for one key; the loser's is left unused. */
static inline profd_site *find(void *_Atomic *table, uint64_t hash, const void *key,
                               bool (*matches)(const profd_site *, const void *),
                               profd_site *(*make)(const void *)) {
    profd_site *_Atomic *slots = map_once(table, SLOTS * sizeof(void *));
    for (uint64_t attempt = 0; slots && attempt < PROBES; attempt++) {
        profd_site *_Atomic *slot = &slots[((hash >> 40) + attempt) % SLOTS];
        profd_site *site = atomic_load(slot);
        if (!site) {
            profd_site *made = make(key);
            if (!made || atomic_compare_exchange_strong(slot, &site, made))
                return made;
        }
        if (matches(site, key))
            return site;
    }
    return NULL;
}

static bool location_matches(const profd_site *site, const void *key) {
    const struct ___tracy_source_location_data *location = key;
    return site->name == location->name && site->function == location->function &&
           site->file == location->file && site->line == location->line &&
           site->color == location->color;
}

static profd_site *location_make(const void *key) {
    profd_site *site = sites_allocate(sizeof(*site));
    if (site)
        *site = site_of_location(key);
    return site;
}

profd_site *sites_find_location(const struct ___tracy_source_location_data *location) {
    static void *_Atomic table;
    uint64_t hash = ((uintptr_t)location->name * odd + (uintptr_t)location->function) * odd;
    return find(&table, (hash + location->line) * odd, location, location_matches, location_make);
}

static bool texts_match(const profd_site *site, const void *key) {
    const struct site_texts *texts = key;
    return site->line == texts->line && site->color == texts->color &&
           slice_equals(texts->name, site->name) && slice_equals(texts->function, site->function) &&
           slice_equals(texts->file, site->file) && slice_equals(texts->category, site->category) &&
           slice_equals(texts->unit, site->unit);
}

static profd_site *texts_make(const void *key) {
    void *memory = sites_allocate(site_texts_bytes(key));
    return memory ? site_texts_write(key, memory) : NULL;
}

profd_site *sites_find_texts(const struct site_texts *texts) {
    static void *_Atomic table;
    uint64_t hash = slice_hash(texts->function, (uint64_t)texts->color << 32 | texts->line);
    return find(&table, slice_hash(texts->name, hash), texts, texts_match, texts_make);
}
