#include "formats/clickhouse/delivery.h"

#include "base/text.h"
#include "formats/clickhouse/tables.h"

enum { NEWS_LOGGED = 10 };

void delivery_init(struct delivery *delivery, struct clickhouse *server) {
    *delivery = (struct delivery){server, .news = g_ptr_array_new_with_free_func(g_free)};
}

void delivery_clear(struct delivery *delivery) {
    if (delivery->thread)
        g_thread_join(delivery->thread);
    bytes_clear(&delivery->windows);
    bytes_clear(&delivery->zones);
    bytes_clear(&delivery->marks);
    g_ptr_array_unref(delivery->news);
}

static int insert(struct delivery *delivery, const struct fleet_table *table, struct bytes *rows) {
    if (rows->length == 0)
        return 0;
    g_autofree char *columns = tables_column_names(table);
    g_autofree char *into = g_strdup_printf("%s (%s)", table->name, columns);
    TRY(clickhouse_insert(delivery->server, into, *rows, table->compresses, &delivery->error));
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

static int insert_all(struct delivery *delivery) {
    TRY(insert(delivery, &table_of_windows, &delivery->windows));
    TRY(insert(delivery, &table_of_zones, &delivery->zones));
    return insert(delivery, &table_of_processes, &delivery->marks);
}

static void *deliver(void *data) {
    struct delivery *delivery = data;
    delivery->result = insert_all(delivery);
    if (delivery->result == 0)
        log_news(delivery->news);
    return NULL;
}

void delivery_start(struct delivery *delivery) {
    delivery->thread = g_thread_new("delivery", deliver, delivery);
}

int delivery_finish(struct delivery *delivery, struct shipped *total, struct error *err) {
    if (!delivery->thread)
        return 0;
    g_thread_join(STEAL(delivery->thread));
    if (delivery->result < 0)
        return *err = delivery->error, delivery->result;
    total->summaries += delivery->count.summaries;
    total->zones += delivery->count.zones;
    delivery->count = (struct shipped){0};
    return 0;
}
