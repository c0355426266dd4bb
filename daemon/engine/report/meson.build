report_sources = files(
  'commands.c',
  'document.c',
  'export_html.c',
  'export_svg.c',
  'flame.c',
  'flame_picture.c',
  'histograms.c',
  'sections.c',
  'trends.c',
)
report_uses = [export_dep, web_dep]
