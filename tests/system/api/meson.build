api_tests = files(
  'classes.c', 'headers.c', 'locks.c', 'manual.c', 'memory.c', 'queries.c', 'zones.c',
)
test('api', executable('test-api', api_tests, dependencies: harness_dep), timeout: 600)
