dropins_tests = files(
  '../api/queries.c', 'building.c', 'celeritas.c', 'cusp.c', 'nvtx.c', 'roctx.c', 'spall.c',
)
test('dropins', executable('test-dropins', dropins_tests, dependencies: harness_dep), timeout: 600)
