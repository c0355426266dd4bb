/* producer_table.h: the producers being recorded, and who is let in. It lives on the collector's
 * loop. */
#pragma once

#include "collect/producer.h"
#include "collect/quota.h"

struct refusal {
    pid_t pid;
    char *reason;
};

struct producer_table {
    uv_loop_t *loop;
    struct database *database;
    const struct clock *clock;
    GPtrArray *producers;
    GHashTable *by_arena;
    GHashTable *missing; /* of struct missing_process, by arena, until they are committed */
    struct name_quota *names;
    uint64_t daemon_id;
    int64_t descriptor_quota;
    /* Called when a producer arrives, says hello or dies. */
    void (*on_change)(struct producer_table *producer_table);
    void *data;

    int64_t refusals, refusals_logged_at;
    int refusals_logged;
    char *last_refusal;
    struct refusal recent_refusals[256];   /* the latest is at (refusals - 1) modulo their number */
    int64_t departed_zones, departed_lost; /* of the producers that have been removed */
};

/* Admits the arenas that systemd's descriptor store has held. */
void producer_table_init(struct producer_table *producer_table);
void producer_table_clear(struct producer_table *producer_table);
struct listener_handler producer_table_handler(struct producer_table *producer_table);
/* The latest refusal of @pid that is remembered, or NULL. */
const struct refusal *producer_table_find_refusal(const struct producer_table *producer_table,
                                                  pid_t pid);
/* Call it when the store has been lost. Producers whose names and open zones were in that store are
 * told to start over, and are listed as missing in the new store. */
void producer_table_forget_stored(struct producer_table *producer_table);
/* Frees the producer. */
void producer_table_remove(struct producer_table *producer_table, struct producer *producer);
