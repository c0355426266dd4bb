tracy_tests = files('builds.c', 'headers.c', 'macros.c', '../api/queries.c')
test('tracy', executable('test-tracy', tracy_tests, dependencies: harness_dep), timeout: 600)
