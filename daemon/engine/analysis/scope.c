#include "analysis/scope.h"

#include "base/map.h"

bool scope_picks_zone(const struct item *item) {
    bool picked = process_picks_site(item->process, item->event.site);
    for (uint32_t depth = item->zone_tracker->depth; !picked && depth > 0; depth--)
        picked = process_picks_site(item->process, item->zone_tracker->zones[depth].site);
    return picked;
}

bool scope_picks_place(const struct item *item) {
    return process_picks_track(item->process, item->track) && scope_picks_zone(item);
}

bool scope_picks(const struct item *item) {
    return item->event.time >= item->process->since && scope_picks_place(item);
}

int64_t scope_end(const struct process *process) {
    return MIN(process->end, process->until);
}

const char *scope_zone_name(const struct item *item) {
    const struct zone_tracker *zone_tracker = item->zone_tracker;
    return zone_tracker->depth
               ? process_site(item->process, zone_tracker->zones[zone_tracker->depth].site)->name
               : NULL;
}

struct origins {
    GHashTable *inner;     /* by the zone's number and the site */
    GHashTable *outermost; /* by process and site */
    /* The chain that origins_find() returned last. The next chain usually shares most of it. */
    const struct origin *chain[ORIGIN_MAX_DEPTH + 1];
};

struct origins *origins_new(void) {
    struct origins *origins = g_new0(struct origins, 1);
    origins->inner = map_new(g_free);
    origins->outermost = map_new(g_free);
    return origins;
}

void origins_free(struct origins *origins) {
    if (!origins)
        return;
    g_hash_table_unref(origins->inner);
    g_hash_table_unref(origins->outermost);
    g_free(origins);
}

size_t origins_count(const struct origins *origins) {
    return (size_t)g_hash_table_size(origins->inner) + g_hash_table_size(origins->outermost);
}

static const struct origin *descend(struct origins *origins, struct process *process,
                                    uint32_t level, uint32_t site) {
    const struct origin *zone = level ? origins->chain[level - 1] : NULL,
                        *last = origins->chain[level];
    if (last && last->zone == zone && last->process == process && last->site->id == site)
        return last;
    struct origin *origin =
        map_ensure(zone ? origins->inner : origins->outermost,
                   map_pair(zone ? zone->number : (uint32_t)process->id, site), sizeof(*origin));
    if (!origin->process)
        *origin = (struct origin){process, zone, &origin->own_site,
                                  (uint32_t)origins_count(origins), *process_site(process, site)};
    return origins->chain[level] = origin;
}

const struct origin *origins_find(struct origins *origins, const struct item *item, uint32_t site) {
    uint32_t depth = MIN(item->zone_tracker->depth, (uint32_t)ORIGIN_MAX_DEPTH);
    const struct open_zone *frames =
        item->zone_tracker->zones + item->zone_tracker->depth - depth + 1;
    for (uint32_t level = 0; level < depth; level++)
        descend(origins, item->process, level, frames[level].site);
    return descend(origins, item->process, depth, site);
}

char *origin_path(const struct origin *origin) {
    GString *path = g_string_new(NULL);
    for (const struct origin *zone = origin->zone; zone; zone = zone->zone) {
        g_string_prepend(path, zone->site->name);
        g_string_prepend(path, zone->zone ? " > " : "");
    }
    return g_string_free(path, FALSE);
}

const char *origin_zone_name(const struct origin *origin) {
    return origin->zone ? origin->zone->site->name : NULL;
}
