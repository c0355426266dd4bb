foreach name : ['sleepers', 'town', 'odd-names', 'every-kind', 'equal-times']
  executable(name, name.underscorify() + '.c', dependencies: program_deps)
endforeach
