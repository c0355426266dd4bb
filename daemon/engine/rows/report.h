/* The rows that report adds to the shared tables; see all.h. */
