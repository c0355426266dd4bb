/* scope.h: where an event happened, and whether the filters pick it. Every reader uses these tests,
 * so that a filter means the same everywhere. */
#pragma once

#include "store/read/cursor.h"

/* The cursor flags for events that come in pairs, since the other half may be on any thread and at
 * any earlier time. */
enum { SCOPE_REPLAY = CURSOR_WITH_STATE | CURSOR_ALL_THREADS };

/* --zone and --category pick an event by its own site, or by any zone that it is inside. */
bool scope_picks_zone(const struct item *item);
/* scope_picks_zone(), and also --thread. */
bool scope_picks_place(const struct item *item);
/* scope_picks_place(), and also --since. The cursor itself stops at --until. */
bool scope_picks(const struct item *item);
/* The moment at which what is still live, held or running is measured. */
int64_t scope_end(const struct process *process);
/* The innermost zone's name, or NULL outside all zones. */
const char *scope_zone_name(const struct item *item);

/* Past this, only the innermost zones are kept, so that deep recursion stays cheap. */
enum { ORIGIN_MAX_DEPTH = 256 };

/* A site together with the chain of zones around it. Each is stored once, so its address or number
 * can be a key. */
struct origin {
    struct process *process;
    const struct origin *zone; /* the zone around it; NULL outside all zones */
    const struct site *site;
    uint32_t number;
    struct site own_site; /* a copy, which outlasts selection_advance() */
};

struct origins;

struct origins *origins_new(void);
void origins_free(struct origins *origins);
DEFINE_CLEANUP(struct origins *, origins_free)
/* @site within the zones that are open after the item's event. */
const struct origin *origins_find(struct origins *origins, const struct item *item, uint32_t site);
size_t origins_count(const struct origins *origins);
/* "outer > inner" for the zones around it, or "". The caller frees it. */
char *origin_path(const struct origin *origin);
const char *origin_zone_name(const struct origin *origin);
/* For people: the path, or that there is none. */
#define PATH_OR_NONE(path) ((path)[0] ? (path) : "(no zone)")
