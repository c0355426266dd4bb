engine_inc = include_directories('.')
glib_dep = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
sqlite_dep = dependency('sqlite3', version: '>= 3.35')
zstd_dep = dependency('libzstd', version: '>= 1.5.1')
libm_dep = cc.find_library('m')

subdir('base')
subdir('trace')
subdir('store')
subdir('analysis')
subdir('query')
subdir('fleet')
subdir('formats')
subdir('import')

engine_dep = formats_dep
