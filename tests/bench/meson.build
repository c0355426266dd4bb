executable('costs', 'costs.c',
  link_with: static_library('instrumented', 'instrumented.c', c_args: '-finstrument-functions'),
  dependencies: profclient_dep,
  include_directories: root_inc,
)
executable('loads', 'loads.c', dependencies: [profclient_dep, threads_dep], include_directories: root_inc)
executable('names', 'names.c', dependencies: profclient_dep, include_directories: root_inc)
executable('tracy-costs', 'tracy_costs.cpp', dependencies: profclient_tracy_dep, include_directories: root_inc)
executable('decode', 'decode.c', dependencies: engine_dep)
foreach area : ['live', 'compare', 'retention']
  subdir(area)
endforeach
