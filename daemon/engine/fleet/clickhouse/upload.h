/* upload.h: rows on their way from one store to ClickHouse. They are sent in batches, each
 * followed by the checkpoints that it moved. After a failure the checkpoints here may be ahead of
 * the server's, so the shipment must be freed, and another started from those. */
#pragma once

#include "fleet/clickhouse/checkpoints.h"
#include "fleet/clickhouse/row_binary.h"
#include "fleet/clickhouse/sender.h"
#include "store/selection.h"

struct destination {
    struct clickhouse *server;
    const char *cluster, *host;
    int64_t clock_skew;     /* from clickhouse_clock_skew() */
    struct shipped shipped; /* by all shipments so far */
};

struct upload {
    struct destination *to;
    int64_t store;
    GHashTable *fingerprints;        /* of the processes that are in the store in this round */
    GHashTable *checkpoints, *moved; /* both by checkpoints_map_key() */
    int64_t newest_process;          /* of this copy of the store that has a checkpoint */
    GStringChunk *texts;
    struct sender next, under_way;
    GHashTable *days; /* of the next batch */
    int64_t last_day;
};

/* Creates the tables if need be, and fetches the store's checkpoints. */
int upload_new(struct upload **out, struct destination *to, struct database *database,
               int64_t store, struct error *err);
void upload_free(struct upload *upload);
DEFINE_CLEANUP(struct upload *, upload_free)

/* Both make a new checkpoint if there is none. */
struct process_checkpoint *upload_checkpoint(struct upload *upload, const struct process *process);
struct process_checkpoint *upload_checkpoint_at(struct upload *upload, int64_t store_key,
                                                int64_t process);
/* Seconds since 1970, by the server's clock. */
int64_t upload_now(const struct upload *upload);
/* Has the checkpoint sent with the next batch, and sends that if it is large enough. */
int upload_move_checkpoint(struct upload *upload, struct process_checkpoint *checkpoint,
                           struct error *err);
/* Until the server is free for another statement. */
int upload_wait(struct upload *upload, struct error *err);
/* Returns once all that was added has arrived. */
int upload_send(struct upload *upload, struct error *err);
/* Records in the checkpoint that something up to @time is gone, and has the sentence logged. */
void upload_note_gap(struct upload *upload, struct process_checkpoint *checkpoint, int64_t time,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));
/* The same for @what of a stretch of the process. */
void upload_note_gap_in_process(struct upload *upload, const struct process *process,
                                const char *what, int64_t start, int64_t end);

/* Adds the time that decides a row's partition. */
static inline void upload_add_end_time(struct upload *upload, struct bytes *row, int64_t seconds) {
    int64_t day = seconds / (INT64_C(24) * 3600) + 1;
    if (G_UNLIKELY(day != upload->last_day))
        g_hash_table_add(upload->days, GSIZE_TO_POINTER(upload->last_day = day));
    row_add_integer(row, seconds, 4);
}

static inline int64_t seconds_of(const struct process_checkpoint *checkpoint, int64_t time) {
    return row_seconds(time + checkpoint->unix_offset);
}

/* Each adds what the process's checkpoint does not cover yet, and moves the checkpoint. */
int ship_windows(struct upload *upload, struct process *process, struct error *err);
int ship_zones(struct upload *upload, struct process *process, struct error *err);
bool ship_windows_is_due(const struct process_checkpoint *checkpoint,
                         const struct process *process);
/* Whether more of the process was shipped than this store has. */
bool ship_windows_is_ahead(const struct process_checkpoint *checkpoint,
                           const struct process *process);
bool ship_zones_is_due(const struct process_checkpoint *checkpoint, const struct process *process);
/* Ships all that is due of the selection, whose processes it sorts. The store had given out numbers
 * up to @last_numbered before the selection was made. */
int ship_store(struct upload *upload, struct selection *selection, int64_t last_numbered,
               bool with_zones, struct error *err);
