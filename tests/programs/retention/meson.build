executable('fill-store', 'fill_store.c', dependencies: program_deps)
executable('arena-file', 'arena_file.c', dependencies: [forge_dep, glib_dep])
executable('coarsen', 'coarsen.c', dependencies: store_dep)
