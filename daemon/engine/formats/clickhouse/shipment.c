#include "formats/clickhouse/shipment.h"

#include "base/map.h"
#include "base/text.h"
#include "formats/clickhouse/tables.h"

#include <inttypes.h>
#include <stdarg.h>

/* ClickHouse refuses an insert that touches over a hundred partitions. */
enum { BATCH_BYTES = 16 << 20, BATCH_DAYS = 40, BATCH_MARKS = 50000, NEWS_LOGGED = 10 };

int shipment_new(struct shipment **out, struct destination *to, int64_t store,
                 int64_t first_process, struct error *err) {
    CLEANUP(shipment_free) struct shipment *shipment = g_new(struct shipment, 1);
    *shipment = (struct shipment){.to = to,
                                  .store = store,
                                  .marks = map_new(g_free),
                                  .moved = map_new(NULL),
                                  .texts = g_string_chunk_new(4096),
                                  .days = map_new(NULL),
                                  .news = g_ptr_array_new_with_free_func(g_free)};
    TRY(tables_ensure(to->server, to->cluster, err));
    TRY(marks_fetch(to->server, store, first_process, shipment->marks, shipment->texts, err));
    MAP_FOR_EACH(const struct mark, mark, shipment->marks)
        shipment->newest_process = MAX(shipment->newest_process, mark->process);
    *out = STEAL(shipment);
    return 0;
}

void shipment_free(struct shipment *shipment) {
    if (!shipment)
        return;
    g_hash_table_unref(shipment->marks);
    g_hash_table_unref(shipment->moved);
    g_hash_table_unref(shipment->days);
    g_string_chunk_free(shipment->texts);
    g_ptr_array_unref(shipment->news);
    bytes_clear(&shipment->windows);
    bytes_clear(&shipment->zones);
    g_free(shipment);
}

struct mark *shipment_mark(struct shipment *shipment, int64_t process) {
    struct mark *mark = map_ensure(shipment->marks, (uint64_t)process, sizeof(*mark));
    if (!mark->process)
        *mark = (struct mark){.store = shipment->store,
                              .process = process,
                              .host = shipment->to->host,
                              .program = "",
                              .labels = "",
                              .state = ""};
    shipment->newest_process = MAX(shipment->newest_process, process);
    return mark;
}

int shipment_move_mark(struct shipment *shipment, struct mark *mark, struct error *err) {
    map_set(shipment->moved, (uint64_t)mark->process, mark);
    bool is_full = shipment->windows.length + shipment->zones.length >= BATCH_BYTES ||
                   g_hash_table_size(shipment->days) >= BATCH_DAYS ||
                   g_hash_table_size(shipment->moved) >= BATCH_MARKS;
    return is_full ? shipment_send(shipment, err) : 0;
}

static int insert(struct shipment *shipment, const struct fleet_table *table, struct bytes *rows,
                  struct error *err) {
    if (rows->length == 0)
        return 0;
    g_autofree char *columns = tables_column_names(table);
    g_autofree char *into = g_strdup_printf("%s (%s)", table->name, columns);
    TRY(clickhouse_insert(shipment->to->server, into, *rows, table->compresses, err));
    rows->length = 0;
    return 0;
}

static void log_news(GPtrArray *news) {
    for (guint i = 0; i < MIN(news->len, NEWS_LOGGED); i++)
        log_line("%s", (const char *)news->pdata[i]);
    if (news->len > NEWS_LOGGED)
        log_line("and %s more such; profd_processes counts them in its column `taken`",
                 text_count(news->len - NEWS_LOGGED).text);
    g_ptr_array_set_size(news, 0);
}

int shipment_send(struct shipment *shipment, struct error *err) {
    TRY(insert(shipment, &table_of_windows, &shipment->windows, err));
    TRY(insert(shipment, &table_of_zones, &shipment->zones, err));
    CLEANUP(bytes_clear) struct bytes marks = {0};
    MAP_FOR_EACH(struct mark, mark, shipment->moved) {
        mark->version++;
        mark->shipped_time = g_get_real_time() / G_USEC_PER_SEC;
        marks_add_row(&marks, mark);
    }
    TRY(insert(shipment, &table_of_processes, &marks, err));
    shipment->to->shipped.summaries += shipment->waiting.summaries;
    shipment->to->shipped.zones += shipment->waiting.zones;
    shipment->waiting = (struct shipped){0};
    shipment->last_day = 0;
    g_hash_table_remove_all(shipment->days);
    g_hash_table_remove_all(shipment->moved);
    log_news(shipment->news);
    return 0;
}

void shipment_note_taken(struct shipment *shipment, struct mark *mark, int64_t time,
                         const char *format, ...) {
    mark->taken++;
    mark->taken_time = MAX(mark->taken_time, time);
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(shipment->news, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void shipment_note_stretch(struct shipment *shipment, const struct process *process,
                           const char *what, int64_t start, int64_t end) {
    shipment_note_taken(
        shipment, shipment_mark(shipment, process->id), seconds_of(process, end),
        "%s %s (pid %" PRId64 ") from %s to %s of run %" PRId64 " before they could be shipped",
        what, process->name, process->pid, text_duration(MAX(start - process->run->start, 0)).text,
        text_duration(end - process->run->start).text, process->run->id);
}
