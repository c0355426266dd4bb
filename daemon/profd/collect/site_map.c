#include "collect/site_map.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

enum { USUAL_ENTRY_BYTES = 256 };

struct entry {
    struct arena_site head;
    char texts[ARENA_SITE_MAX_BYTES - sizeof(struct arena_site)];
};

void site_map_init(struct site_map *map, const struct arena_view *view, struct builder *builder) {
    *map = (struct site_map){
        .view = view,
        .builder = builder,
        .n_ids = ARENA_SITE_FIRST,
        .sites = g_new0(uint32_t, ARENA_SITE_FIRST),
        .addresses = g_array_new(FALSE, FALSE, sizeof(struct address_site)),
    };
}

void site_map_clear(struct site_map *map) {
    g_free(map->sites);
    g_array_unref(map->addresses);
}

static bool entry_is_whole(const struct entry *entry, size_t bytes) {
    return bytes >= sizeof(entry->head) && arena_site_bytes(&entry->head) <= bytes;
}

static bool read_entry(const struct site_map *map, uint32_t id, struct entry *entry) {
    return entry_is_whole(entry, arena_view_read_site(map->view, id, entry, USUAL_ENTRY_BYTES)) ||
           entry_is_whole(entry, arena_view_read_site(map->view, id, entry, sizeof(*entry)));
}

static struct text entry_text(const struct entry *entry, enum arena_site_text which) {
    const char *text = entry->texts;
    for (unsigned before = 0; before < which; before++)
        text += entry->head.lengths[before];
    return (struct text){text, entry->head.lengths[which]};
}

static int add_source(struct site_map *map, const struct site_source *source, struct error *err) {
    uint32_t site = builder_site(map->builder, source);
    if (!site)
        return error_set(err, -ENOSPC, "it has more than %d distinct names", TRACE_MAX_SITES);
    return (int)site;
}

static int add_address(struct site_map *map, uint32_t id, const struct entry *entry,
                       struct error *err) {
    struct entry module = {0};
    const struct arena_site *head = &entry->head;
    if (head->module &&
        (!read_entry(map, head->module, &module) || module.head.kind != ARENA_SITE_MODULE))
        return error_set(err, -EINVAL, "an address names module %u, which does not exist",
                         head->module);
    struct text path = entry_text(&module, SITE_NAME);
    const char *slash = memrchr(path.bytes, '/', path.length),
               *base = slash ? slash + 1 : path.bytes;
    g_autofree char *name =
        g_strdup_printf("%.*s%s0x%" PRIx64, (int)(path.bytes + path.length - base), base,
                        path.length ? "+" : "", head->address);
    int site;
    TRY(site = add_source(map,
                          &(struct site_source){
                              .key = XXH3_64bits_withSeed(&module, arena_site_bytes(&module.head),
                                                          head->address << 3 | head->kind),
                              .name = {name, strlen(name)},
                              .file = path},
                          err));
    struct address_site address = {id, (uint32_t)site, head->module,
                                   head->kind == ARENA_SITE_RETURN, head->address};
    if (head->module)
        g_array_append_val(map->addresses, address);
    return site;
}

static int add_entry(struct site_map *map, uint32_t id, struct entry *entry, struct error *err) {
    entry->head.switched_off = 0;
    if (id && (entry->head.kind == ARENA_SITE_FUNCTION || entry->head.kind == ARENA_SITE_RETURN))
        return add_address(map, id, entry, err);
    if (entry->head.kind != ARENA_SITE_SOURCE)
        return error_set(err, -EINVAL, "an event names site %u, which does not exist", id);
    return add_source(
        map,
        &(struct site_source){.key = XXH3_64bits(entry, arena_site_bytes(&entry->head)),
                              .name = entry_text(entry, SITE_NAME),
                              .function = entry_text(entry, SITE_FUNCTION),
                              .file = entry_text(entry, SITE_FILE),
                              .category = entry_text(entry, SITE_CATEGORY),
                              .unit = entry_text(entry, SITE_UNIT),
                              .line = entry->head.line,
                              .color = entry->head.color},
        err);
}

int site_map_add_entry(struct site_map *map, const void *bytes, size_t length, struct error *err) {
    struct entry entry;
    memcpy(&entry, bytes, length = MIN(length, sizeof(entry)));
    if (!entry_is_whole(&entry, length))
        return error_set(err, -EINVAL, "a site is longer than its record");
    return add_entry(map, 0, &entry, err);
}

int site_map_add_own(struct site_map *map, const char *name, const char *unit, struct error *err) {
    return add_source(map,
                      &(struct site_source){.key = XXH3_64bits(name, strlen(name)),
                                            .name = {name, strlen(name)},
                                            .unit = {unit, strlen(unit)}},
                      err);
}

int site_map_find(struct site_map *map, uint32_t id, struct error *err) {
    if (id < map->n_ids && map->sites[id])
        return (int)map->sites[id];
    if (id == ARENA_SITE_NONE)
        return site_map_add_own(map, "(unnamed)", "", err);
    struct entry entry;
    if (!read_entry(map, id, &entry))
        return error_set(err, -EINVAL, "an event names site %u, which is outside the names table",
                         id);
    int site;
    TRY(site = add_entry(map, id, &entry, err));
    if (id >= map->n_ids) {
        map->sites = g_renew(uint32_t, map->sites, 2 * (size_t)id);
        memset(map->sites + map->n_ids, 0, (2 * id - map->n_ids) * sizeof(*map->sites));
        map->n_ids = 2 * id;
    }
    map->sites[id] = (uint32_t)site;
    return site;
}

GBytes *site_map_build_id(const struct site_map *map, uint32_t module) {
    struct entry entry;
    struct text id =
        read_entry(map, module, &entry) ? entry_text(&entry, SITE_FUNCTION) : (struct text){0};
    return g_bytes_new(id.bytes, id.length);
}
