/* The rows that compare adds to the shared tables; see all.h. */
ROW_COMMAND(diff)
