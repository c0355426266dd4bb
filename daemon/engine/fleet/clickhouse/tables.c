#include "fleet/clickhouse/tables.h"

#include "base/map.h"

#include <errno.h>

#define SUM_COLUMN(sum, name) name " Int64, "
#define HISTOGRAM_COLUMNS(prefix)                                                                  \
    prefix "min_ns Int64, " prefix "max_ns Int64, " prefix "bucket_ns Array(Int64), " prefix       \
           "bucket_calls Array(UInt64)"

const struct fleet_table table_of_processes = {
    "profd_processes",
    "store UInt64, process UInt32, version UInt64, host String, run UInt32, pid UInt32, "
    "program String, labels String, state String, start_time DateTime, end_time DateTime, "
    "shipped_time DateTime, was_reset UInt8, lost UInt64, lost_time DateTime, taken UInt64, "
    "taken_time DateTime, behind UInt8, windows_chunk UInt64, open_window UInt64, "
    "zones_filter UInt64, zones_chunk UInt64",
    "ReplacingMergeTree(version) ORDER BY (store, process)",
    true,
};

const struct fleet_table table_of_windows = {
    "profd_windows",
    "store UInt64, process UInt32, after_chunk UInt64, site UInt32, version UInt64, "
    "start_time DateTime, end_time DateTime, host String, pid UInt32, program String, "
    "labels String, name String, file String, line UInt32, category String, "
    "zone_cost_ns Int64, " STAT_COLUMNS(SUM_COLUMN)
        HISTOGRAM_COLUMNS("") ", " HISTOGRAM_COLUMNS("unfinished_"),
    "ReplacingMergeTree(version) PARTITION BY toYYYYMMDD(end_time) "
    "ORDER BY (store, process, after_chunk, site)",
    true,
};

#define PLAIN_ZONE_COLUMNS                                                                         \
    "store UInt64, process UInt32, chunk UInt64, host String, number UInt32, end_time DateTime, "  \
    "tid UInt32, name String, start_unix_ns Int64, duration_ns Int64, self_ns Int64, "             \
    "depth UInt16, state Enum8('closed'=0,'abandoned'=1,'open'=2,'span'=3), text String"
#define ATTRIBUTES_COLUMN "attributes String"

const struct fleet_table table_of_plain_zones = {"profd_zones", PLAIN_ZONE_COLUMNS};

const struct fleet_table table_of_zones = {
    "profd_zones",
    PLAIN_ZONE_COLUMNS ", " ATTRIBUTES_COLUMN,
    "ReplacingMergeTree() PARTITION BY toYYYYMMDD(end_time) "
    "ORDER BY (store, process, chunk, number)",
    false,
};

static const struct fleet_table *const tables[] = {&table_of_windows, &table_of_zones,
                                                   &table_of_processes, NULL};

char *tables_column_names(const struct fleet_table *table) {
    g_auto(GStrv) columns = g_strsplit(table->columns, ", ", -1);
    for (char **column = columns; *column; column++)
        (*column)[strcspn(*column, " ")] = '\0';
    return g_strjoinv(",", columns);
}

/* This name is part of a statement, so only characters that need no escaping are allowed. */
static int check_name(const char *what, const char *name, struct error *err) {
    if (!name[0] || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.")])
        return error_set(err, -EINVAL, "a %s's name may have only A-Z a-z 0-9 _ - and .; not '%s'",
                         what, name);
    return 0;
}

int tables_check_cluster_name(const char *cluster, struct error *err) {
    return check_name("cluster", cluster, err);
}

/* Reading a Distributed table asks every shard for its own. */
static int probe(struct clickhouse *server, struct error *err) {
    for (const struct fleet_table *const *table = tables; *table; table++) {
        g_autofree char *sql =
            g_strdup_printf("SELECT count() FROM %s WHERE store = 0", (*table)->name);
        struct reader rows;
        TRY(clickhouse_select(server, sql, NULL, &rows, err));
        reader_take(&rows, sizeof(uint64_t));
        TRY(clickhouse_check_rows(server, &rows, err));
    }
    return 0;
}

struct cluster_layout {
    const char *database, *cluster;
    bool by_coordinator; /* one server has the others do the same, through ZooKeeper or Keeper */
};

static int create_one(struct clickhouse *server, const struct cluster_layout *layout,
                      const struct fleet_table *table, const char *suffix, const char *engine,
                      struct error *err) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "CREATE TABLE IF NOT EXISTS `%s`.%s%s", layout->database, table->name,
                    suffix);
    if (layout->by_coordinator)
        g_string_append_printf(sql, " ON CLUSTER `%s`", layout->cluster);
    g_string_append_printf(sql, " (%s) ENGINE = %s", table->columns, engine);
    return layout->by_coordinator ? clickhouse_execute(server, sql->str, err)
                                  : clickhouse_execute_on_each(server, sql->str, err);
}

