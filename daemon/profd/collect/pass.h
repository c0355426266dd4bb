/* pass.h: what the collector's thread does each time that it wakes: check the store, hear hellos,
 * read the backlogs that are due, commit, and trim. collector.c decides when. Only those two files
 * see the collector's members. */
#pragma once

#include "collect/collector.h"
#include "collect/fair_share.h"
#include "collect/worker_pool.h"
#include "sample/receive/sampler_table.h"

struct collector {
    uv_loop_t loop;
    uv_async_t bell;
    uv_timer_t timer;
    GThread *thread;
    struct storage *storage;
    struct database *database; /* the storage's */
    uv_poll_t store_changes;
    struct collector_settings settings;
    struct clock *clock;
    struct symbols *symbols;
    struct listener *listener;
    struct producer_table producer_table;
    GPtrArray *named; /* finished symbol jobs, not yet committed */
    struct worker_pool *worker_pool;
    struct fair_share *fair_share;
    int64_t passed; /* when the last pass ended */
    bool is_behind; /* the last pass ended with producers still waiting */
    uint64_t maintenance_wait_ms;
    struct maintenance *maintenance;
    struct sampler_table *sampler_table;
    bool store_fails;
    struct error store_error;

    GMutex mutex;
    GCond call_done, committed;
    uint64_t commits;
    GQueue calls;
    bool stopping;
    atomic_bool has_producers, was_used, has_passed;
    _Atomic uint64_t pulse_ms;
    atomic_int followers;
};

/* Call it once, when the storage, producer table, sampler table and symbols are there. */
void pass_prepare(struct collector *collector);
/* With @syncing, a viewer is waiting for all that is in the rings now; see pass_owes_events(). */
void pass_run(struct collector *collector, bool syncing);
/* Whether more passes are needed before that viewer can be answered. */
bool pass_owes_events(const struct collector *collector);
/* Stores every waiting batch in one transaction. */
void pass_commit(struct collector *collector);
void pass_keep_up(struct collector *collector);
/* The backlog at which the producer is read without waiting for its commit to fall due. */
uint64_t pass_commit_threshold(const struct producer *producer);
struct collector_state pass_state(struct collector *collector);
