/* The rows that service adds to the shared tables; see all.h. */
ROW_COMMAND(doctor)
ROW_CONTROL(refusal)
