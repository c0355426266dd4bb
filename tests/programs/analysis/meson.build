executable('scripted', 'scripted.c', dependencies: program_deps)
executable('random-store', 'random-store.c', dependencies: analysis_dep)
executable('random-slices', 'random-slices.c', dependencies: analysis_dep)
