/* The rows that live adds to the shared tables; see all.h. */
ROW_CONTROL(locate)
