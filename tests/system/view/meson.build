test('view',
  executable('test-view',
    'page.c',
    'server.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
