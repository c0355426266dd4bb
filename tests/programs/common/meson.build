foreach name : ['sleepers', 'ten-rounds', 'odd-names', 'every-kind', 'equal-times', 'own-timelines', 'one-zone']
  executable(name, name.underscorify() + '.c', dependencies: program_deps)
endforeach
