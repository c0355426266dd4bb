/* shipment.h: rows on their way from one store to ClickHouse. They are sent in batches, each
 * followed by the marks that it moved. After a failure the marks here may be ahead of the server's,
 * so the shipment must be freed, and another started from those. */
#pragma once

#include "formats/clickhouse/delivery.h"
#include "formats/clickhouse/marks.h"
#include "formats/clickhouse/row_binary.h"
#include "store/selection.h"

struct destination {
    struct clickhouse *server;
    const char *cluster, *host;
    int64_t clock_skew;     /* from clickhouse_clock_skew() */
    struct shipped shipped; /* by all shipments so far */
};

struct shipment {
    struct destination *to;
    int64_t store;
    GHashTable *fingerprints;  /* of the processes that are in the store in this round */
    GHashTable *marks, *moved; /* both by marks_map_key() */
    int64_t newest_process;    /* of this copy of the store that has a mark */
    GStringChunk *texts;
    struct delivery next, under_way;
    GHashTable *days; /* of the next batch */
    int64_t last_day;
};

/* Creates the tables if need be, and fetches the store's marks. */
int shipment_new(struct shipment **out, struct destination *to, struct database *database,
                 int64_t store, struct error *err);
void shipment_free(struct shipment *shipment);
DEFINE_CLEANUP(struct shipment *, shipment_free)

/* Both make a new mark if there is none. */
struct mark *shipment_mark(struct shipment *shipment, const struct process *process);
struct mark *shipment_mark_at(struct shipment *shipment, int64_t store_key, int64_t process);
/* Seconds since 1970, by the server's clock. */
int64_t shipment_now(const struct shipment *shipment);
/* Has the mark sent with the next batch, and sends that if it is large enough. */
int shipment_move_mark(struct shipment *shipment, struct mark *mark, struct error *err);
/* Until the server is free for another statement. */
int shipment_wait(struct shipment *shipment, struct error *err);
/* Returns once all that was added has arrived. */
int shipment_send(struct shipment *shipment, struct error *err);
/* Records in the mark that something up to @time is gone, and has the sentence logged. */
void shipment_note_taken(struct shipment *shipment, struct mark *mark, int64_t time,
                         const char *format, ...) __attribute__((format(printf, 4, 5)));
/* The same for @what of a stretch of the process. */
void shipment_note_stretch(struct shipment *shipment, const struct process *process,
                           const char *what, int64_t start, int64_t end);

/* Adds the time that decides a row's partition. */
static inline void shipment_add_end_time(struct shipment *shipment, struct bytes *row,
                                         int64_t seconds) {
    int64_t day = seconds / (INT64_C(24) * 3600) + 1;
    if (G_UNLIKELY(day != shipment->last_day))
        g_hash_table_add(shipment->days, GSIZE_TO_POINTER(shipment->last_day = day));
    row_add_integer(row, seconds, 4);
}

static inline int64_t seconds_of(const struct mark *mark, int64_t time) {
    return row_seconds(time + mark->unix_offset);
}

/* Each adds what the process's mark does not cover yet, and moves the mark. */
int ship_windows(struct shipment *shipment, struct process *process, struct error *err);
int ship_zones(struct shipment *shipment, struct process *process, struct error *err);
bool ship_windows_is_due(const struct mark *mark, const struct process *process);
/* Whether more of the process was shipped than this store has. */
bool ship_windows_is_ahead(const struct mark *mark, const struct process *process);
bool ship_zones_is_due(const struct mark *mark, const struct process *process);
/* Ships all that is due of the selection, whose processes it sorts. The store had given out numbers
 * up to @last_numbered before the selection was made. */
int ship_store(struct shipment *shipment, struct selection *selection, int64_t last_numbered,
               bool with_zones, struct error *err);
