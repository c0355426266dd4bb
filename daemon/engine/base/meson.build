base_sources = files(
  'clock_time.c',
  'compress.c',
  'error.c',
  'file_access.c',
  'flags.c',
  'procfs.c',
  'suspension.c',
  'text.c',
  'vectors.c',
)
base_uses = [glib_dep, zstd_dep, engine_flags]
