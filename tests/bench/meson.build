executable('costs', 'costs.c',
  link_with: static_library('instrumented', 'instrumented.c', c_args: '-finstrument-functions'),
  dependencies: profclient_dep,
  include_directories: root_inc,
)
executable('loads', 'loads.c', dependencies: [profclient_dep, threads_dep], include_directories: root_inc)
executable('ranges', 'ranges.c', dependencies: [profclient_dep, threads_dep])
executable('sparse-attributes', 'sparse_attributes.c', dependencies: profclient_dep)
executable('names', 'names.c', dependencies: profclient_dep)
executable('memory-costs', 'memory_costs.c', dependencies: profclient_dep, include_directories: root_inc)
executable('tracy-costs', 'tracy_costs.cpp', dependencies: profclient_tracy_dep, include_directories: root_inc)
executable('decode', 'decode.c', dependencies: query_dep)
# The benchmark builds these itself, for the tools that it finds. This gives clang-tidy their flags.
static_library('peers',
  'peers/ctf_tally.c', 'peers/tool_lttng.c', 'peers/tool_none.c', 'peers/tool_profd.c',
  'peers/tool_tracy.cpp', 'peers/tool_uftrace.c', 'peers/workloads.c',
  dependencies: [profclient_dep, profclient_tracy_dep],
  include_directories: root_inc,
  build_by_default: false,
)
foreach area : ['live', 'compare', 'retention', 'functions', 'view']
  subdir(area)
endforeach
