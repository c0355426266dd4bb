executable('exact-zones', 'exact_zones.c', dependencies: program_deps)
executable('slow-frame', 'slow_frame.c', dependencies: program_deps)
executable('waits', 'waits.c', dependencies: program_deps)
executable('methods', 'methods.cpp', dependencies: program_deps)
# Its zones are named as libprofclient 0.1.0 named those of PROFD_FUNCTION.
executable('classless-methods', 'methods.cpp',
  cpp_args: '-DZONE=PROFD_ZONE(__func__)',
  dependencies: program_deps,
)
