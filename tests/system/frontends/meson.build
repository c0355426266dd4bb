frontends_tests = files(
  '../api/queries.c', 'building.c', 'celeritas.c', 'cusp.c', 'nvtx.c', 'roctx.c', 'spall.c',
  'tracy_builds.c', 'tracy_headers.c', 'tracy_macros.c',
)
test('frontends', executable('test-frontends', frontends_tests, dependencies: harness_dep),
  timeout: 600,
)
