executable('scenes', 'scenes.c', 'memory.c', 'locks.c', dependencies: program_deps)
