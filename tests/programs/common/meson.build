foreach name : ['sleepers', 'town', 'odd-names', 'every-kind', 'equal-times', 'own-timelines', 'one-zone']
  executable(name, name.underscorify() + '.c', dependencies: program_deps)
endforeach
