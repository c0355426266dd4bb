/* The rows that sampling adds to the shared tables; see all.h. */
