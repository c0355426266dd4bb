test('exports', executable('test-exports', 'files.c', 'following.c', 'sums.c', 'timelines.c', dependencies: harness_dep), timeout: 600)
