#include "formats/clickhouse/marks.h"

#include "base/map.h"
#include "formats/clickhouse/row_binary.h"
#include "formats/clickhouse/tables.h"
#include "store/schema.h"

#include <inttypes.h>

/* In the order of the table's columns. */
#define MARK_FIELDS(NUMBER, STRING)                                                                \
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

void marks_add_row(struct bytes *rows, const struct mark *mark) {
#define WRITE_NUMBER(field, width) row_add_integer(rows, mark->field, width);
#define WRITE_STRING(field) row_add_string(rows, mark->field);
    MARK_FIELDS(WRITE_NUMBER, WRITE_STRING)
}

int marks_fetch(struct clickhouse *server, int64_t store, int64_t first_process, GHashTable *marks,
                GStringChunk *texts, struct error *err) {
    g_autofree char *columns = tables_column_names(&table_of_processes);
    g_autofree char *sql = g_strdup_printf(
        "SELECT %s FROM profd_processes FINAL WHERE store = %" PRIu64 " AND (process >= %" PRId64
        " OR behind OR state = '" PROCESS_RUNNING "' OR process ="
        " (SELECT max(process) FROM profd_processes WHERE store = %" PRIu64 ")) ORDER BY version",
        columns, (uint64_t)store, first_process, (uint64_t)store);
    struct reader rows;
    TRY(clickhouse_select(server, sql, NULL, &rows, err));
    while (row_follows(&rows)) {
        struct mark *mark = g_new(struct mark, 1);
#define READ_NUMBER(field, width) mark->field = row_integer(&rows, width);
#define READ_STRING(field) mark->field = row_string(&rows, texts);
        MARK_FIELDS(READ_NUMBER, READ_STRING)
        map_set(marks, (uint64_t)mark->process, mark);
    }
    return clickhouse_check_rows(server, &rows, err);
}
