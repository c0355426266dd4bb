test('fleet',
  executable('test-fleet', 'cluster.c', 'answers.c', 'outages.c', 'access.c', 'retention.c',
    'copies.c', 'clocks.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
