executable('scripted', 'scripted.c', dependencies: program_deps)
executable('random-store', 'random-store.c', dependencies: analysis_dep)
