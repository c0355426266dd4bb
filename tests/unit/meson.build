test('unit',
  executable('test-unit',
    files(run_command(list_sources, meson.current_source_dir(), '', check: true).stdout().split()),
    dependencies: [profd_dep, criterion_dep],
  ),
  timeout: 600,
)
