/* The rows that import adds to the shared tables; see all.h. */
