store_sources = files(
  'call_stack.c',
  'catalogue.c',
  'chunks.c',
  'cursor.c',
  'database.c',
  'excerpt.c',
  'focus.c',
  'follow.c',
  'lock.c',
  'migration.c',
  'open_zones.c',
  'present.c',
  'removal.c',
  'retention.c',
  'run_choice.c',
  'sampled.c',
  'samples.c',
  'schedule.c',
  'schema.c',
  'selection.c',
  'sql_module.c',
  'sql_samples.c',
  'sql_views.c',
  'stretches.c',
  'totals.c',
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

# Built again to call SQLite through its host, whose copy may be another than the system's.
sql_extension = shared_module('profd', store_sources, 'sql_extension.c',
  name_prefix: '',
  c_args: '-DPROFD_EXTENSION',
  dependencies: [trace_dep, sqlite_dep.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  # A thread's zstd contexts are freed by code in here when it exits, which may be after a close.
  link_args: ['-Wl,-z,nodelete', '-Wl,--exclude-libs,ALL'],
  install: true,
  install_dir: get_option('libdir') / 'profd',
)
