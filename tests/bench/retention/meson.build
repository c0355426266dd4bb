executable('quiet-threads', 'quiet_threads.c', dependencies: program_deps)
