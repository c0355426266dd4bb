executable('scenes',
  'scenes.c', 'locks.c', 'memory.c', 'series.c', 'tasks.c', 'trouble.c',
  dependencies: program_deps,
)
executable('mixed-rounds', 'mixed_rounds.c', dependencies: program_deps)
executable('scripted', 'scripted.c', dependencies: program_deps)
