/* The rows that streams adds to the shared tables; see all.h. */
ROW_EXPORTER(tracy)
