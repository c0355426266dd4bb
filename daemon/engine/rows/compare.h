/* The rows that compare adds to the shared tables; see all.h. */
ROW_COMMAND(diff)
ROW_QUESTION(explain)
ROW_QUESTION_FIELD(int64_t frame)
ROW_QUESTION_FIELD(struct time_bound at)
ROW_OPTION("frame", "N", "the frame of this number", parse_positive, FIELD(frame))
ROW_OPTION("at", "TIME", "what was running this far into the run", parse_bound, FIELD(at))
