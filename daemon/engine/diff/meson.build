diff_sources = files(
  'comparison.c',
  'comparison_table.c',
  'gate.c',
  'noise.c',
  'recording.c',
  'side.c',
  'side_matching.c',
)
diff_uses = [headers_of['diff'], query_dep]
diff_dep = declare_dependency(
  link_with: static_library('diff', diff_sources, dependencies: diff_uses),
  dependencies: diff_uses,
)
