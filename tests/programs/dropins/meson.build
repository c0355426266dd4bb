stubs_inc = include_directories('stubs')

executable('spall-user', 'spall_user.c', dependencies: [dropin_deps['spall'], threads_dep])
executable('cusp-user', 'cusp_user.cpp', dependencies: [dropin_deps['cusp'], threads_dep])
executable('roctx-user', 'roctx_user.c', dependencies: [dropin_deps['roctx64'], threads_dep])
executable('roctx-sdk-user', 'roctx_user.c',
  c_args: '-DWITH_SDK',
  dependencies: [dropin_deps['rocprofiler-sdk-roctx'], threads_dep],
)
executable('celeritas-user', 'celeritas_user.cpp',
  compat_root / 'celeritas' / 'ScopedProfiling.profd.cc',
  include_directories: stubs_inc,
  dependencies: dropin_deps['celeritas'],
)

# The tests compile these, against other projects' headers. The target gives clang-tidy flags.
static_library('dropin-header-users',
  'cusp_macros.cpp', 'nvtx_modules.cpp', 'nvtx_payloads.c', 'nvtx_user.c', 'rpgpt_user.c',
  include_directories: [stubs_inc, compat_inc['cusp'], compat_inc['spall']],
  build_by_default: false,
)
