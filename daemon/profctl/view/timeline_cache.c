#include "view/timeline_cache.h"

#include "base/text.h"
#include "store/db/schema.h"
#include "table/table_json.h"
#include "view/timeline_json.h"

#include <errno.h>

enum { MAX_ENTRIES = 64 };
/* After a reading, the next waits for this many times the CPU time that it took. */
enum { WAIT_AFTER_ENDS = 5, WAIT_AFTER_LAYOUT = 20 };
enum { LIVE_UPDATE_US = 500000 };

struct reading {
    int64_t store_version; /* that it saw */
    int64_t next_us;
};

struct entry {
    struct timeline_state state;
    struct reading of_ends, of_layout;
    struct track_index_progress indexed;
    int64_t next_update_us; /* of the track index, even if the store has not changed */
};

struct timeline_cache {
    struct store_pool *store;
    struct track_index *tracks;
    GMutex mutex;        /* for `entries`; it is held while the track index is updated */
    GHashTable *entries; /* by their lists of runs */
    GMutex preparing_mutex;
    struct preparation preparing;
};

struct timeline_cache *timeline_cache_new(struct store_pool *store, struct track_index *tracks) {
    struct timeline_cache *cache = g_new0(struct timeline_cache, 1);
    cache->store = store;
    cache->tracks = tracks;
    g_mutex_init(&cache->mutex);
    g_mutex_init(&cache->preparing_mutex);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return cache;
}

void timeline_cache_free(struct timeline_cache *cache) {
    if (!cache)
        return;
    g_hash_table_unref(cache->entries);
    g_mutex_clear(&cache->mutex);
    g_mutex_clear(&cache->preparing_mutex);
    g_free(cache);
}

static struct entry *find_entry(struct timeline_cache *cache, const char *runs) {
    const char *key = runs ? runs : "now";
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    if (entry)
        return entry;
    if (g_hash_table_size(cache->entries) == MAX_ENTRIES)
        g_hash_table_remove_all(cache->entries);
    entry = g_new0(struct entry, 1);
    g_hash_table_insert(cache->entries, g_strdup(key), entry);
    return entry;
}

static int64_t thread_cpu_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static bool is_due(const struct reading *reading, int64_t store_version) {
    return reading->store_version != store_version && g_get_monotonic_time() >= reading->next_us;
}

static struct reading reading_done(int64_t store_version, int64_t cpu_before_us, int wait) {
    return (struct reading){store_version,
                            g_get_monotonic_time() + wait * (thread_cpu_us() - cpu_before_us)};
}

static void read_ends(struct timeline_state *state, const struct catalog *catalog) {
    *state = (struct timeline_state){.layout = state->layout};
    if (!catalog)
        return;
    state->origin = timeline_origin(catalog);
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        state->end = MAX(state->end, run->end - state->origin);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        state->is_live |= strcmp(process->state, PROCESS_RUNNING) == 0;
        state->last_chunk = MAX(state->last_chunk, process->last_chunk);
    }
}

/* @database is NULL if there is no store yet. */
static int read_entry(struct timeline_cache *cache, struct entry *entry, struct database *database,
                      const char *runs, yajl_gen json, int64_t version, struct error *err) {
    int64_t cpu_us = thread_cpu_us();
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    if (database)
        TRY(timeline_catalog_new(&catalog, database, runs, err));
    bool was_behind = entry->indexed.done < entry->indexed.total;
    read_ends(&entry->state, catalog);
    entry->of_ends = reading_done(version, cpu_us, WAIT_AFTER_ENDS);
    TRY(track_index_update(cache->tracks, catalog, &entry->indexed, err));
    bool is_behind = entry->indexed.done < entry->indexed.total;
    entry->next_update_us = is_behind              ? 0
                            : entry->state.is_live ? g_get_monotonic_time() + LIVE_UPDATE_US
                                                   : INT64_MAX;
    if (!json && !is_due(&entry->of_layout, version) && (is_behind || !was_behind))
        return 0;
    cpu_us = thread_cpu_us();
    g_autofree char *path = store_pool_path(cache->store);
    entry->state.layout = timeline_write_json(json, path, catalog, cache->tracks);
    entry->of_layout = reading_done(version, cpu_us, WAIT_AFTER_LAYOUT);
    return catalog ? catalog_check(catalog, err) : 0;
}

/* Of the zones' outlines and the track index, so that one bar serves both and never goes back. */
static struct preparation further_behind(struct timeline_cache *cache,
                                         struct track_index_progress indexed) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->preparing_mutex);
    struct preparation zones = cache->preparing;
    double share_of_zones = zones.total ? (double)zones.done / (double)zones.total : 1;
    return (double)indexed.done < share_of_zones * (double)indexed.total
               ? (struct preparation){indexed.done, indexed.total}
               : zones;
}

int timeline_cache_read(struct timeline_cache *cache, const char *runs, yajl_gen json,
                        struct timeline_state *state, struct error *err) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->mutex);
    struct entry *entry = find_entry(cache, runs);
    int64_t version = store_pool_version(cache->store);
    /* The index may find new tracks, as a change of the store may bring them. */
    if (g_get_monotonic_time() >= entry->next_update_us) {
        entry->of_ends = (struct reading){0};
        entry->of_layout.store_version = 0;
    }
    int result = 0;
    if (json || is_due(&entry->of_ends, version) || is_due(&entry->of_layout, version)) {
        struct store_reader *reader = NULL;
        result = store_pool_take(cache->store, &reader, err);
        if (result == 0 || result == -ENODATA)
            result = read_entry(cache, entry, reader ? reader->database : NULL, runs, json, version,
                                err);
        store_pool_give_back(cache->store, reader);
    }
    if (result < 0)
        *entry = (struct entry){0};
    *state = entry->state;
    state->preparing = further_behind(cache, entry->indexed);
    return result;
}

void timeline_cache_set_preparing(struct timeline_cache *cache, struct preparation preparing) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->preparing_mutex);
    cache->preparing = preparing;
}

void timeline_state_write(const struct timeline_state *state, yajl_gen json) {
    json_member(json, "end_ns", CELL_INT(state->end));
    json_member(json, "live", CELL_BOOL(state->is_live));
    json_member(json, "layout", CELL_STRING(text_integer((int64_t)state->layout).text));
    if (!state->preparing.total)
        return json_member(json, "preparing", CELL_NONE);
    json_text(json, "preparing");
    yajl_gen_map_open(json);
    json_member(json, "done", CELL_INT(state->preparing.done));
    json_member(json, "total", CELL_INT(state->preparing.total));
    yajl_gen_map_close(json);
}
