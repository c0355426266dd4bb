frontend_libraries += {
  'spall': shared_library('profclient-spall', 'spall.c',
    include_directories: compat_inc['spall'],
    kwargs: linked_frontend,
  ),
}
