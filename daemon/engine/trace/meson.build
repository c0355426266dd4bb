trace_sources = files(
  'batch.c',
  'builder.c',
  'chunk_reader.c',
  'chunk_thin.c',
  'chunk_writer.c',
  'event.c',
  'extract.c',
  'histogram.c',
  'pairing.c',
  'replay.c',
  'snapshot.c',
  'stack_frames.c',
  'step_columns.c',
  'summary.c',
  'summary_codec.c',
)
trace_uses = [headers_of['trace'], base_dep, libm_dep]
trace_dep = declare_dependency(
  link_with: static_library('trace', trace_sources, dependencies: trace_uses),
  dependencies: trace_uses,
)
