foreach name : ['sleepers', 'town', 'odd-names', 'every-kind']
  executable(name, name.underscorify() + '.c', dependencies: program_deps)
endforeach
