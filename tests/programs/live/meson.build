executable('endless-game', 'endless_game.c', dependencies: program_deps)
