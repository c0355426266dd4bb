# The daemon that `./dev races` runs the system tests against.
if get_option('b_sanitize') == 'thread'
  executable('profd', profd_main, 'glib_locks.c', dependencies: profd_dep)
endif
