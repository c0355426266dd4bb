/* The rows that retention adds to the shared tables; see all.h. */
ROW_COMMAND(watch)
ROW_COMMAND(pin)
ROW_COMMAND(unpin)
ROW_COMMAND(rm)
ROW_QUESTION(misses)
ROW_CONTROL(watch)
ROW_EXPORTER(profd)
