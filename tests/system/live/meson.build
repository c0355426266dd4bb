test('live',
  executable('test-live', 'remote.c', 'subscriptions.c', 'tail.c', 'top.c', dependencies: harness_dep),
  timeout: 900,
)
