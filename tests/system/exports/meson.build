test('exports', executable('test-exports', 'sums.c', 'timelines.c', dependencies: harness_dep), timeout: 600)
