/* The rows that live adds to the shared tables; see all.h. */
ROW_CONTROL(locate)
ROW_COMMAND(top)
ROW_COMMAND(tail)
ROW_QUESTION_FIELD(const char *event_kinds)
ROW_QUESTION_FIELD(int64_t longer_ns)
ROW_OPTION("kind", "KIND,...", "only these kinds of event", parse_text, FIELD(event_kinds))
ROW_OPTION("longer", "TIME", "only zones, spans and frames that last this long", parse_duration, FIELD(longer_ns))
