# What the system tests run. Each is on their PATH, under its own name.
program_deps = [profclient_dep, threads_dep]
program_folders = [meson.current_build_dir() / 'duktape']
foreach area : [
  'common',
  'client',
  'daemon',
  'query',
  'analysis',
  'api',
  'frontends',
  'live',
  'export',
  'import',
  'fleet',
  'compare',
  'report',
  'view',
  'sampling',
  'patch',
  'service',
  'retention',
]
  subdir(area)
  program_folders += meson.current_build_dir() / area
endforeach
