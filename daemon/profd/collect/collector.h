/* collector.h: the thread that receives hellos, reads rings and writes the store. It has its own
 * libuv loop, so that a slow disk holds up neither signals nor viewers. While it waits for the
 * disk, hellos queue in the kernel and events in their rings. Other threads reach it only through
 * collector_call(). */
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
    struct sampler_table *sampler_table;
    struct storage *storage;
};

/* There is no cap until maintenance_set_policy() is called. So the collector calls `apply` for each
 * store that it starts to use, before it reads any event: at start-up, after a store is lost, or
 * when the store becomes writable. */
struct collector_settings {
    void (*apply)(const struct collector_state *state, void *data);
    void *data;
    /* Watch the store with inotify, to notice its loss at once instead of at the next pass. That
     * makes the daemon's exit about 15 ms slower, which `record -o` would have to wait for. */
    bool uses_inotify;
};

/* On success, takes ownership of the producers' socket. */
int collector_new(struct collector **out, const struct runtime_dir *runtime_dir,
                  struct collector_settings settings, struct error *err);
/* Stores what has been written so far, and leaves the store as one file. Frees the collector,
 * and fails if the last events could not be stored. */
int collector_close(struct collector *collector, struct error *err);

/* Commits all that programs have written so far, and its names. Then runs @call, if any, on the
 * collector's thread. */
void collector_call(struct collector *collector,
                    void (*call)(const struct collector_state *state, void *data), void *data);
/* Runs @call on the collector's thread, without committing first. */
void collector_call_at_once(struct collector *collector,
                            void (*call)(const struct collector_state *state, void *data),
                            void *data);

/* @change is 1 when a follower arrives, and -1 when it leaves. While there are followers, events
 * are committed promptly. */
void collector_follow(struct collector *collector, int change);
/* Sleeps until there has been a commit since *@seen, which starts as 0, and updates that. Returns
 * false if the time ran out first. */
bool collector_wait_for_commit(struct collector *collector, uint64_t *seen, int timeout_ms);
int64_t collector_wal_bytes(struct collector *collector);
/* For a watchdog: from now on, the collector makes a pass at least this often unless it is
 * stuck. */
void collector_set_pulse(struct collector *collector, uint64_t interval_ms);
/* Whether the collector has made a pass since the last call. */
bool collector_has_passed(struct collector *collector);
/* Whether the collector has had a producer or a call since this function last ran. */
bool collector_was_used(struct collector *collector);
