store_sources = files(
  'accounts.c',
  'call_stack.c',
  'catalogue.c',
  'chunks.c',
  'counts.c',
  'cursor.c',
  'database.c',
  'disk.c',
  'excerpt.c',
  'follow.c',
  'lock.c',
  'migration.c',
  'open_zones.c',
  'present.c',
  'provenance.c',
  'recordings.c',
  'removal.c',
  'retention.c',
  'run_choice.c',
  'sampled.c',
  'sampled_writer.c',
  'samples.c',
  'schedule.c',
  'schema.c',
  'selection.c',
  'shipping.c',
  'soundness.c',
  'stretches.c',
  'totals.c',
  'transaction.c',
  'wal_file.c',
  'watches.c',
  'windows.c',
  'writer.c',
)
store_uses = [trace_dep, sqlite_dep]
store_dep = declare_dependency(
  link_with: static_library('store', store_sources,
    dependencies: store_uses,
  ),
  dependencies: store_uses,
)

# The views use the trackers, so they are built in query/.
sql_view_sources = files('sql_module.c', 'sql_samples.c', 'sql_stored.c', 'sql_views.c')
sql_extension_sources = files('sql_extension.c')
