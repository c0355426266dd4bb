tracy_inc = [public_inc, include_directories('../../../include/compat/tracy')]
tracy_sources = files('events.c', 'locks.c', 'plots.c', 'sections.c', 'sites.c', 'zones.c')
tracy_args = client_args + cc.get_supported_arguments('-fno-semantic-interposition') + '-DTRACY_ENABLE'

libprofclient_tracy = shared_library('profclient-tracy', tracy_sources,
  c_args: tracy_args,
  objects: frontend_common.extract_objects('intern.c'),
  include_directories: [tracy_inc, frontend_common_inc],
  link_with: libprofclient,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  version: meson.project_version(),
  install: true,
  # A binding that opens this library by its path must find libprofclient too.
  install_rpath: '$ORIGIN',
)
static_library('profclient-tracy', tracy_sources,
  c_args: tracy_args,
  objects: frontend_common.extract_objects('intern.c'),
  include_directories: [tracy_inc, frontend_common_inc],
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: true,
)
profclient_tracy_dep = declare_dependency(
  compile_args: '-DTRACY_ENABLE',
  include_directories: tracy_inc,
  link_with: [libprofclient_tracy, libprofclient],
)
install_subdir('../../../include/compat/tracy', install_dir: get_option('includedir') / 'profd/compat')

tracy_paths = {'INCLUDE_FROM_LIB': include_from_lib, 'RPATH': ' '.join(pc_libs)}

# No build tool searches this folder, so what bears Tracy's own name cannot shadow the real thing.
tracy_stand_in = get_option('libdir') / 'profd/tracy'
configure_file(input: 'tracy.pc.in', output: 'profclient-tracy.pc',
  configuration: tracy_paths + {'LIB': '..', 'VERSION': meson.project_version()},
  install_dir: get_option('libdir') / 'pkgconfig',
)
configure_file(input: 'tracy.pc.in', output: 'tracy.pc',
  configuration: tracy_paths + {'LIB': '../..', 'VERSION': '0.13.1'},
  install_dir: tracy_stand_in,
)
configure_file(input: 'cmake/profd-tracy.cmake.in', output: 'profd-tracy.cmake',
  configuration: tracy_paths,
  format: 'cmake@',
  install_dir: tracy_stand_in,
)
install_data('cmake/CMakeLists.txt', 'cmake/TracyConfig.cmake', 'cmake/TracyConfigVersion.cmake',
  install_dir: tracy_stand_in,
)
