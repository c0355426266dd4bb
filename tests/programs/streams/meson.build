executable('past-tracy', 'past_tracy.c', dependencies: program_deps)
