/* event_filter.h: where an event happened, and whether the filters pick it. Every reader uses these
 * tests, so that a filter means the same everywhere. */
#pragma once

#include "store/read/cursor.h"

/* The cursor flags for events that come in pairs, since the other half may be on any thread and at
 * any earlier time. */
enum { CURSOR_REPLAY = CURSOR_WITH_STATE | CURSOR_ALL_THREADS };

/* --zone and --category pick an event by its own site, or by any zone that it is inside.
 * --where applies too. */
bool event_zone_is_picked(const struct item *item);
/* event_zone_is_picked(), and also --thread. */
bool event_place_is_picked(const struct item *item);
/* event_place_is_picked(), and also --since. The cursor itself stops at --until. */
bool event_is_picked(const struct item *item);
/* The moment at which what is still live, held or running is measured. */
int64_t process_range_end(const struct process *process);
/* The innermost zone's name, or NULL outside all zones. */
const char *event_zone_name(const struct item *item);

/* Past this, only the innermost zones are kept, so that deep recursion stays cheap. */
enum { CALL_SITE_MAX_DEPTH = 256 };

/* A site together with the chain of zones around it. Each is stored once, so its address or number
 * can be a key. */
struct call_site {
    struct process *process;
    const struct call_site *zone; /* the zone around it; NULL outside all zones */
    const struct site *site;
    uint32_t number;
    struct site own_site; /* a copy, which outlasts catalog_advance() */
};

struct call_sites;

struct call_sites *call_sites_new(void);
void call_sites_free(struct call_sites *call_sites);
DEFINE_CLEANUP(struct call_sites *, call_sites_free)
/* @site within the zones that are open after the item's event. */
const struct call_site *call_sites_find(struct call_sites *call_sites, const struct item *item,
                                        uint32_t site);
size_t call_sites_count(const struct call_sites *call_sites);
/* "outer > inner" for the zones around it, or "". The caller frees it. */
char *call_site_path(const struct call_site *call_site);
const char *call_site_zone_name(const struct call_site *call_site);
/* For people: the path, or that there is none. */
#define PATH_OR_NONE(path) ((path)[0] ? (path) : "(no zone)")
