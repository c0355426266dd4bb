/* collector.h: the thread that takes hellos, reads rings and writes the store. It has a libuv loop
 * of its own, so that a slow disk holds up neither signals nor viewers; meanwhile hellos wait in
 * the kernel and events in their rings. Other threads reach it only through collector_call(). */
#pragma once

#include "collect/roster.h"

struct collector;

/* What a call sees, on the collector's thread. */
struct collector_state {
    struct roster *roster;
    struct database *database;
    const char *store_trouble; /* why the last commit failed, or NULL */
};

/* Takes @socket, the producers' listening socket, on success. */
int collector_new(struct collector **out, const char *store_path, int socket, struct error *err);
/* Stores what has been written so far, and leaves the store as one file. Frees the collector,
 * and fails if the last events could not be stored. */
int collector_close(struct collector *collector, struct error *err);

/* Commits all that programs have written before now, with its names; then runs @call, if any. */
void collector_call(struct collector *collector,
                    void (*call)(const struct collector_state *state, void *data), void *data);
int64_t collector_wal_bytes(struct collector *collector);
/* Whether it has had a producer or a call since this was last asked. */
bool collector_was_used(struct collector *collector);
