frontend_libraries += {
  'celeritas': shared_library('profclient-celeritas', 'celeritas.c',
    include_directories: compat_inc['celeritas'],
    kwargs: linked_frontend,
  ),
}
