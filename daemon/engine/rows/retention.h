/* The rows that retention adds to the shared tables; see all.h. */
