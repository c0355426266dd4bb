/* maintenance.h: what the collector's thread does for the store between commits: the watches,
 * retention, and the tracker snapshots. Each uses transactions that are short enough not to let a
 * ring fill. */
#pragma once

#include "sample/receive/sampler_table.h"
#include "storage/checkpoint.h"
#include "store/retention/policy.h"

struct maintenance;

struct maintenance *maintenance_new(struct producer_table *producer_table,
                                    struct sampler_table *sampler_table, struct symbols *symbols,
                                    struct checkpointer *checkpointer);
void maintenance_free(struct maintenance *maintenance);

void maintenance_set_policy(struct maintenance *maintenance, const struct policy *policy);
/* Runs @change in a transaction, once the present watches have seen all that is stored. */
int maintenance_change_watches(struct maintenance *maintenance,
                               void (*change)(struct database *database, void *data), void *data,
                               struct error *err);
/* Call it after a run or process has been condemned, so that its rows get deleted. */
void maintenance_expect_removal(struct maintenance *maintenance);

/* The most that the store's cap lets one batch read. */
uint64_t maintenance_batch_bytes(const struct maintenance *maintenance);

/* After each commit, and on each pass. Returns the most ms until it should run again. */
uint64_t maintenance_run(struct maintenance *maintenance);
