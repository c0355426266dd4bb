test('analysis',
  executable('test-analysis',
    'intervals.c',
    'snapshots.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
