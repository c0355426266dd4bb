test('packages', executable('test-packages', 'installed.c', dependencies: harness_dep), timeout: 600)
