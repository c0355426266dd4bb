stubs_inc = include_directories('stubs')

executable('spall-user', 'spall_user.c', dependencies: [frontend_deps['spall'], threads_dep])
executable('cusp-user', 'cusp_user.cpp', dependencies: [frontend_deps['cusp'], threads_dep])
executable('roctx-user', 'roctx_user.c', dependencies: [frontend_deps['roctx64'], threads_dep])
executable('roctx-sdk-user', 'roctx_user.c',
  c_args: '-DWITH_SDK',
  dependencies: [frontend_deps['rocprofiler-sdk-roctx'], threads_dep],
)
executable('celeritas-user', 'celeritas_user.cpp',
  compat_root / 'celeritas' / 'ScopedProfiling.profd.cc',
  include_directories: stubs_inc,
  dependencies: frontend_deps['celeritas'],
)

# The tests compile these, against other projects' headers. The target gives clang-tidy flags.
static_library('frontend-header-users',
  'cusp_macros.cpp', 'nvtx_modules.cpp', 'nvtx_payloads.c', 'nvtx_user.c', 'rpgpt_user.c',
  include_directories: [stubs_inc, compat_inc['cusp'], compat_inc['spall']],
  build_by_default: false,
)

tracy_deps = [profclient_tracy_dep, threads_dep]
executable('tracy-every-macro', 'tracy/every_macro.c', 'tracy/every_macro.cpp',
  c_args: '-DTRACY_FIBERS',
  cpp_args: '-DTRACY_FIBERS',
  dependencies: tracy_deps,
)
executable('tracy-newer', 'tracy/newer.cpp', dependencies: tracy_deps)
executable('tracy-conditions', 'tracy/conditions.cpp', dependencies: tracy_deps)
executable('tracy-binding', 'tracy/binding.c', dependencies: tracy_deps)
executable('tracy-modules', 'tracy/module.cpp',
  cpp_args: '-DWITH_MAIN',
  dependencies: tracy_deps,
  link_with: static_library('tracy-module', 'tracy/module.cpp',
    cpp_args: ['-DTRACY_ON_DEMAND', '-DTRACY_FIBERS', '-DTRACY_DELAYED_INIT',
      '-DTRACY_MANUAL_LIFETIME', '-DTRACY_NO_EXIT', '-DTRACY_CALLSTACK=4'],
    dependencies: tracy_deps,
  ),
)
lua_dep = dependency('lua5.4', required: false, include_type: 'system')
if lua_dep.found()
  executable('tracy-script', 'tracy/script.cpp', dependencies: [tracy_deps, lua_dep])
  executable('tracy-script-off', 'tracy/script.cpp', include_directories: tracy_inc, dependencies: lua_dep)
endif
