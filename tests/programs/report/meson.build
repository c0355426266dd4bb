foreach name : ['arcade', 'named', 'staged']
  executable(name, name + '.c', dependencies: program_deps)
endforeach
