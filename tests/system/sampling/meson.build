test('sampling',
  executable('test-sampling', 'common.c', 'attaching.c', 'debug_files.c', 'interrupting.c', 'names.c',
    'ranking.c', 'rights.c', 'stacks.c', 'symbols.c', 'trees.c', 'waits.c', 'zones.c',
    dependencies: [harness_dep, libm_dep],
  ),
  timeout: 600,
)
