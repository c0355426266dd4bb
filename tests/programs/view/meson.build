executable('small-game', 'small_game.c', dependencies: program_deps)
