test('basics', executable('test-basics', 'ranking.c', dependencies: harness_dep), timeout: 600)
