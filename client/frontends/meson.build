compat_root = meson.project_source_root() / 'include' / 'compat'
compat_inc = {}
foreach name : ['celeritas', 'cusp', 'roctx', 'spall']
  compat_inc += {name: include_directories('../../include/compat' / name)}
  install_subdir(compat_root / name, install_dir: get_option('includedir') / 'profd' / 'compat')
endforeach

subdir('common')

frontend = {
  'c_args': client_args,
  'dependencies': [profclient_dep, frontend_common_dep],
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
# Thread-exit destructors must outlive a dlclose().
frontend_link_args = ['-Wl,-z,nodelete', '-Wl,-z,now']
# For a front end that programs link by its own name.
linked_frontend = frontend + {
  'link_args': frontend_link_args,
  'version': meson.project_version(),
  'install_rpath': '$ORIGIN',
}

frontend_libraries = {}
foreach name : ['celeritas', 'cusp', 'spall']
  subdir(name)
endforeach
frontend_deps = {}
foreach name, library : frontend_libraries
  frontend_deps += {
    name: declare_dependency(link_with: library, include_directories: compat_inc[name]),
  }
  import('pkgconfig').generate(
    name: 'profclient-' + name,
    description: 'Record a program that is instrumented for @0@ with profd'.format(name),
    subdirs: 'profd/compat' / name,
    libraries: ['-L${libdir}', '-lprofclient-' + name] + pc_libs,
  )
endforeach

subdir('nvtx')
subdir('roctx')
subdir('tracy')
