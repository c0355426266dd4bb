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
base_uses = [headers_of['base'], glib_dep, zstd_dep, engine_flags]
base_dep = declare_dependency(
  link_with: static_library('base', base_sources, dependencies: base_uses),
  dependencies: base_uses,
)
