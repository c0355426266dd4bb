executable('costs', 'costs.c', dependencies: profclient_dep, include_directories: root_inc)
executable('loads', 'loads.c', dependencies: [profclient_dep, threads_dep], include_directories: root_inc)