static int create(struct clickhouse *server, const struct cluster_layout *layout,
                  struct error *err) {
    for (const struct fleet_table *const *each = tables; *each; each++) {
        const struct fleet_table *table = *each;
        TRY(create_one(server, layout, table, layout->cluster ? "_local" : "", table->engine, err));
        if (!layout->cluster)
            continue;
        g_autofree char *engine = g_strdup_printf("Distributed('%s', '%s', '%s_local', store)",
                                                  layout->cluster, layout->database, table->name);
        TRY(create_one(server, layout, table, "", engine, err));
    }
    return probe(server, err);
}

static int has_row(struct clickhouse *server, const char *sql, struct error *err) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    TRY(clickhouse_select_strings(server, sql, NULL, names, texts, err));
    return names->len > 0;
}

static int check_cluster(struct clickhouse *server, const char *cluster, struct error *err) {
    int is_plain;
    TRY(is_plain = has_row(server,
                           "SELECT name FROM system.tables WHERE engine != 'Distributed' AND"
                           " database = currentDatabase() AND name = 'profd_windows'",
                           err));
    if (is_plain)
        return error_set(err, -EINVAL,
                         "the tables at %s were made without --cluster; drop them, or use another "
                         "database, to spread them over '%s'",
                         clickhouse_name(server), cluster);
    return 0;
}

int tables_ensure(struct clickhouse *server, const char *cluster, struct error *err) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    if (cluster)
        TRY(check_cluster(server, cluster, err));
    int result = probe(server, err);
    if (result != -ENOENT)
        return result;
    g_autoptr(GPtrArray) database = g_ptr_array_new();
    TRY(clickhouse_select_strings(server, "SELECT currentDatabase()", NULL, database, texts, err));
    struct cluster_layout layout = {database->len ? database->pdata[0] : "", cluster};
    TRY(check_name("database", layout.database, err));
    result = create(server, &layout, err);
    if (result != -ENOENT || !cluster)
        return result;
    layout.by_coordinator = true;
    struct error cause;
    result = create(server, &layout, &cause);
    return result < 0 ? error_set(err, result,
                                  "a shard of '%s' lacks the tables. Unless the cluster has "
                                  "ZooKeeper or Keeper, --url must list every shard once. %s",
                                  cluster, cause.text)
                      : 0;
}

/* A cluster is left alone: if one shard were missed, every host's inserts would fail. */
int tables_ensure_attributes(struct clickhouse *server, struct error *err) {
    const char *column = "SELECT name FROM system.columns WHERE database = currentDatabase()"
                         " AND table = 'profd_zones' AND name = 'attributes'";
    int has_column = has_row(server, column, err), is_spread;
    if (has_column != 0)
        return has_column;
    TRY(is_spread = has_row(server,
                            "SELECT name FROM system.tables WHERE database = currentDatabase()"
                            " AND name = 'profd_zones' AND engine = 'Distributed'",
                            err));
    struct error cause = {"it is spread over a cluster"};
    /* This also fails if another host has just done it. */
    if (!is_spread &&
        clickhouse_execute(server, "ALTER TABLE profd_zones ADD COLUMN " ATTRIBUTES_COLUMN,
                           &cause) == -ENOTCONN)
        return *err = cause, -ENOTCONN;
    TRY(has_column = has_row(server, column, err));
    if (!has_column)
        log_line("zones are shipped without their attributes; add the column `" ATTRIBUTES_COLUMN
                 "` to profd_zones, and restart the shipper. It was not added here: %s",
                 cause.text);
    return has_column;
}
