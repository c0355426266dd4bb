test('compare',
  executable('test-compare', 'diff.c', 'headline.c', 'explain.c', 'waits.c', 'methods.c',
    'turns.c', dependencies: harness_dep),
  timeout: 600,
)
