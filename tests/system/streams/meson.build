streams_tests = files('perfetto.c', 'samples.c', 'tracy.c', '../sampling/common.c')
test('streams', executable('test-streams', streams_tests, dependencies: harness_dep), timeout: 600)
