executable('tracy-limits', 'tracy_limits.c', dependencies: program_deps)
executable('tracy-tour', 'tracy_tour.c', dependencies: tracy_deps)
executable('otlp-requests', 'otlp_requests.c', dependencies: program_deps)
