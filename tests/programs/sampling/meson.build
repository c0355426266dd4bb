# A sanitizer's frames and threads would be sampled along with the program's.
plain = ['b_sanitize=none', 'optimization=2', 'debug=true']
with_pointers = ['-fno-omit-frame-pointer']
burner_deps = [threads_dep, dependency('dl')]
executable('burner', 'burner.c', c_args: with_pointers, dependencies: burner_deps, override_options: plain)
executable('burner-no-fp', 'burner.c', c_args: '-fomit-frame-pointer', dependencies: burner_deps,
  override_options: plain,
)
foreach name : ['first', 'second']
  shared_module(name, 'plugin.c', name_prefix: '', c_args: '-DPLUGIN_WORK=@0@_plugin'.format(name),
    override_options: plain,
  )
endforeach
executable('zoned', 'zoned.c', c_args: with_pointers, dependencies: program_deps)
executable('waiting', 'waiting.c', dependencies: program_deps)
executable('without-perf', 'without_perf.c')
executable('duktape-plain', duktape_source,
  c_args: with_pointers + ['-w'],
  link_whole: duktape_runner,
  dependencies: libm_dep,
  override_options: plain,
)
executable('jit', 'jit.c', c_args: with_pointers, override_options: plain)
executable('plugin-host', 'plugin_host.c', dependencies: dependency('dl'), override_options: plain)
executable('partly-traced', 'partly_traced.c',
  c_args: with_pointers + ['-finstrument-functions'],
  dependencies: threads_dep,
  override_options: plain,
)
