profd_inc = include_directories('.')
profd_sources = files(
  'collect/arena_view.c',
  'collect/checkpoint.c',
  'collect/clock.c',
  'collect/collector.c',
  'collect/drain.c',
  'collect/listener.c',
  'collect/producer.c',
  'collect/records.c',
  'collect/roster.c',
  'collect/site_map.c',
  'collect/symbol_reader.c',
  'collect/symbols.c',
  'collect/vitals.c',
  'serve/controls.c',
  'serve/server.c',
  'serve/session.c',
  'home.c',
)
profd_uses = [
  engine_dep,
  dependency('libuv', version: '>= 1.44'),
  dependency('libdw'),
  dependency('libxxhash', version: '>= 0.8'),
  cc.find_library('iberty'),
]
profd_dep = declare_dependency(
  link_with: static_library('daemon', profd_sources, dependencies: profd_uses),
  include_directories: profd_inc,
  dependencies: profd_uses,
)
profd = executable('profd', 'main.c', dependencies: profd_dep, install: true)
