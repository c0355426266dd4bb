profctl_sources = files(
  'ask.c',
  'child.c',
  'command.c',
  'environment.c',
  'export.c',
  'link.c',
  'main.c',
  'record.c',
  'status.c',
  'switch.c',
)
profctl = executable('profctl', profctl_sources, dependencies: engine_dep, install: true)
