/* The rows that service adds to the shared tables; see all.h. */
