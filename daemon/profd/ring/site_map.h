/* site_map.h: maps an arena's site ids to the builder's. A site is read from the names table when
 * it is first used. A code address gets a placeholder name, and is listed for the symbol service.
 * Past the quota of names, the new names from one place in the code are folded into one site. */
#pragma once

#include "ring/arena_view.h"
#include "ring/name_quota.h"
#include "symbols/symbols.h"
#include "trace/builder.h"

struct site_map {
    const struct arena_view *view;
    struct builder *builder;
    uint32_t *sites; /* by id; 0 until first used */
    uint32_t n_ids;
    GArray *addresses;        /* of struct address_site, for the owner to take */
    struct name_share share;  /* for the owner to set before the first event is read */
    GHashTable *named_places; /* places that have been given a name since the quota was reached */
};

void site_map_init(struct site_map *map, const struct arena_view *view, struct builder *builder);
void site_map_clear(struct site_map *map);
/* These two return the builder's site, or -errno. */
int site_map_find(struct site_map *map, uint32_t id, struct error *err);
int site_map_add_entry(struct site_map *map, const void *bytes, size_t length, struct error *err);
/* For the daemon's own few names, which are never folded. */
uint32_t site_map_add_own(struct site_map *map, const char *name, const char *unit);
/* The build id that the producer gave for a module; empty if it has none. The caller frees it. */
GBytes *site_map_build_id(const struct site_map *map, uint32_t module);
/* The mtime of the module's file when the program opened it, or 0. */
uint64_t site_map_modified_ns(const struct site_map *map, uint32_t module);
