trace_sources = files(
  'batch.c',
  'builder.c',
  'chunk_reader.c',
  'chunk_thin.c',
  'chunk_writer.c',
  'event.c',
  'extract.c',
  'histogram.c',
  'replay.c',
  'snapshot.c',
  'stack_frames.c',
  'step_columns.c',
  'summary.c',
  'summary_codec.c',
  'zone_tracker.c',
)
trace_uses = [base_dep, libm_dep]
