formats_sources = files(
  'export.c',
  'export_sqlite.c',
  'packed_table.c',
  'render.c',
  'render_csv.c',
  'render_json.c',
  'render_text.c',
)
formats_uses = [query_dep, proto_dep, dependency('yajl')]
formats_dep = declare_dependency(
  link_with: static_library('formats', formats_sources,
    dependencies: formats_uses,
  ),
  dependencies: formats_uses,
)
