test('view',
  executable('test-view',
    'page.c',
    'server.c',
    'tracks.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
