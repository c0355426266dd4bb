foreach name : ['fairground', 'named', 'staged']
  executable(name, name + '.c', dependencies: program_deps)
endforeach
executable('workers', 'workers.c', dependencies: program_deps)
