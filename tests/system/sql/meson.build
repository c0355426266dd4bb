test('sql',
  executable('test-sql',
    'documented_views.c',
    'joins.c',
    'sql.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
