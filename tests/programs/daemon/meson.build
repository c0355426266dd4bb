forge_dep = declare_dependency(
  link_with: static_library('forge', 'forge.c', include_directories: root_inc),
  include_directories: [root_inc, include_directories('.')],
)
