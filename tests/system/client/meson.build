test('client',
  executable('test-client',
    'budget.c', 'checks.c', 'clocks.c', 'endings.c', 'libraries.c', 'limits.c', 'locked.c',
    'mistakes.c', 'overload.c', 'plugins.c', 'processes.c', 'ring.c', 'sanitizers.c', 'stacks.c', 'switches.c',
    include_directories: root_inc,
    dependencies: harness_dep,
  ),
  timeout: 900,
)
