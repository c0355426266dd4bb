/* The rows that fleet adds to the shared tables; see all.h. */
ROW_EXPORTER(clickhouse)
