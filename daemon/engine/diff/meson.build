diff_sources = files(
  'comparison.c',
  'comparison_table.c',
  'gate.c',
  'noise.c',
  'recording.c',
  'side.c',
  'side_matching.c',
  'sign_test.c',
  'traffic.c',
)
diff_uses = [query_dep]
