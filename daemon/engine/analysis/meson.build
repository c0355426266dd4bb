analysis_sources = files(
  'by_name_map.c',
  'event_filter.c',
  'fiber_tracker.c',
  'flow_tracker.c',
  'frame_tracker.c',
  'heap_tracker.c',
  'index_job.c',
  'lock_ids.c',
  'lock_tracker.c',
  'row_packer.c',
  'slices/outline_job.c',
  'slices/outliner.c',
  'slices/slice_tracker.c',
  'slices/slice_tracks.c',
  'snapshot_job.c',
  'span_tracker.c',
)
analysis_uses = [store_dep]
