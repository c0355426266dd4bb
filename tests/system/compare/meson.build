test('compare',
  executable('test-compare', 'diff.c', 'explain.c', 'methods.c', dependencies: harness_dep),
  timeout: 600,
)
