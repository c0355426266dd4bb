test('exports', executable('test-exports', 'following.c', 'sums.c', 'timelines.c', dependencies: harness_dep), timeout: 600)
