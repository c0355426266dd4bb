glib_dep = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
sqlite_dep = dependency('sqlite3', version: '>= 3.35')
zstd_dep = dependency('libzstd', version: '>= 1.5.1')
libm_dep = cc.find_library('m')
yajl_dep = dependency('yajl')
zlib_dep = dependency('zlib')
engine_flags = declare_dependency(compile_args: daemon_args, include_directories: root_inc)

# Lowest first. Each layer's include path is a folder with one link, to that layer. So a file can
# include only the headers of the layers that its meson.build depends on.
layers = [
  'base', 'trace', 'store', 'analysis', 'sql', 'table', 'query', 'timeline', 'diff', 'stream',
  'fleet', 'export', 'report', 'import',
]
foreach layer : layers
  folder = meson.current_build_dir() / 'headers' / layer
  run_command('mkdir', '-p', folder, check: true)
  run_command('ln', '-sfn', meson.current_source_dir() / layer, folder / layer, check: true)
  headers = declare_dependency(include_directories: include_directories('headers' / layer))
  # It sets LAYER_sources and LAYER_uses, from which this makes LAYER_dep.
  subdir(layer)
  uses = [headers] + get_variable(layer + '_uses')
  library = static_library(layer, get_variable(layer + '_sources'),
    dependencies: uses,
    implicit_include_directories: false,
  )
  set_variable(layer + '_dep', declare_dependency(link_with: library, dependencies: uses))
endforeach
