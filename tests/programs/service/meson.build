executable('last-words', 'last_words.c', c_args: '-finstrument-functions', dependencies: program_deps)
executable('halt-thread', 'halt_thread.c')
executable('idler', 'idler.c', dependencies: program_deps)
executable('idler-static', 'idler.c', dependencies: [profclient_static_dep, threads_dep])
executable('idler-functions', 'idler.c',
  c_args: ['-DPROFD_DISABLE', '-finstrument-functions'],
  include_directories: public_inc,
)
executable('two-clocks', 'two_clocks.c', dependencies: program_deps)
shared_module('no-sleep', 'no_sleep.c', name_prefix: '')
shared_module('old-kernel', 'old_kernel.c', name_prefix: '')
shared_module('slow-start', 'slow_start.c', name_prefix: '')
