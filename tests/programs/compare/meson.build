executable('planted', 'planted.c', dependencies: program_deps)
executable('hitch', 'hitch.c', dependencies: program_deps)
