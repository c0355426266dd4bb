/* upkeep.h: what the collector's thread does for the store between commits: the watches, and then
 * retention, each in transactions too short to let a ring fill. */
#pragma once

#include "sample/receive/feeds.h"
#include "storage/checkpoint.h"
#include "store/retention/policy.h"

struct upkeep;

struct upkeep *upkeep_new(struct roster *roster, struct feeds *feeds, struct symbols *symbols,
                          struct checkpointer *checkpointer);
void upkeep_free(struct upkeep *upkeep);

void upkeep_set_policy(struct upkeep *upkeep, const struct policy *policy);
/* Runs @change in a transaction, once the present watches have seen all that is stored. */
int upkeep_change_watches(struct upkeep *upkeep,
                          void (*change)(struct database *database, void *data), void *data,
                          struct error *err);
/* Says that something has been condemned. */
void upkeep_expect_removal(struct upkeep *upkeep);

/* The most that the store's cap lets one batch read. */
uint64_t upkeep_batch_bytes(const struct upkeep *upkeep);

/* After each commit, and on each pass. Returns the most ms until it should run again. */
uint64_t upkeep_run(struct upkeep *upkeep);
