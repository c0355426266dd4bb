base_sources = files(
  'compress.c',
  'error.c',
  'file_access.c',
  'flags.c',
  'procfs.c',
  'suspension.c',
  'text.c',
  'vectors.c',
)
base_uses = [glib_dep, zstd_dep]
base_dep = declare_dependency(
  link_with: static_library('base', base_sources,
    c_args: daemon_args,
    include_directories: [engine_inc, root_inc],
    dependencies: base_uses,
  ),
  compile_args: daemon_args,
  include_directories: [engine_inc, root_inc],
  dependencies: base_uses,
)
