/* The rows that sampling adds to the shared tables; see all.h. */
/* The frames and paths of samples' stacks, from entry `first` on; see trace/stack_frames.h. */
ROW_SCHEMA("CREATE TABLE sample_frame (process INTEGER NOT NULL, first INTEGER NOT NULL,"
           "  data BLOB NOT NULL, PRIMARY KEY (process, first));")
ROW_QUESTION(samples)
ROW_COMMAND(sample)
ROW_CONTROL(start_sampling)
ROW_CONTROL(sampling)
ROW_CONTROL(stop_sampling)
