/* by_name_map.h: a record for each name in each process. A pool, a plot or a frame is identified by
 * the text of its name, whichever source lines use that name. */
#pragma once

#include "store/read/catalog.h"

/* Every record starts with one. */
struct named_record {
    struct process *process;
    const struct site *site; /* the first that had the name */
};

struct by_name_map {
    GPtrArray *records; /* in order of first use */
    GHashTable *by_site, *by_name;
    size_t record_bytes;
};

/* @free_record frees the record itself too. */
struct by_name_map *by_name_map_new(size_t record_bytes, GDestroyNotify free_record);
void by_name_map_free(struct by_name_map *map);
DEFINE_CLEANUP(struct by_name_map *, by_name_map_free)
/* The record for the site's name; a new one is zeroed after its struct named_record. */
void *by_name_map_get(struct by_name_map *map, struct process *process, uint32_t site);
