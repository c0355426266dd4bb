executable('zone-details', 'zone_details.c', dependencies: program_deps)
executable('class-user', 'class_user.cpp', dependencies: program_deps)
executable('stack-user', 'stack_user.c',
  dependencies: program_deps,
  override_options: ['optimization=2', 'debug=true'],
)
foreach name, room : {'narrow': 256, 'wide': 1024}
  shared_module(name + '-frame', 'stack_plugin.c',
    c_args: ['-DNAME=' + name, '-DROOM=@0@'.format(room)],
    link_args: '-Wl,--build-id',
    override_options: ['optimization=2', 'b_sanitize=none'],
  )
endforeach

examples = meson.project_source_root() / 'docs' / 'examples'
executable('example-game-loop', examples / 'game_loop.c', dependencies: program_deps)
executable('example-server', examples / 'server.cpp', dependencies: program_deps)

# These stand for unedited programs. A sanitizer would replace the calls that they are there to make.
unedited = {
  'c_args': '-fno-builtin',
  'dependencies': threads_dep,
  'override_options': ['b_sanitize=none'],
}
executable('allocator-user', 'allocator_user.c', kwargs: unedited)
executable('new-user', 'new_user.cpp', cpp_args: '-fno-builtin', kwargs: unedited)
executable('leaker', 'leaker.c',
  dependencies: threads_dep,
  override_options: ['b_sanitize=none', 'optimization=0', 'debug=true'],
)
executable('lock-user', 'lock_user.c', kwargs: unedited)
crashing = {'override_options': ['optimization=1', 'debug=true', 'b_ndebug=false', 'b_sanitize=none']}
executable('crasher', 'crasher.c', dependencies: threads_dep, kwargs: crashing)
executable('crashing-zones', 'crashing_zones.cpp', dependencies: program_deps, kwargs: crashing)
shared_module('lock-plugin', 'lock_plugin.c', kwargs: unedited)
shared_library('other-allocator', 'other_allocator.c', kwargs: unedited)
shared_library('allocating-dlsym', 'allocating_dlsym.c', kwargs: unedited)

# The tests compile these themselves, in many ways. The target gives clang-tidy their flags.
static_library('header-users',
  'entry_points.cpp', 'every_class.cpp', 'every_macro.c',
  'shared_inline_main.cpp', 'shared_inline_other.cpp',
  cpp_args: '-fsized-deallocation',
  dependencies: program_deps,
  build_by_default: false,
)
