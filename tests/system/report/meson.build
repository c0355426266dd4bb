test('report', executable('test-report', 'markdown.c', 'report.c', dependencies: harness_dep), timeout: 600)
