test('import',
  executable('test-import', 'common.c', 'bad_input.c', 'formats.c', 'others.c', 'store.c', dependencies: harness_dep),
  timeout: 600,
)
