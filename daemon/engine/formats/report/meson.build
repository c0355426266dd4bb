report_assets = custom_target('report-assets',
  input: ['flame.css', 'page.css', 'units.js', 'flame.js', 'flame_alone.js', 'charts.js', 'page.js'],
  output: 'report_assets.c',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)
