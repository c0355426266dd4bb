profd_inc = include_directories('.')
profd_sources = files(run_command(list_sources, meson.current_source_dir(), 'main.c', check: true).stdout().split())
profd_uses = [
  engine_dep,
  dependency('libuv', version: '>= 1.44'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('libsystemd'),
  dependency('inih'),
  dependency('libxxhash', version: '>= 0.8'),
  cc.find_library('iberty'),
]
profd_dep = declare_dependency(
  link_with: static_library('daemon', profd_sources, dependencies: profd_uses),
  include_directories: profd_inc,
  dependencies: profd_uses,
)
profd = executable('profd', 'main.c', dependencies: profd_dep, install: true)
