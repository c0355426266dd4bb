executable('scripted', 'scripted.c', dependencies: program_deps)
