store_sources = files(run_command(list_sources, meson.current_source_dir(), 'sql_extension.c', check: true).stdout().split())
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
