/* The rows that import adds to the shared tables; see all.h. */
ROW_COMMAND(import)
