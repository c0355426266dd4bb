test('report', executable('test-report', 'markdown.c', dependencies: harness_dep), timeout: 600)
