formats_sources = files(
  'call_paths.c',
  'export.c',
  'export_chrome.c',
  'export_folded.c',
  'export_perfetto.c',
  'export_pprof.c',
  'export_spall.c',
  'export_speedscope.c',
  'export_sqlite.c',
  'output.c',
  'packed_table.c',
  'render.c',
  'render_csv.c',
  'render_json.c',
  'render_text.c',
  'timeline.c',
  'timeline_overlaps.c',
)
formats_uses = [query_dep, proto_dep, dependency('yajl'), dependency('zlib')]
formats_dep = declare_dependency(
  link_with: static_library('formats', formats_sources,
    dependencies: formats_uses,
  ),
  dependencies: formats_uses,
)
