/* tables.h: profd's tables in ClickHouse, as docs/fleet.md describes them. A row's key says which
 * process it came from, and where in that process, and a table keeps one row for each key. So a row
 * may be sent any number of times, provided that it is read with FINAL. On a cluster, all the rows
 * of a process go to one shard, since FINAL does not look across shards. */
#pragma once

#include "fleet/clickhouse/clickhouse.h"

/* In a window's zone_cost_ns: not every call of the site in that window was recorded. */
#define WINDOW_DROPPED (-1)
#define WINDOW_SWITCHED_OFF (-2)

struct fleet_table {
    const char *name;
    const char *columns; /* "name Type", with a comma and a space between; rows have this order */
    const char *engine;
    bool compresses; /* whether compressing its inserts is worth the time */
};

extern const struct fleet_table table_of_processes, table_of_windows, table_of_zones;
/* profd_zones as release 0.1 made it, without the last column, `attributes`. */
extern const struct fleet_table table_of_plain_zones;

/* A site_stats's sums, in the order of their columns. */
#define STAT_COLUMNS(X)                                                                            \
    X(STAT_COUNT, "calls")                                                                         \
    X(STAT_OUTERMOST_TOTAL, "total_ns")                                                            \
    X(STAT_SELF, "self_ns")                                                                        \
    X(STAT_TOTAL, "gross_ns")                                                                      \
    X(STAT_OUTERMOST_SUSPENDED, "suspended_ns")                                                    \
    X(STAT_SUSPENDED, "gross_suspended_ns")                                                        \
    X(STAT_OPEN, "open")                                                                           \
    X(STAT_ABANDONED, "abandoned")                                                                 \
    X(STAT_LATE, "late")                                                                           \
    X(STAT_SPANS_BEGUN, "spans_begun")                                                             \
    X(STAT_SPANS_ENDED, "spans_ended")

/* The column names, comma-separated. The caller frees the string. */
char *tables_column_names(const struct fleet_table *table);
int tables_check_cluster_name(const char *cluster, struct error *err);
/* Creates the tables that are missing. @cluster may be NULL. */
int tables_ensure(struct clickhouse *server, const char *cluster, struct error *err);
/* Returns whether profd_zones has the column `attributes`. It adds that if it can, and otherwise
 * logs why not. */
int tables_ensure_attributes(struct clickhouse *server, struct error *err);
