compat_root = meson.project_source_root() / 'include' / 'compat'
compat_inc = {}
foreach name : ['celeritas', 'cusp', 'roctx', 'spall']
  compat_inc += {name: include_directories('../../include/compat' / name)}
  install_subdir(compat_root / name, install_dir: get_option('includedir') / 'profd' / 'compat')
endforeach

dropin_common = static_library('dropin-common',
  'annotation.c', 'intern.c', 'range_stack.c', 'thread_names.c', 'wide_text.c',
  c_args: client_args,
  include_directories: [public_inc, root_inc],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
dropin = {
  'c_args': client_args,
  'dependencies': [profclient_dep, declare_dependency(include_directories: root_inc)],
  'link_with': dropin_common,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
# Thread-exit destructors must outlive a dlclose().
dropin_link_args = ['-Wl,-z,nodelete', '-Wl,-z,now']

libprofd_nvtx = shared_library('profd-nvtx', 'nvtx.c', 'nvtx_payload.c', 'nvtx_schema.c',
  link_args: dropin_link_args,
  install_dir: get_option('libdir') / 'profd',
  install_rpath: '$ORIGIN/..',
  kwargs: dropin,
)

dropin_deps = {}
foreach name, sources : {
  'celeritas': ['celeritas.c'],
  'cusp': ['call_report.c', 'call_tree.c', 'cusp.c'],
  'spall': ['spall.c'],
}
  dropin_library = shared_library('profclient-' + name, sources,
    include_directories: compat_inc[name],
    link_args: dropin_link_args,
    version: meson.project_version(),
    install_rpath: '$ORIGIN',
    kwargs: dropin,
  )
  dropin_deps += {
    name: declare_dependency(link_with: dropin_library, include_directories: compat_inc[name]),
  }
  import('pkgconfig').generate(
    name: 'profclient-' + name,
    description: 'Record a program that is instrumented for @0@ with profd'.format(name),
    subdirs: 'profd/compat' / name,
    libraries: ['-L${libdir}', '-lprofclient-' + name] + pc_libs,
  )
endforeach

# These have AMD's own names, so they stay out of the loader's folders.
roctx_dir = get_option('libdir') / 'profd' / 'roctx'
roctx_map = meson.current_source_dir() / 'roctx64.map'
foreach name, facts : {
  'roctx64': {'soversion': '4', 'link_args': ['-Wl,--version-script=' + roctx_map]},
  'rocprofiler-sdk-roctx': {'soversion': '1', 'link_args': []},
}
  dropin_library = shared_library(name, 'roctx.c',
    include_directories: compat_inc['roctx'],
    link_args: dropin_link_args + facts['link_args'],
    link_depends: roctx_map,
    soversion: facts['soversion'],
    install_dir: roctx_dir,
    install_rpath: '$ORIGIN/../..',
    kwargs: dropin,
  )
  dropin_deps += {
    name: declare_dependency(link_with: dropin_library, include_directories: compat_inc['roctx']),
  }
endforeach
import('pkgconfig').generate(
  name: 'profclient-roctx',
  description: 'Record a program that is instrumented for roctx with profd',
  subdirs: 'profd/compat/roctx',
  libraries: ['-L${roctxdir}', '-lroctx64', '-Wl,-rpath,${roctxdir}'],
  variables: ['roctxdir=${prefix}' / roctx_dir],
)
