test('streams', executable('test-streams', 'perfetto.c', 'tracy.c', dependencies: harness_dep), timeout: 600)
