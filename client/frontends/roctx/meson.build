# These have AMD's own names, so they stay out of the loader's folders.
roctx_dir = get_option('libdir') / 'profd' / 'roctx'
roctx_map = meson.current_source_dir() / 'roctx64.map'
foreach name, facts : {
  'roctx64': {'soversion': '4', 'link_args': ['-Wl,--version-script=' + roctx_map]},
  'rocprofiler-sdk-roctx': {'soversion': '1', 'link_args': []},
}
  roctx_library = shared_library(name, 'roctx.c',
    include_directories: compat_inc['roctx'],
    link_args: frontend_link_args + facts['link_args'],
    link_depends: roctx_map,
    soversion: facts['soversion'],
    install_dir: roctx_dir,
    install_rpath: '$ORIGIN/../..',
    kwargs: frontend,
  )
  frontend_deps += {
    name: declare_dependency(link_with: roctx_library, include_directories: compat_inc['roctx']),
  }
endforeach
import('pkgconfig').generate(
  name: 'profclient-roctx',
  description: 'Record a program that is instrumented for roctx with profd',
  subdirs: 'profd/compat/roctx',
  libraries: ['-L${roctxdir}', '-lroctx64', '-Wl,-rpath,${roctxdir}'],
  variables: ['roctxdir=${prefix}' / roctx_dir],
)
