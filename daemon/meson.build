bindir = get_option('prefix') / get_option('bindir')
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--relative-to', bindir,
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
daemon_args = [
  '-DPROFD_VERSION="@0@"'.format(meson.project_version()),
  '-DPROFD_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  # Sums of what a producer sent may wrap; they must not be undefined.
  '-fwrapv',
]

subdir('web')
subdir('engine')
subdir('profd')
subdir('profctl')
