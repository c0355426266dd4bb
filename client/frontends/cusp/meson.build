frontend_libraries += {
  'cusp': shared_library('profclient-cusp', 'call_report.c', 'call_tree.c', 'cusp.c',
    include_directories: compat_inc['cusp'],
    kwargs: linked_frontend,
  ),
}
