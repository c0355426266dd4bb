#include "symbols/symbol_cache.h"

#include "base/map.h"
#include "symbols/elf_worker.h"

#include <inttypes.h>

/* Past this many, a module's places are forgotten and looked up again. */
enum { MAX_PLACES = 1 << 20 };

/* Two files with the same build id are cached separately, since a copy may be stripped, edited or
 * damaged. */
struct cached_module {
    const struct module_file *file;
    GHashTable *places; /* by offset */
    bool is_unreadable;
    GBytes *build_id; /* NULL until it has been read */
    char *build_id_text;
};

struct symbol_cache {
    struct frame_writer *frames;
    GHashTable *modules, *rules; /* modules by their module_file */
    struct elf_worker worker;
    const struct cached_module *last_asked; /* NULL unless the worker read it */
};

static void cached_module_free(void *data) {
    struct cached_module *module = data;
    g_hash_table_unref(module->places);
    g_bytes_unref(module->build_id);
    g_free(module->build_id_text);
    g_free(module);
}

struct symbol_cache *symbol_cache_new(struct frame_writer *frames) {
    struct symbol_cache *cache = g_new0(struct symbol_cache, 1);
    cache->frames = frames;
    cache->modules = map_new(cached_module_free);
    cache->rules =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return cache;
}

void symbol_cache_free(struct symbol_cache *cache) {
    elf_worker_stop(&cache->worker);
    g_hash_table_unref(cache->modules);
    g_hash_table_unref(cache->rules);
    g_free(cache);
}

/* The reply is empty if the module is unreadable. */
static struct elf_reply ask(struct symbol_cache *cache, struct cached_module *module,
                            uint64_t offset) {
    const struct elf_reply empty = {ELF_UNREADABLE, reader_of(NULL, 0), reader_of(NULL, 0)};
    if (module->is_unreadable)
        return empty;
    struct elf_reply reply;
    elf_worker_ask(&cache->worker, module == cache->last_asked ? NULL : module->file,
                   ELF_LOOKUP_STACK, &offset, 1, &reply);
    module->is_unreadable = !elf_reply_is_about(&reply, module->build_id);
    cache->last_asked = module->is_unreadable ? NULL : module;
    if (!module->build_id) {
        module->build_id = g_bytes_new(reply.build_id.at, reader_left(&reply.build_id));
        /* A file that has changed has another build id than the code that ran. */
        module->build_id_text = module->is_unreadable ? NULL : build_id_text(reply.build_id);
    }
    return module->is_unreadable ? empty : reply;
}

static struct cached_module *find_module(struct symbol_cache *cache,
                                         const struct module_file *file) {
    struct cached_module *module = g_hash_table_lookup(cache->modules, file);
    if (module)
        return module;
    module = g_new(struct cached_module, 1);
    *module = (struct cached_module){file, map_new(g_free), .is_unreadable = !file || file->fd < 0};
    g_hash_table_insert(cache->modules, (void *)file, module);
    return module;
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

static uint32_t add_stand_in(struct symbol_cache *cache, const struct cached_module *module,
                             uint64_t offset) {
    const struct module_file *file = module->file;
    const char *path = file ? file->path : "";
    if (path[0] != '/' || g_str_has_prefix(path, "//anon"))
        return frame_writer_add(cache->frames, &(struct stack_frame){path[0] == '[' ? path
                                                                     : file ? "(generated code)"
                                                                            : "(unknown)",
                                                                     "", ""});
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, strrchr(path, '/') + 1, offset);
    return frame_writer_add(
        cache->frames, &(struct stack_frame){name, "", path, .build_id = module->build_id_text});
}

static struct code_place *describe(struct symbol_cache *cache, struct cached_module *module,
                                   uint64_t offset) {
    struct elf_reply reply = ask(cache, module, offset);
    const struct unwind_rule *rule = read_rule(cache, &reply.answers);
    uint32_t frames[ELF_MAX_INLINED + 1];
    uint32_t count = (uint32_t)reader_at_most(&reply.answers, G_N_ELEMENTS(frames));
    for (uint32_t i = 0; i < count; i++) {
        struct elf_frame frame = elf_reply_read_frame(&reply);
        frames[i] = frame_writer_add(
            cache->frames, &(struct stack_frame){frame.name, frame.file, module->file->path,
                                                 frame.line, i + 1 < count, module->build_id_text});
        g_free(frame.name);
        g_free(frame.file);
    }
    bool is_outside_elf = count == 0;
    if (is_outside_elf)
        frames[count++] = add_stand_in(cache, module, offset);
    struct code_place *place = g_malloc(sizeof(*place) + count * sizeof(*frames));
    *place = (struct code_place){rule, is_outside_elf, count};
    memcpy(place->frames, frames, count * sizeof(*frames));
    return place;
}

const struct code_place *symbol_cache_find(struct symbol_cache *cache,
                                           const struct module_file *file, uint64_t offset) {
    struct cached_module *module = find_module(cache, file);
    struct code_place *place = map_get(module->places, offset);
    if (place)
        return place;
    if (g_hash_table_size(module->places) == MAX_PLACES)
        g_hash_table_remove_all(module->places);
    map_set(module->places, offset, place = describe(cache, module, offset));
    return place;
}
