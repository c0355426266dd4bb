forge_dep = declare_dependency(
  link_with: static_library('forge', 'forge.c', include_directories: root_inc),
  include_directories: [root_inc, include_directories('.')],
)
executable('forger', 'forger.c', dependencies: forge_dep)
executable('steady', 'steady.c', dependencies: program_deps)
shared_module('faulty-disk', 'faulty_disk.c', name_prefix: '', dependencies: sqlite_dep)
shared_module('suspend', 'suspend.c', name_prefix: '')
