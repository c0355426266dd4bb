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
report_uses = [headers_of['report'], export_dep]
report_dep = declare_dependency(
  link_with: static_library('report', report_sources, report_assets, dependencies: report_uses),
  dependencies: report_uses,
)
