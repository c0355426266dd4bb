executable('small-game', 'small_game.c', dependencies: program_deps)
executable('much-open', 'much_open.c', dependencies: program_deps)
