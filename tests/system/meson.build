harness_dep = declare_dependency(
  link_with: static_library('harness', 'harness.c',
    c_args: [
      '-DPROGRAM_PATH="@0@"'.format(':'.join(program_folders)),
      '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    ],
    dependencies: [criterion_dep, glib_dep, dependency('yajl')],
  ),
  include_directories: include_directories('.'),
  dependencies: [criterion_dep, glib_dep, dependency('yajl')],
)
foreach area : [
  'cli',
  'client',
  'daemon',
  'query',
  'analysis',
  'sql',
  'api',
  'export',
  'frontends',
  'live',
  'import',
  'fleet',
  'compare',
  'report',
  'view',
  'sampling',
  'patch',
  'service',
  'packages',
  'retention',
  'manual',
]
  subdir(area)
endforeach
