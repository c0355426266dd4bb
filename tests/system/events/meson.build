test('events',
  executable('test-events',
    'common.c', 'every_answer.c', 'fibers.c', 'flows.c', 'field_cases.c', 'frames.c', 'intervals.c',
    'locks.c', 'losses.c',
    'memory.c', 'messages.c', 'mistakes.c', 'plots.c', 'postmortem.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
