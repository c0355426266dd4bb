#include "ring/site_map.h"

#include "base/map.h"
#include "store/retention/accounts.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

enum { USUAL_ENTRY_BYTES = 256 };
/* The last of a process's TRACE_MAX_SITES numbers are kept for these. */
enum { NUMBERS_FOR_CODE = 1 << 16, NUMBERS_FOR_DAEMON = 16 };

struct site_entry {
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
        .named_places = map_new(NULL),
    };
}

void site_map_clear(struct site_map *map) {
    g_free(map->sites);
    g_array_unref(map->addresses);
    g_hash_table_unref(map->named_places);
}

static bool entry_is_whole(const struct site_entry *entry, size_t bytes) {
    return bytes >= sizeof(entry->head) && arena_site_bytes(&entry->head) <= bytes;
}

static bool read_entry(const struct site_map *map, uint32_t id, struct site_entry *entry) {
    return entry_is_whole(entry, arena_view_read_site(map->view, id, entry, USUAL_ENTRY_BYTES)) ||
           entry_is_whole(entry, arena_view_read_site(map->view, id, entry, sizeof(*entry)));
}

static struct text entry_text(const struct site_entry *entry, enum arena_site_text which) {
    const char *text = entry->texts;
    for (unsigned before = 0; before < which; before++)
        text += entry->head.lengths[before];
    return (struct text){text, entry->head.lengths[which]};
}

static uint32_t store_site(struct site_map *map, const struct site_source *source) {
    size_t text_bytes = source->name.length + source->function.length + source->file.length +
                        source->category.length + source->unit.length;
    name_share_charge(&map->share, account_site_bytes((int64_t)text_bytes));
    return builder_site(map->builder, source);
}

uint32_t site_map_add_own(struct site_map *map, const char *name, const char *unit) {
    return builder_site(map->builder, &(struct site_source){.key = XXH3_64bits(name, strlen(name)),
                                                            .name = {name, strlen(name)},
                                                            .unit = {unit, strlen(unit)}});
}

static enum name_room find_room(const struct site_map *map) {
    uint32_t numbers_left = TRACE_MAX_SITES - builder_site_count(map->builder);
    enum name_room room = name_share_room(&map->share);
    return numbers_left <= NUMBERS_FOR_DAEMON ? ROOM_FOR_NOTHING
           : numbers_left <= NUMBERS_FOR_CODE ? MIN(room, ROOM_FOR_CODE)
                                              : room;
}

/* The site's place in the code: the site without its name and colour. */
static struct site_source place_of(const struct site_source *source) {
    struct site_source place = *source;
    place.name = (struct text){SITE_FOLDED_NAME, strlen(SITE_FOLDED_NAME)};
    place.color = 0;
    place.key = place.line;
    const struct text texts[] = {place.function, place.file, place.category, place.unit};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        place.key = XXH3_64bits_withSeed(texts[i].bytes, texts[i].length, place.key);
    return place;
}

/* With a @site of 0, folds into the process's one catch-all site. */
static uint32_t fold_into(struct site_map *map, uint32_t site) {
    site = site ? site : site_map_add_own(map, SITE_FOLDED_NAME, "");
    builder_count_mistake(map->builder, site, MISTAKE_NAME_FOLDED);
    return site;
}

/* The arena does not say which names were made at run time. But a literal name is the only name at
 * its place in the code. So past the quota, each place may still add one name. */
static uint32_t add_source(struct site_map *map, const struct site_source *source) {
    uint32_t site = builder_find_site(map->builder, source->key);
    if (site)
        return site;
    enum name_room room = find_room(map);
    if (room == ROOM_FOR_ANY_NAME)
        return store_site(map, source);
    struct site_source place = place_of(source);
    site = builder_find_site(map->builder, place.key);
    if (site || room == ROOM_FOR_NOTHING)
        return fold_into(map, site);
    return g_hash_table_add(map->named_places, GSIZE_TO_POINTER(place.key))
               ? store_site(map, source)
               : fold_into(map, store_site(map, &place));
}

static int add_address(struct site_map *map, uint32_t id, const struct site_entry *entry,
                       struct error *err) {
    struct site_entry module = {0};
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
    struct site_source source = {.key =
                                     XXH3_64bits_withSeed(&module, arena_site_bytes(&module.head),
                                                          head->address << 3 | head->kind),
                                 .name = {name, strlen(name)},
                                 .file = path};
    uint32_t site = builder_find_site(map->builder, source.key);
    if (!site && find_room(map) == ROOM_FOR_NOTHING)
        return (int)fold_into(map, 0);
    site = site ? site : store_site(map, &source);
    struct address_site address = {id, site, head->module, head->kind, head->address};
    if (head->module)
        g_array_append_val(map->addresses, address);
    return (int)site;
}

static int add_entry(struct site_map *map, uint32_t id, struct site_entry *entry,
                     struct error *err) {
    entry->head.switched_off = 0;
    if (id && (entry->head.kind == ARENA_SITE_FUNCTION || entry->head.kind == ARENA_SITE_RETURN ||
               entry->head.kind == ARENA_SITE_VARIABLE))
        return add_address(map, id, entry, err);
    if (entry->head.kind != ARENA_SITE_SOURCE)
        return error_set(err, -EINVAL, "an event names site %u, which does not exist", id);
    return (int)add_source(
        map, &(struct site_source){.key = XXH3_64bits(entry, arena_site_bytes(&entry->head)),
                                   .name = entry_text(entry, SITE_NAME),
                                   .function = entry_text(entry, SITE_FUNCTION),
                                   .file = entry_text(entry, SITE_FILE),
                                   .category = entry_text(entry, SITE_CATEGORY),
                                   .unit = entry_text(entry, SITE_UNIT),
                                   .line = entry->head.line,
                                   .color = entry->head.color});
}

int site_map_add_entry(struct site_map *map, const void *bytes, size_t length, struct error *err) {
    struct site_entry entry;
    memcpy(&entry, bytes, length = MIN(length, sizeof(entry)));
    if (!entry_is_whole(&entry, length))
        return error_set(err, -EINVAL, "a site is longer than its record");
    return add_entry(map, 0, &entry, err);
}

int site_map_find(struct site_map *map, uint32_t id, struct error *err) {
    if (id < map->n_ids && map->sites[id])
        return (int)map->sites[id];
    if (id == ARENA_SITE_NONE)
        return (int)site_map_add_own(map, "(unnamed)", "");
    struct site_entry entry;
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

uint64_t site_map_modified_ns(const struct site_map *map, uint32_t module) {
    struct site_entry entry;
    return read_entry(map, module, &entry) ? entry.head.address : 0;
}

GBytes *site_map_build_id(const struct site_map *map, uint32_t module) {
    struct site_entry entry;
    struct text id =
        read_entry(map, module, &entry) ? entry_text(&entry, SITE_FUNCTION) : (struct text){0};
    return g_bytes_new(id.bytes, id.length);
}
