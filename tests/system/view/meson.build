test('view',
  executable('test-view',
    'server.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
