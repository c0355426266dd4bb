test('basics',
  executable('test-basics', 'bad_input.c', 'conventions.c', 'functions.c', 'joins.c', 'manual.c', 'output.c', 'ranking.c', 'record.c',
    'runs.c', 'sql.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
