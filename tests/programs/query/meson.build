executable('scenes',
  'scenes.c', 'frames_plots_messages.c', 'locks.c', 'deadlocks.c', 'memory.c', 'mistakes.c', 'tasks.c',
  dependencies: program_deps,
)
executable('mixed-rounds', 'mixed_rounds.c', dependencies: program_deps)
executable('past-service', 'past_service.c', dependencies: store_dep)
executable('requests', 'requests.c', dependencies: program_deps)
