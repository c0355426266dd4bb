test('retention',
  executable('test-retention', 'caps.c', 'commands.c', 'common.c', 'formats.c',
    'names.c', 'users.c', 'watches.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
