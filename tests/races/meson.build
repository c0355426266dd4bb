# The daemon that `./dev races` runs the system tests against. It links only under ThreadSanitizer.
executable('profd', profd_main, 'glib_locks.c', dependencies: profd_dep, build_by_default: false)
