foreach name : ['profdConfig.cmake', 'profdConfigVersion.cmake']
  configure_file(input: name + '.in', output: name,
    configuration: {
      'INCLUDE_FROM_LIB': include_from_lib,
      'VERSION': meson.project_version(),
      'MAJOR': meson.project_version().split('.')[0],
    },
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/profd',
  )
endforeach
