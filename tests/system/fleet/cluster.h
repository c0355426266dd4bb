/* cluster.h: ClickHouse servers of a test's own. Shard N's address is in $URLN. */
#pragma once

#include "harness.h"

#define SHIP "profctl export --format clickhouse "
#define ALL_HAVE_ENDED                                                                             \
    "profctl processes --all --format json | jq -e '.rows | length > 0 and all(.state != "         \
    "\"running\")'"

/* Starts the cluster "fleet", or skips the test. Returns the last shard's pid. */
pid_t start_cluster(int shards);
pid_t start_shard(int number);
/* Starts gateway.py in front of shard 0, and puts its address in $GATEWAY. */
void start_gateway(const char *scheme, const char *arguments);
/* The answer of shard 0, with tabs between columns. @sql has no double quotes. */
const char *server_says(const char *sql);
/* Both are `query`'s, and agree on every zone in every column. */
void assert_same_ranking(yajl_val fleet, yajl_val local);
