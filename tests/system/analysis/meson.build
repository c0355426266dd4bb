test('analysis',
  executable('test-analysis',
    'intervals.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
