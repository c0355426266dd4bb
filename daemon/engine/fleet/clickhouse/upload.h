/* upload.h: rows on their way from one store to ClickHouse. They are sent in batches, and each
 * batch is followed by the checkpoints that it moved. After a failure the checkpoints here may be
 * ahead of the server's, so free the upload and start a new one. */
#pragma once

#include "fleet/clickhouse/checkpoints.h"
#include "fleet/clickhouse/row_binary.h"
#include "fleet/clickhouse/sender.h"
#include "store/read/catalog.h"

struct destination {
    struct clickhouse *server;
    const char *cluster, *host;
    bool ships_zones;
    int64_t clock_skew;     /* from clickhouse_clock_skew() */
    struct shipped shipped; /* by all uploads so far */
};

struct upload {
    struct destination *to;
    int64_t store;
    GHashTable *fingerprints;        /* of the processes that are in the store in this round */
    GHashTable *checkpoints, *moved; /* both by checkpoints_map_key() */
    int64_t newest_process; /* the highest id with a checkpoint, in this copy of the store */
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

/* Both create the checkpoint if there is none. */
struct process_checkpoint *upload_checkpoint(struct upload *upload, const struct process *process);
struct process_checkpoint *upload_checkpoint_at(struct upload *upload, int64_t store_key,
                                                int64_t process);
/* Seconds since 1970, by the server's clock. */
int64_t upload_now(const struct upload *upload);
/* Queues @checkpoint for the next batch, and starts sending that batch if it is full. */
int upload_move_checkpoint(struct upload *upload, struct process_checkpoint *checkpoint,
                           struct error *err);
/* Waits for the batch that is being sent, after which the server can take another statement. */
int upload_wait(struct upload *upload, struct error *err);
/* Sends everything that was added, and waits until it has arrived. */
int upload_send(struct upload *upload, struct error *err);
/* Records in @checkpoint that data up to @time was gone before it could be shipped, and queues a
 * warning for the log. */
void upload_note_gap(struct upload *upload, struct process_checkpoint *checkpoint, int64_t time,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));
/* The same for the time from @start to @end of @process. The warning begins with @what. */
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
/* Ships whatever is due of @catalog, and sorts its processes by id. @last_numbered is the highest
 * process id that the store had given out before the catalog was made. */
int ship_store(struct upload *upload, struct catalog *catalog, int64_t last_numbered,
               struct error *err);
