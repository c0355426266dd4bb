#include "analysis/event_filter.h"

#include "base/map.h"
#include "store/where/matches.h"

bool event_zone_is_picked(const struct item *item) {
    bool picked = process_picks_site(item->process, item->event.site);
    for (uint32_t depth = item->zone_tracker->depth; !picked && depth > 0; depth--)
        picked = process_picks_site(item->process, item->zone_tracker->zones[depth].site);
    return picked && item_meets_conditions(item);
}

bool event_place_is_picked(const struct item *item) {
    return process_picks_track(item->process, item->track) && event_zone_is_picked(item);
}

bool event_is_picked(const struct item *item) {
    return item->event.time >= item->process->since && event_place_is_picked(item);
}

int64_t process_range_end(const struct process *process) {
    return MIN(process->end, process->until);
}

const char *event_zone_name(const struct item *item) {
    const struct zone_tracker *zone_tracker = item->zone_tracker;
    return zone_tracker->depth
               ? process_site(item->process, zone_tracker->zones[zone_tracker->depth].site)->name
               : NULL;
}

struct call_sites {
    GHashTable *inner;     /* by the zone's number and the site */
    GHashTable *outermost; /* by process and site */
    /* The chain that call_sites_find() returned last. The next chain usually shares most of it. */
    const struct call_site *chain[CALL_SITE_MAX_DEPTH + 1];
};

struct call_sites *call_sites_new(void) {
    struct call_sites *call_sites = g_new0(struct call_sites, 1);
    call_sites->inner = map_new(g_free);
    call_sites->outermost = map_new(g_free);
    return call_sites;
}

void call_sites_free(struct call_sites *call_sites) {
    if (!call_sites)
        return;
    g_hash_table_unref(call_sites->inner);
    g_hash_table_unref(call_sites->outermost);
    g_free(call_sites);
}

size_t call_sites_count(const struct call_sites *call_sites) {
    return (size_t)g_hash_table_size(call_sites->inner) + g_hash_table_size(call_sites->outermost);
}

static const struct call_site *descend(struct call_sites *call_sites, struct process *process,
                                       uint32_t level, uint32_t site) {
    const struct call_site *zone = level ? call_sites->chain[level - 1] : NULL,
                           *last = call_sites->chain[level];
    if (last && last->zone == zone && last->process == process && last->site->id == site)
        return last;
    struct call_site *call_site =
        map_ensure(zone ? call_sites->inner : call_sites->outermost,
                   map_pair(zone ? zone->number : (uint32_t)process->id, site), sizeof(*call_site));
    if (!call_site->process)
        *call_site = (struct call_site){process, zone, &call_site->own_site,
                                        (uint32_t)call_sites_count(call_sites),
                                        *process_site(process, site)};
    return call_sites->chain[level] = call_site;
}

const struct call_site *call_sites_find(struct call_sites *call_sites, const struct item *item,
                                        uint32_t site) {
    uint32_t depth = MIN(item->zone_tracker->depth, (uint32_t)CALL_SITE_MAX_DEPTH);
    const struct open_zone *frames =
        item->zone_tracker->zones + item->zone_tracker->depth - depth + 1;
    for (uint32_t level = 0; level < depth; level++)
        descend(call_sites, item->process, level, frames[level].site);
    return descend(call_sites, item->process, depth, site);
}

char *call_site_path(const struct call_site *call_site) {
    GString *path = g_string_new(NULL);
    for (const struct call_site *zone = call_site->zone; zone; zone = zone->zone) {
        g_string_prepend(path, zone->site->name);
        g_string_prepend(path, zone->zone ? " > " : "");
    }
    return g_string_free(path, FALSE);
}

const char *call_site_zone_name(const struct call_site *call_site) {
    return call_site->zone ? call_site->zone->site->name : NULL;
}
