#include "symbols/symbol_cache.h"

#include "base/map.h"
#include "symbols/elf_worker.h"

#include <inttypes.h>
#include <sys/stat.h>

/* Past this many, a build's places are forgotten and looked up again. */
enum { MAX_PLACES = 1 << 20 };

/* One program or library, of which there may be several copies. */
struct build {
    const struct module_file *file;
    GHashTable *places; /* by offset */
    bool is_unreadable;
};

struct symbol_cache {
    struct frame_writer *frames;
    GHashTable *by_file, *by_build_id, *rules;
    GPtrArray *builds;
    struct elf_worker worker;
    const struct build *last_asked; /* NULL unless the worker read it */
};

static void build_free(void *data) {
    g_hash_table_unref(((struct build *)data)->places);
    g_free(data);
}

static GHashTable *table_of_bytes(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

struct symbol_cache *symbol_cache_new(struct frame_writer *frames) {
    struct symbol_cache *cache = g_new0(struct symbol_cache, 1);
    cache->frames = frames;
    cache->by_file = map_new(NULL);
    cache->by_build_id = table_of_bytes();
    cache->rules = table_of_bytes();
    cache->builds = g_ptr_array_new_with_free_func(build_free);
    return cache;
}

void symbol_cache_free(struct symbol_cache *cache) {
    elf_worker_stop(&cache->worker);
    g_hash_table_unref(cache->by_file);
    g_hash_table_unref(cache->by_build_id);
    g_hash_table_unref(cache->rules);
    g_ptr_array_unref(cache->builds);
    g_free(cache);
}

/* The reply is empty if the build is unreadable. */
static struct elf_reply ask(struct symbol_cache *cache, struct build *build,
                            const uint64_t *offsets, uint32_t count) {
    struct elf_reply reply = {ELF_UNREADABLE, reader_of(NULL, 0), reader_of(NULL, 0)};
    if (build->is_unreadable)
        return reply;
    elf_worker_ask(&cache->worker, build == cache->last_asked ? NULL : build->file,
                   ELF_LOOKUP_STACK, offsets, count, &reply);
    build->is_unreadable = reply.status < ELF_READ;
    cache->last_asked = build->is_unreadable ? NULL : build;
    return reply;
}

static struct build *find_build(struct symbol_cache *cache, const struct module_file *file) {
    struct build *build = g_hash_table_lookup(cache->by_file, file);
    if (build)
        return build;
    build = g_new(struct build, 1);
    *build = (struct build){file, map_new(g_free), .is_unreadable = !file || file->fd < 0};
    g_ptr_array_add(cache->builds, build);
    struct elf_reply reply = ask(cache, build, NULL, 0);
    if (reader_left(&reply.build_id)) {
        /* A stripped copy has the same build id and other names. So has one without a debug file.
         */
        struct stat status = {0};
        fstat(file->fd, &status);
        struct bytes parts = {0};
        bytes_add_unsigned(&parts, (uint64_t)status.st_size);
        bytes_add_unsigned(&parts, reply.status);
        bytes_add(&parts, reply.build_id.at, reader_left(&reply.build_id));
        g_autoptr(GBytes) key = g_bytes_new_take(parts.data, parts.length);
        if (!g_hash_table_contains(cache->by_build_id, key))
            g_hash_table_insert(cache->by_build_id, g_bytes_ref(key), build);
        build = g_hash_table_lookup(cache->by_build_id, key);
    }
    g_hash_table_insert(cache->by_file, (void *)file, build);
    return build;
}

/* Returns NULL if there is no rule. Few rules are distinct, so each is kept once. A bad file may
 * have corrupted the worker, so the rule is checked. */
static const struct unwind_rule *read_rule(struct symbol_cache *cache, struct reader *reply) {
    struct reader bytes = reader_take(reply, sizeof(struct unwind_rule));
    g_autoptr(GBytes) rule = g_bytes_new(bytes.at, reader_left(&bytes));
    if (reply->broken || !unwind_rule_is_valid(g_bytes_get_data(rule, NULL)))
        return NULL;
    if (!g_hash_table_contains(cache->rules, rule))
        g_hash_table_add(cache->rules, g_bytes_ref(rule));
    return g_bytes_get_data(g_hash_table_lookup(cache->rules, rule), NULL);
}

static uint32_t add_stand_in(struct symbol_cache *cache, const struct module_file *file,
                             uint64_t offset) {
    const char *path = file ? file->path : "";
    if (path[0] != '/' || g_str_has_prefix(path, "//anon"))
        return frame_writer_add(cache->frames, &(struct stack_frame){path[0] == '[' ? path
                                                                     : file ? "(generated code)"
                                                                            : "(unknown)",
                                                                     "", ""});
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, strrchr(path, '/') + 1, offset);
    return frame_writer_add(cache->frames, &(struct stack_frame){name, "", path});
}

static struct code_place *describe(struct symbol_cache *cache, struct build *build,
                                   uint64_t offset) {
    struct elf_reply reply = ask(cache, build, &offset, 1);
    const struct unwind_rule *rule = read_rule(cache, &reply.answers);
    uint32_t frames[ELF_MAX_INLINED + 1];
    uint32_t count = (uint32_t)reader_at_most(&reply.answers, G_N_ELEMENTS(frames));
    for (uint32_t i = 0; i < count; i++) {
        struct elf_frame frame = elf_reply_read_frame(&reply);
        frames[i] = frame_writer_add(
            cache->frames, &(struct stack_frame){frame.name, frame.file, build->file->path,
                                                 frame.line, i + 1 < count});
        g_free(frame.name);
        g_free(frame.file);
    }
    if (count == 0)
        frames[count++] = add_stand_in(cache, build->file, offset);
    struct code_place *place = g_malloc(sizeof(*place) + count * sizeof(*frames));
    *place = (struct code_place){rule, count};
    memcpy(place->frames, frames, count * sizeof(*frames));
    return place;
}

const struct code_place *symbol_cache_find(struct symbol_cache *cache,
                                           const struct module_file *file, uint64_t offset) {
    struct build *build = find_build(cache, file);
    struct code_place *place = map_get(build->places, offset);
    if (place)
        return place;
    if (g_hash_table_size(build->places) == MAX_PLACES)
        g_hash_table_remove_all(build->places);
    map_set(build->places, offset, place = describe(cache, build, offset));
    return place;
}
