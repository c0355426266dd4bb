tracy_deps = [profclient_tracy_dep, threads_dep]
executable('tracy-every-macro', 'every_macro.c', 'every_macro.cpp',
  c_args: '-DTRACY_FIBERS',
  cpp_args: '-DTRACY_FIBERS',
  dependencies: tracy_deps,
)
executable('tracy-newer', 'newer.cpp', dependencies: tracy_deps)
executable('tracy-binding', 'binding.c', dependencies: tracy_deps)
executable('tracy-modules', 'module.cpp',
  cpp_args: '-DWITH_MAIN',
  dependencies: tracy_deps,
  link_with: static_library('tracy-module', 'module.cpp',
    cpp_args: ['-DTRACY_ON_DEMAND', '-DTRACY_FIBERS', '-DTRACY_DELAYED_INIT',
      '-DTRACY_MANUAL_LIFETIME', '-DTRACY_NO_EXIT', '-DTRACY_CALLSTACK=4'],
    dependencies: tracy_deps,
  ),
)
lua_dep = dependency('lua5.4', required: false, include_type: 'system')
if lua_dep.found()
  executable('tracy-script', 'script.cpp', dependencies: [tracy_deps, lua_dep])
  executable('tracy-script-off', 'script.cpp', include_directories: tracy_inc, dependencies: lua_dep)
endif
