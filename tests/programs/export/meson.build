executable('past-tracy', 'past_tracy.c', dependencies: program_deps)
executable('tracy-tour', 'tracy_tour.c', dependencies: tracy_deps)
