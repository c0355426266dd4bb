executable('arcade', 'arcade.c', dependencies: program_deps)
