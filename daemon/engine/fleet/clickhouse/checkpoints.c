#include "fleet/clickhouse/checkpoints.h"

#include "base/map.h"
#include "fleet/clickhouse/row_binary.h"
#include "fleet/clickhouse/tables.h"
#include "store/db/schema.h"

#include <inttypes.h>

enum { STORE_ID_BITS = 20 };
#define FINGERPRINT_MASK (UINT64_MAX >> STORE_ID_BITS)

int64_t checkpoints_store_key(int64_t store, uint64_t fingerprint) {
    return store ^ (int64_t)(fingerprint * UINT64_C(0x9e3779b97f4a7c15) >> STORE_ID_BITS);
}

/* Release 0.1 used the store's id itself as the key. */
bool checkpoints_is_stored(const struct process_checkpoint *checkpoint, int64_t store,
                           GHashTable *fingerprints) {
    uint64_t fingerprint = (uintptr_t)map_get(fingerprints, (uint64_t)checkpoint->process);
    return fingerprint && (checkpoint->store == store ||
                           checkpoint->store == checkpoints_store_key(store, fingerprint));
}

/* In the order of the table's columns. */
#define CHECKPOINT_FIELDS(NUMBER, STRING)                                                          \
    NUMBER(store, 8)                                                                               \
    NUMBER(process, 4)                                                                             \
    NUMBER(version, 8)                                                                             \
    STRING(host)                                                                                   \
    NUMBER(run, 4)                                                                                 \
    NUMBER(pid, 4)                                                                                 \
    STRING(program)                                                                                \
    STRING(labels)                                                                                 \
    STRING(state)                                                                                  \
    NUMBER(start_time, 4)                                                                          \
    NUMBER(end_time, 4)                                                                            \
    NUMBER(shipped_time, 4)                                                                        \
    NUMBER(was_reset, 1)                                                                           \
    NUMBER(lost, 8)                                                                                \
    NUMBER(lost_time, 4)                                                                           \
    NUMBER(taken, 8)                                                                               \
    NUMBER(taken_time, 4)                                                                          \
    NUMBER(behind, 1)                                                                              \
    NUMBER(windows_chunk, 8)                                                                       \
    NUMBER(open_window, 8)                                                                         \
    NUMBER(zones_filter, 8)                                                                        \
    NUMBER(zones_chunk, 8)

void checkpoints_add_row(struct bytes *rows, const struct process_checkpoint *checkpoint) {
#define WRITE_NUMBER(field, width) row_add_integer(rows, checkpoint->field, width);
#define WRITE_STRING(field) row_add_string(rows, checkpoint->field);
    CHECKPOINT_FIELDS(WRITE_NUMBER, WRITE_STRING)
}

static int fetch_where(struct clickhouse *server, const char *condition, const GArray *sets,
                       GHashTable *checkpoints, GStringChunk *texts, struct error *err) {
    g_autofree char *columns = tables_column_names(&table_of_processes);
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM profd_processes FINAL WHERE %s", columns, condition);
    struct reader rows;
    TRY(clickhouse_select(server, sql, sets, &rows, err));
    while (row_follows(&rows)) {
        struct process_checkpoint *checkpoint = g_new0(struct process_checkpoint, 1);
#define READ_NUMBER(field, width) checkpoint->field = row_integer(&rows, width);
#define READ_STRING(field) checkpoint->field = row_string(&rows, texts);
        CHECKPOINT_FIELDS(READ_NUMBER, READ_STRING)
        map_set(checkpoints, checkpoints_map_key(checkpoint->store, checkpoint->process),
                checkpoint);
    }
    return clickhouse_check_rows(server, &rows, err);
}

int checkpoints_fetch(struct clickhouse *server, const struct checkpoints_request *request,
                      GHashTable *checkpoints, GStringChunk *texts, struct error *err) {
    uint64_t store = (uint64_t)request->store;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(keys, g_strdup_printf("%" PRIu64, store));
    MAP_FOR_EACH(void, fingerprint, request->fingerprints)
        g_ptr_array_add(keys,
                        g_strdup_printf("%" PRIu64, (uint64_t)checkpoints_store_key(
                                                        request->store, (uintptr_t)fingerprint)));
    g_autoptr(GPtrArray) host = g_ptr_array_new();
    g_ptr_array_add(host, (void *)request->host);
    g_autoptr(GArray) sets = clickhouse_sets_new();
    clickhouse_add_set(sets, "stored_keys", keys);
    clickhouse_add_set(sets, "this_host", host);

    g_autofree char *of_store =
        g_strdup_printf("store >= %" PRIu64 " AND store <= %" PRIu64, store & ~FINGERPRINT_MASK,
                        store | FINGERPRINT_MASK);
    g_autofree char *newest =
        g_strconcat(of_store, " AND host IN this_host ORDER BY process DESC LIMIT 1", NULL);
    g_autofree char *needed =
        g_strconcat(of_store,
                    " AND (toString(store) IN stored_keys OR host IN this_host"
                    " AND (behind OR state = '" PROCESS_RUNNING "')) ORDER BY version",
                    NULL);
    TRY(fetch_where(server, newest, sets, checkpoints, texts, err));
    return fetch_where(server, needed, sets, checkpoints, texts, err);
}
