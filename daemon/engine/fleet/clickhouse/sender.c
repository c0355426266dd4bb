#include "fleet/clickhouse/sender.h"

#include "base/text.h"
#include "fleet/clickhouse/tables.h"

enum { WARNINGS_LOGGED = 10 };

void sender_init(struct sender *sender, struct clickhouse *server) {
    *sender = (struct sender){server, .warnings = g_ptr_array_new_with_free_func(g_free)};
}

void sender_clear(struct sender *sender) {
    if (sender->thread)
        g_thread_join(sender->thread);
    bytes_clear(&sender->windows);
    bytes_clear(&sender->zones);
    bytes_clear(&sender->checkpoints);
    g_ptr_array_unref(sender->warnings);
}

static int insert(struct sender *sender, const struct fleet_table *table, struct bytes *rows) {
    if (rows->length == 0)
        return 0;
    g_autofree char *columns = tables_column_names(table);
    g_autofree char *into = g_strdup_printf("%s (%s)", table->name, columns);
    TRY(clickhouse_insert(sender->server, into, *rows, table->compresses, &sender->error));
    rows->length = 0;
    return 0;
}

static void log_warnings(GPtrArray *warnings) {
    for (guint i = 0; i < MIN(warnings->len, WARNINGS_LOGGED); i++)
        log_line("%s", (const char *)warnings->pdata[i]);
    if (warnings->len > WARNINGS_LOGGED)
        log_line("and %s more such; profd_processes counts them in its column `taken`",
                 text_count(warnings->len - WARNINGS_LOGGED).text);
    g_ptr_array_set_size(warnings, 0);
}

static int insert_all(struct sender *sender) {
    TRY(insert(sender, &table_of_windows, &sender->windows));
    TRY(insert(sender, sender->has_attributes ? &table_of_zones : &table_of_plain_zones,
               &sender->zones));
    return insert(sender, &table_of_processes, &sender->checkpoints);
}

static void *send_batch(void *data) {
    struct sender *sender = data;
    sender->result = insert_all(sender);
    if (sender->result == 0)
        log_warnings(sender->warnings);
    return NULL;
}

void sender_start(struct sender *sender) {
    sender->thread = g_thread_new("sender", send_batch, sender);
}

int sender_finish(struct sender *sender, struct shipped *total, struct error *err) {
    if (!sender->thread)
        return 0;
    g_thread_join(STEAL(sender->thread));
    if (sender->result < 0)
        return *err = sender->error, sender->result;
    total->summaries += sender->count.summaries;
    total->zones += sender->count.zones;
    sender->count = (struct shipped){0};
    return 0;
}
