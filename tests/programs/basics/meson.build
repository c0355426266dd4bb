executable('sleepers', 'sleepers.c', dependencies: program_deps)
