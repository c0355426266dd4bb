table_sources = files(
  'note.c',
  'packed_table.c',
  'render.c',
  'render_csv.c',
  'render_html.c',
  'render_json.c',
  'render_layout.c',
  'render_markdown.c',
  'render_text.c',
  'sparkline.c',
  'table.c',
  'table_json.c',
  'top_n.c',
)
table_uses = [base_dep, proto_dep, libm_dep, yajl_dep]
