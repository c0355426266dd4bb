project('profd', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security', '-Wvla',
  # Tables of columns and flags leave their last fields zero on purpose.
  '-Wno-missing-field-initializers',
  language: 'c',
)
root_inc = include_directories('.')

subdir('include')
subdir('client')
if get_option('daemon') and not meson.is_subproject()
  subdir('proto')
  subdir('daemon')
  subdir('systemd')
  subdir('docs/man')
endif
if get_option('tests') or get_option('demo')
  subdir('tests/programs/duktape')
endif
if get_option('tests')
  subdir('tests')
endif
