/* checkpoints.h: the rows of profd_processes. A checkpoint describes a process, and how much of it
 * has been shipped. It is sent only after the rows that it covers have arrived, so the shipper
 * needs no state of its own, and never writes to the store. */
#pragma once

#include "fleet/clickhouse/clickhouse.h"

#define PROCESS_REMOVED "removed" /* from the store, before all of it was shipped */

/* Times are seconds since 1970, by the server's clock. */
struct process_checkpoint {
    int64_t store, process, version;
    const char *host;
    int64_t run, pid;
    const char *program, *labels, *state;
    int64_t start_time, end_time, shipped_time;
    int64_t was_reset;
    int64_t lost, lost_time;   /* zones that the program dropped, and when it last did */
    int64_t taken, taken_time; /* gaps in the shipped data, and where the last ends */
    int64_t behind;            /* the store held more than has been shipped */
    int64_t windows_chunk;     /* closed windows are shipped up to this chunk */
    int64_t open_window;       /* the version of the open window that was shipped after them */
    int64_t zones_filter, zones_chunk; /* single zones that pass this filter, up to this chunk */
    int64_t unix_offset; /* not a column: ns from the process's times to the server's clock */
};

/* The `store` column of a process's rows. Copies of a store share its id, but may give one process
 * number to different processes. So only the key's high bits come from the id, which lets a store
 * find its checkpoints. The low bits come from the process's @fingerprint. */
int64_t checkpoints_store_key(int64_t store, uint64_t fingerprint);
/* Whether the checkpoint is of a process in @fingerprints, which are from
 * provenance_fingerprints(). */
bool checkpoints_is_stored(const struct process_checkpoint *checkpoint, int64_t store,
                           GHashTable *fingerprints);

/* The key of a checkpoint in a map. */
static inline uint64_t checkpoints_map_key(int64_t store_key, int64_t process) {
    return (uint64_t)store_key + (uint64_t)process * UINT64_C(0x9e3779b97f4a7c15);
}

void checkpoints_add_row(struct bytes *rows, const struct process_checkpoint *checkpoint);

struct checkpoints_request {
    int64_t store;
    GHashTable *fingerprints;
    const char *host;
};

/* Fills @checkpoints with those of the processes in the store, whichever host shipped them. It adds
 * this host's newest checkpoint for the store, and its unfinished ones, since their processes may
 * have been removed. */
int checkpoints_fetch(struct clickhouse *server, const struct checkpoints_request *request,
                      GHashTable *checkpoints, GStringChunk *texts, struct error *err);
