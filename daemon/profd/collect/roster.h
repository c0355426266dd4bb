/* roster.h: the producers being recorded, and who is let in. It lives on the collector's loop. */
#pragma once

#include "collect/producer.h"
#include "collect/quota.h"

struct refusal {
    pid_t pid;
    char *reason;
};

struct roster {
    uv_loop_t *loop;
    struct database *database;
    const struct clock *clock;
    GPtrArray *producers;
    GHashTable *by_arena;
    GHashTable *missing; /* of struct missing_process, by arena, until they are committed */
    struct name_quota *names;
    uint64_t daemon_id;
    int64_t descriptor_quota;
    void (*on_change)(struct roster *roster); /* a producer came, spoke or died */
    void *data;

    int64_t refusals, refusals_logged_at;
    int refusals_logged;
    char *last_refusal;
    struct refusal recent_refusals[256];   /* the latest is at (refusals - 1) modulo their number */
    int64_t departed_zones, departed_lost; /* of the producers that have been removed */
};

/* Takes in the arenas that the descriptor store has held. */
void roster_init(struct roster *roster);
void roster_clear(struct roster *roster);
struct listener_handler roster_handler(struct roster *roster);
/* The latest refusal of @pid that is remembered, or NULL. */
const struct refusal *roster_find_refusal(const struct roster *roster, pid_t pid);
/* For a store that has been lost. The producers whose names and open zones were in it are told to
 * start over, and are stored as missing in the next. */
void roster_forget_stored(struct roster *roster);
/* Frees the producer. */
void roster_remove(struct roster *roster, struct producer *producer);
