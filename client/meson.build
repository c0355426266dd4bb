subdir('core')
# A parent project's -finstrument-functions must not reach the hooks themselves.
client_args = cc.get_supported_arguments('-fno-instrument-functions')
# A call stack begins in the client, whatever a parent project does with its own tables.
client_args += '-fasynchronous-unwind-tables'
wants_static = get_option('default_library') == 'static'
client_map = meson.current_source_dir() / 'libprofclient.map'

libprofclient = shared_library('profclient', client_sources,
  c_args: client_args,
  include_directories: [public_inc, root_inc],
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,--version-script=' + client_map,
    # Thread-exit destructors must outlive a dlclose().
    '-Wl,-z,nodelete',
    # Lazy binding could otherwise run first in a signal handler or a real-time thread.
    '-Wl,-z,now',
  ],
  link_depends: client_map,
  build_by_default: not meson.is_subproject(),
  version: meson.project_version(),
  install: not (meson.is_subproject() and wants_static),
)
libprofclient_static = static_library('profclient', client_sources,
  c_args: client_args + '-DPROFD_STATIC_CLIENT',
  include_directories: [public_inc, root_inc],
  gnu_symbol_visibility: 'hidden',
  pic: true,
  build_by_default: not meson.is_subproject(),
  install: not meson.is_subproject(),
)
profclient_dep = declare_dependency(link_with: libprofclient, include_directories: public_inc)
profclient_static_dep = declare_dependency(
  link_with: libprofclient_static,
  include_directories: public_inc,
)

meson.override_dependency('profclient', wants_static ? profclient_static_dep : profclient_dep)
# A parent project gets the library alone.
if meson.is_subproject()
  subdir_done()
endif

# Installed files find the headers from their own place, so that the tree can be moved.
is_in_prefix = not (get_option('libdir').startswith('/') or get_option('includedir').startswith('/'))
install_base = is_in_prefix ? '/' : get_option('prefix')
include_from_lib = (install_base / get_option('includedir')).substring(1)
foreach part : (install_base / get_option('libdir')).substring(1).split('/')
  include_from_lib = '..' / include_from_lib
endforeach

# Outside the loader's own folders, a program built with these flags would not start without this.
pc_libs = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(libprofclient,
  description: 'Instrument a program for the profd profiler',
  libraries: pc_libs,
)

# The preloaded libraries and the front ends get this and the public headers, and no root_inc, so an
# include of the core does not build.
support_inc = include_directories('support')

subdir('cmake')
subdir('preload')
subdir('patch')
subdir('frontends')
