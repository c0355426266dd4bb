report_assets = custom_target('report-assets',
  input: ['flame.css', 'page.css', 'units.js', 'flame.js', 'flame_alone.js', 'charts.js', 'page.js'],
  output: 'report_assets.c',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)
report_sources = files(
  'document.c',
  'export_html.c',
  'export_svg.c',
  'flame.c',
  'flame_picture.c',
  'histograms.c',
  'sections.c',
  'trends.c',
)
report_sources += report_assets
report_uses = [export_dep]
