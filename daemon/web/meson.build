esbuild = find_program('esbuild')
web_entries = {
  'picture_css': ['report/picture.css'],
  'picture_js': ['report/picture.ts'],
  'report_css': ['report/page.css'],
  'report_js': ['report/page.ts'],
  'viewer_html': ['viewer/page.html', 'viewer/main.ts', 'viewer/viewer.css'],
}
web_assets = []
foreach name, sources : web_entries
  web_assets += custom_target(
    input: sources,
    output: 'asset_@0@.c'.format(name),
    depfile: 'asset_@0@.c.d'.format(name),
    command: [find_program('embed'), esbuild.full_path(), '@OUTPUT@', '@INPUT@'],
  )
endforeach
web_dep = declare_dependency(
  link_with: static_library('web', web_assets),
  include_directories: include_directories('.'),
)
