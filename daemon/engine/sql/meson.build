sql_sources = files(
  'sql_module.c',
  'sql_percentile.c',
  'sql_samples.c',
  'sql_views.c',
)
sql_uses = [analysis_dep]

# Built again to call SQLite through its host, whose copy may be another than the system's.
sql_extension = shared_module('profd',
  store_sources, analysis_sources, sql_sources, 'sql_extension.c',
  name_prefix: '',
  c_args: '-DPROFD_EXTENSION',
  dependencies: [headers, trace_dep, yajl_dep,
                 analysis_dep.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  # A thread's zstd contexts are freed by code in here when it exits, which may be after a close.
  link_args: ['-Wl,-z,nodelete', '-Wl,--exclude-libs,ALL'],
  install: true,
  install_dir: get_option('libdir') / 'profd',
)
