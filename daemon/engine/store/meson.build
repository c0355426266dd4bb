store_sources = files(
  'chunks.c',
  'cursor.c',
  'database.c',
  'lock.c',
  'schema.c',
  'selection.c',
  'totals.c',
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
