test('analysis',
  executable('test-analysis',
    'intervals.c',
    'snapshots.c',
    'watches.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
