/* collector.h: the thread that takes hellos, reads rings and writes the store. It has a libuv loop
 * of its own, so that a slow disk holds up neither signals nor viewers; meanwhile hellos wait in
 * the kernel and events in their rings. Other threads reach it only through collector_call(). */
#pragma once

#include "maintain/maintenance.h"
#include "runtime_dir.h"
#include "storage/storage.h"

struct collector;

/* What a call sees, on the collector's thread. */
struct collector_state {
    struct producer_table *producer_table;
    struct database *database;
    const char *store_trouble; /* why the last commit failed, or NULL */
    struct symbols *symbols;
    struct maintenance *maintenance;
    struct feeds *feeds;
    struct storage *storage;
};

/* Until maintenance_set_policy() there is no cap. So the collector calls apply for each store that
 * it takes up, before it reads an event: at the start, after a loss, or once it can write. */
struct collector_settings {
    void (*apply)(const struct collector_state *state, void *data);
    void *data;
    /* To notice the store's loss at once, and not at the next pass. It makes the exit take some
     * 15 ms longer, which `record -o` would wait for. */
    bool uses_inotify;
};

/* Takes the home's socket for producers, on success. */
int collector_new(struct collector **out, const struct runtime_dir *home,
                  struct collector_settings settings, struct error *err);
/* Stores what has been written so far, and leaves the store as one file. Frees the collector,
 * and fails if the last events could not be stored. */
int collector_close(struct collector *collector, struct error *err);

/* Commits all that programs have written before now, with its names; then runs @call, if any. */
void collector_call(struct collector *collector,
                    void (*call)(const struct collector_state *state, void *data), void *data);
/* Only runs @call. */
void collector_call_at_once(struct collector *collector,
                            void (*call)(const struct collector_state *state, void *data),
                            void *data);

/* Counts a follower in (1) or out (-1). While there is one, events are committed promptly. */
void collector_follow(struct collector *collector, int change);
/* Sleeps until there has been a commit since *@seen, which starts as 0, and updates that. Returns
 * false if the time ran out first. */
bool collector_wait_for_commit(struct collector *collector, uint64_t *seen, int timeout_ms);
int64_t collector_wal_bytes(struct collector *collector);
/* For a watchdog: from now on it makes a pass at least this often, unless it is stuck. */
void collector_set_pulse(struct collector *collector, uint64_t interval_ms);
/* Whether it has made one since this was last asked. */
bool collector_has_passed(struct collector *collector);
/* Whether it has had a producer or a call since this was last asked. */
bool collector_was_used(struct collector *collector);
