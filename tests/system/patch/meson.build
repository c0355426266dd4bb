test('patch',
  executable('test-patch', 'common.c', 'hazards.c', 'hook_calls.c', 'modules.c', 'real_programs.c',
    dependencies: harness_dep,
  ),
  timeout: 600,
)
