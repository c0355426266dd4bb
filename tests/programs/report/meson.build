foreach name : ['sample-game', 'named', 'stdin-zones', 'stutter']
  executable(name, name.underscorify() + '.c', dependencies: program_deps)
endforeach
executable('workers', 'workers.c', dependencies: program_deps)
